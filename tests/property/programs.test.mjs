// Random programs, with values that are used twice, dropped, returned from the middle and not finite.
import assert from 'node:assert/strict';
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

describe('a random program', () => {
  for (const splitEveryOp of [false, true]) {
    it(`has the bits of its plain function${splitEveryOp ? ', however it is cut' : ''}`, async () => {
      cwasm.setDebugOptions({ poison: true, splitEveryOp });
      const applied = new Set();
      const programs = [];
      forAllCalls(drawProgram, 250, (program) => {
        const { f, compiled, args, finish } = setUp(program);
        for (let i = 0; i < 2; i++) tf.tidy(() => expectSame(compiled(...args), f(...args)));
        Object.keys(compiled.explain().optimizations).forEach((name) => applied.add(name));
        programs.push(program);
        finish();
      });
      assert.ok(applied.size >= (splitEveryOp ? 10 : 9), `only ${[...applied]} applied`);

      for (const program of splitEveryOp ? programs : []) {
        const { f, compiled, args, finish } = setUp(program);
        const results = await compiled.async(...args);
        tf.tidy(() => expectSame(results, f(...args)));
        tf.dispose(results.filter((result) => !args.includes(result)));
        finish();
      }
    });
  }

  it('loses nothing when any one allocation of its replay fails', () => {
    tf.zeros([2 ** 24]).dispose(); // under a cap the heap cannot grow
    forAllCalls(drawProgram, 40, (program) => {
      const { f, compiled, args, finish } = setUp(program);
      const before = footprint();
      // A fast path may give way to another, with other bits, so only the last replay is compared.
      for (let limit = before.bytes, done = false; !done;) {
        cwasm.setHeapLimit(limit);
        try {
          tf.tidy(() => void compiled(...args));
          done = true;
        } catch (error) {
          assert.match(error.message, /^\w+: out of memory/);
          const [, wanted = 64, inUse = limit] = error.message.match(/(\d+) bytes, with (\d+)/) ?? [];
          limit = Math.max(limit + 1, Number(wanted) + Number(inUse));
        } finally {
          resetOptions();
        }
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
