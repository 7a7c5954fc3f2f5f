// What must hold for every kernel, on the calls that its generator makes.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { cwasm, onCpu, resetOptions, tf, withoutWinograd } from '../support/backend.mjs';
import { expectTensor, footprint, mapInputs, runKernel, toPlain, toTensor } from '../support/plain.mjs';
import { damage } from './damage.mjs';
import { forAllCalls, generators } from './generators.mjs';

const MiB = 2 ** 20;
/** The texts that tfjs-core's specs pin, and that therefore do not start with the kernel's name. */
const VERBATIM = /^(Einsum|GatherV2|Ragged|Sparse|String)/;

/** Gives `use` a function that runs the call, and checks afterwards that the inputs are intact and nothing leaked. */
function withInputs(name, call, use) {
  const before = footprint();
  tf.tidy(() => {
    const made = [];
    const inputs = mapInputs(call.inputs ?? {}, (plain) => {
      const tensor = toTensor(plain);
      made.push([tensor, toPlain(tensor)]);
      return tensor;
    });
    use(() => {
      const outputs = [tf.engine().runKernel(name, inputs, call.attrs ?? {})].flat();
      const plain = outputs.map(toPlain);
      tf.dispose(outputs);
      return plain;
    });
    for (const [tensor, original] of made) expectTensor(tensor, original);
  });
  assert.deepEqual(footprint(), before, 'the call leaked');
}

function expectAll(actual, expected, tolerance) {
  assert.equal(actual.length, expected.length, 'the number of outputs');
  actual.forEach((output, i) => expectTensor(output, expected[i], tolerance));
}

function agreesWithReference(name, { call: makeCall, reference, tolerance = 0, check }) {
  forAllCalls(makeCall, 100, (call) => {
    withInputs(name, call, (run) => {
      cwasm.setDebugOptions({ poison: true });
      const outputs = run();
      // Twice more, which also packs weights into the cache and then reads them from it.
      cwasm.setDebugOptions({ poison: true, splitEveryOp: true });
      for (let i = 0; i < 2; i++) expectAll(run(), outputs, 0);

      if (check) return check(outputs, call);
      const expected = reference ? [reference(call.inputs, call.attrs)].flat() : onCpu(() => runKernel(name, call));
      expectAll(outputs, expected, typeof tolerance === 'function' ? tolerance(call) : tolerance);
    });
  });
}

function survivesInvalidCalls(name, generator) {
  cwasm.setHeapLimit(footprint().bytes + 8 * MiB);
  forAllCalls(generator.call, 100, (call, draw) => {
    for (let count = draw.pick(1, 1, 1, 2, 3); count > 0; count--) damage(call, draw);
    withInputs(name, call, (run) => {
      try {
        run();
      } catch (error) {
        assert.equal(error.name, 'Error', error.stack);
        assert.doesNotMatch(error.message, /internal error|Cannot read prop|is not a function/);
        if (!VERBATIM.test(name)) assert.ok(error.message.startsWith(`${name}: `), error.message);
      }
    });
  });
}

function survivesEachFailedAllocation(name, generator) {
  forAllCalls(generator.call, 10, (call) => {
    withInputs(name, call, (run) => {
      const usual = run();
      // Winograd's algorithm gives way to the direct one when its scratch does not fit.
      const direct = withoutWinograd(run);
      const before = footprint();
      // Each failure tells how much more the next attempt needs to get one allocation further.
      for (let limit = before.bytes, outputs; !outputs;) {
        cwasm.setHeapLimit(limit);
        try {
          outputs = run();
        } catch (error) {
          const [, wanted, inUse] =
            error.message.match(/out of memory.* (\d+) bytes, with (\d+)/) ?? assert.fail(error);
          assert.deepEqual(footprint(), before, 'the failed call leaked');
          limit = Math.max(limit + 1, Number(wanted) + Number(inUse));
          continue;
        } finally {
          resetOptions();
        }
        expectAll(outputs, isDeepStrictEqual(outputs, direct) ? direct : usual, 0);
      }
    });
  });
}

describe('every kernel', () => {
  // Under a cap the heap cannot grow, so it gets its room now.
  before(() => tf.zeros([16 * MiB]).dispose());

  it('has a generator', () => {
    // Draw and FromPixels need a canvas or pixels, so they have tests of their own.
    const names = tf.getKernelsForBackend('wasm').map((kernel) => kernel.kernelName);
    assert.deepEqual(
      names.filter((name) => !(name in generators)),
      names.filter((name) => name === 'Draw' || name === 'FromPixels'),
    );
  });

  for (const [name, generator] of Object.entries(generators).sort(([a], [b]) => a.localeCompare(b))) {
    describe(name, () => {
      it('agrees with its reference, however the work is split', () => agreesWithReference(name, generator));
      it('answers an invalid call with a result or a clean error', () => survivesInvalidCalls(name, generator));
      it('loses nothing when any one allocation fails', () => survivesEachFailedAllocation(name, generator));
    });
  }
});
