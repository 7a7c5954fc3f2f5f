// Random programs, with values that are used twice, dropped, returned from the middle and not finite.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { drawProgram, functionOf } from '../compile/programs.mjs';
import { expectSame, random } from '../compile/support.mjs';
import { cwasm, resetOptions, tf } from '../support/backend.mjs';
import { expectTensor, footprint, toPlain } from '../support/plain.mjs';
import { forAllCalls } from './generators.mjs';

/** Gives the plain function, a compiled one that has a program, arguments that it has not seen, and a way to end. */
function setUp(program) {
  const before = footprint();
  const weights = [];
  const f = functionOf(program, weights);
  const compiled = cwasm.compile(f);
  const argsOf = (i) => [0, 1].map((k) => random(program.shape, 2 * i + k, { special: program.special }));
  for (let i = 0; i < 3; i++) tf.tidy(() => void compiled(...argsOf(i)));
  const args = argsOf(3);
  const originals = args.map(toPlain);
  const finish = () => {
    args.forEach((tensor, i) => expectTensor(tensor, originals[i]));
    compiled.dispose();
    tf.dispose([weights, args]);
    assert.deepEqual(footprint(), before, 'it leaked');
  };
  assert.equal(compiled.explain().reason, null);
  return { f, compiled, args, finish };
}

/** Every name that src/cc/program counts, and every rule. */
function allOptimizations() {
  const sources = ['kernels', 'src/cc/program'].flatMap((folder) =>
    fs.readdirSync(folder, { recursive: true }).flatMap((name) => (name.endsWith('.c') ? path.join(folder, name) : [])),
  );
  const text = sources.map((file) => fs.readFileSync(file, 'utf8')).join('');
  const counted = text.match(/program_count\([^;]*;/g).flatMap((call) => call.match(/(?<=")\w+_\w+(?=")/g) ?? []);
  return [...new Set([...counted, ...text.match(/(?<=RULE\(\w+, )\w+/g)])].sort();
}

describe('a random program', () => {
  afterEach(() => tf.env().set('WASM_ALLOW_REDUCED_PRECISION', false));

  for (const [isReduced, splitEveryOp] of [
    [false, false],
    [false, true],
    [true, false],
    [true, true],
  ]) {
    const ways = `${isReduced ? ' in reduced precision' : ''}${splitEveryOp ? ', however it is cut' : ''}`;
    it(`has the bits of its plain function${ways}`, async () => {
      tf.env().set('WASM_ALLOW_REDUCED_PRECISION', isReduced);
      cwasm.setDebugOptions({ poison: true, splitEveryOp, tile: process.env.CWASM_TILE });
      const [applied, methods] = [new Set(), new Set()];
      const programs = [];
      forAllCalls(
        (draw) => drawProgram(draw, isReduced),
        isReduced ? 150 : 250,
        (program) => {
          const { f, compiled, args, finish } = setUp(program);
          for (let i = 0; i < 2; i++) tf.tidy(() => expectSame(compiled(...args), f(...args)));
          Object.keys(compiled.explain().optimizations).forEach((name) => applied.add(name));
          Object.keys(compiled.explain().methods).forEach((name) => methods.add(name));
          programs.push(program);
          finish();
        },
      );
      // Tensors of this size get bands only when everything is cut.
      const expected = allOptimizations().filter((name) => splitEveryOp || name !== 'run_in_bands');
      assert.deepEqual(
        expected.filter((name) => !applied.has(name)),
        [],
      );
      assert.match([...methods].join(), /winograd/);
      assert.equal(/rounded/.test([...methods].join()), isReduced && process.arch === 'x64');

      for (const program of splitEveryOp ? programs : []) {
        const { f, compiled, args, finish } = setUp(program);
        const results = await compiled.async(...args);
        tf.tidy(() => expectSame(results, f(...args)));
        tf.dispose(results);
        finish();
      }
    });
  }

  it('loses nothing when any one allocation of its replay fails', () => {
    tf.zeros([2 ** 24]).dispose(); // under a cap the heap cannot grow
    forAllCalls(drawProgram, 30, (program) => {
      const { f, compiled, args, finish } = setUp(program);
      const before = footprint();
      // A fast path may give way to another, with other bits, so only the last replay is compared.
      for (let room = 0, isReplayed = false; !isReplayed; room = 1.3 * room + 64) {
        cwasm.setHeapLimit(before.bytes + room);
        try {
          tf.tidy(() => void compiled(...args));
          isReplayed = compiled.explain().compiled;
        } catch (error) {
          assert.match(error.message, /^\w+: out of memory/);
        } finally {
          resetOptions();
        }
        // The program may have given way to the plain function.
        compiled.dispose();
        for (let i = 0; i < 3; i++) tf.tidy(() => void compiled(...args));
        assert.deepEqual(footprint(), before, 'the failed replay leaked');
      }
      tf.tidy(() => expectSame(compiled(...args), f(...args)));
      finish();
    });
  });

  it('runs plainly, and leaks nothing, when there is no memory to build it', () => {
    const x = random([4]);
    const f = (t) => Array.from({ length: 30 }).reduce((sum) => tf.tidy(() => tf.transpose(tf.add(sum, 1))), t);
    const before = footprint();
    const reasons = new Set();
    for (let room = 2000; !reasons.has(null); room += 1000) {
      const compiled = cwasm.compile(f);
      cwasm.setHeapLimit(before.bytes + room);
      for (let i = 0; i < 3; i++) tf.tidy(() => expectSame(compiled(x), f(x)));
      reasons.add(compiled.explain().reason);
      compiled.dispose();
      assert.deepEqual(footprint(), before);
    }
    assert.deepEqual([...reasons], ['there is no memory for its program', null]);
  });
});
