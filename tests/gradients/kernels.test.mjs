// Every kernel's gradient, on the calls that its generator makes.
import assert from 'node:assert/strict';
import { WITHOUT_GRADIENT } from '../../scripts/missing-gradients.mjs';
import { forAllCalls, generators } from '../property/generators.mjs';
import { cwasm, onCpu, tf } from '../support/backend.mjs';
import { expectTensor } from '../support/plain.mjs';
import { asFunction, drawCall } from './calls.mjs';
import { differentiate, evaluate, expectMostlySharp, expectTrueGradients } from './differences.mjs';
import { useGradients, withGradients } from './registration.mjs';

const KERNELS = Object.keys(generators)
  .filter((name) => !(name in WITHOUT_GRADIENT) && name !== 'FloorDiv')
  .sort();

/**
 * The specs of tfjs-core pin that Cast and FloorDiv pass a gradient through their rounding. No op of tfjs takes NCDHW,
 * and ops.test.mjs expects its refusal.
 */
const isExempt = (kernel, { attrs }) =>
  (kernel === 'Cast' && /int32|bool/.test(attrs.dtype)) || attrs?.dataFormat === 'NCDHW';

function forVariedCalls(kernel, runs, test) {
  forAllCalls(
    (draw) => drawCall(kernel, draw),
    runs,
    (call) => call.varied.length > 0 && !isExempt(kernel, call) && test(...asFunction(kernel, call)),
  );
}

/** The result of f(), or undefined if it throws. */
function attempt(f) {
  try {
    return f();
  } catch {
    return undefined;
  }
}

const agree = (actual, expected) =>
  expected !== undefined && attempt(() => actual.map((tensor, i) => expectTensor(tensor, expected[i], 1e-3)));

describe('after registerGradients()', () => {
  useGradients();

  it('every kernel has either a gradient or a reason', () => {
    const names = tf.getKernelsForBackend('wasm').map(({ kernelName }) => kernelName);
    const strays = names.filter((name) => Boolean(tf.getGradient(name)) === name in WITHOUT_GRADIENT);
    assert.deepEqual(strays, []);
  });

  for (const kernel of KERNELS) {
    it(`the first and second derivatives of ${kernel} agree with finite differences`, () => {
      const counts = [];
      forVariedCalls(kernel, 12, (f, inputs) => counts.push(expectTrueGradients(f, inputs)));
      forVariedCalls(kernel, 4, (f, inputs) => counts.push(expectTrueGradients(...differentiate(f, inputs))));
      if (counts.length > 0) expectMostlySharp(counts);
      else assert.equal(tf.getGradient(kernel).gradFunc(null, [], {}), null, 'without fractions, it must be zero');
    });
  }
});

describe('compile replays the gradient', () => {
  useGradients();
  // The shapes of these kernels' results depend on values.
  const staysPlain = /^(NonMaxSuppression|Ragged|Sparse(Fill|Segment))/;

  for (const kernel of KERNELS.filter((name) => !staysPlain.test(name))) {
    it(`of ${kernel}`, () => {
      forVariedCalls(kernel, 2, (f, inputs) => {
        const [gradients, args] = differentiate(f, inputs);
        const compiled = cwasm.compile(gradients);
        try {
          const [plain, , , replayed] = [1, 2, 3, 4].map(() => evaluate(compiled, args));
          assert.ok(compiled.explain().compiled, JSON.stringify(compiled.explain()));
          replayed.forEach((dx, i) => expectTensor(dx, plain[i]));
        } finally {
          compiled.dispose();
        }
      });
    });
  }
});

describe('on the cpu backend, registerGradients() keeps or corrects the gradient', () => {
  // Its own kernels for these gradients are wrong, or never end.
  const sound = (name) => tf.getKernel(name, 'cpu') && !/^Resize|^AvgPool.*Grad/.test(name);
  for (const kernel of KERNELS.filter(sound)) {
    it(`of ${kernel}`, () => {
      forVariedCalls(kernel, 6, (f, inputs) => {
        // Where the cpu backend's own result is wrong or refused, there is nothing to keep.
        if (
          !agree(
            evaluate(f, inputs),
            attempt(() => onCpu(() => evaluate(f, inputs))),
          )
        )
          return;
        const gradients = differentiate(f, inputs);
        const before = attempt(() => onCpu(() => evaluate(...gradients)));
        withGradients(() => {
          const right = evaluate(...gradients);
          const after = (before ? (run) => run() : attempt)(() => onCpu(() => evaluate(...gradients)));
          if (after && !agree(after, before)) after.forEach((dx, i) => expectTensor(dx, right[i], 1e-3));
        });
      });
    });
  }
});
