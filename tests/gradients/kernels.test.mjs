// Every kernel's gradient, on the calls that its generator makes.
import assert from 'node:assert/strict';
import { WITHOUT_GRADIENT } from '../../scripts/missing-gradients.mjs';
import { forAllCalls, generators } from '../property/generators.mjs';
import { cwasm, tf } from '../support/backend.mjs';
import { expectTensor } from '../support/plain.mjs';
import { asFunction, drawCall } from './calls.mjs';
import { differentiate, evaluate, expectMostlySharp, expectTrueGradients } from './differences.mjs';
import { expectKeptOnCpu } from './other-backend.mjs';
import { useGradients } from './registration.mjs';

const KERNELS = Object.keys(generators)
  .filter((name) => !(name in WITHOUT_GRADIENT) && name !== 'FloorDiv')
  .sort();

function isExempt(kernel, { attrs = {} }) {
  // The specs of tfjs-core pin that this and FloorDiv pass a gradient through their rounding.
  if (kernel === 'Cast') return /int32|bool/.test(attrs.dtype);
  // No op makes the rest. Only tfjs-core's own gradients leave it to a kernel to guess the rounding mode from dy.
  if (/Conv2[Dd].*Backprop/.test(kernel)) return typeof attrs.pad !== 'string' && !attrs.dimRoundingMode;
  return attrs.dataFormat === 'NCDHW' || (kernel === 'ScatterNd' && attrs.shape.length === 0);
}

function forVariedCalls(kernel, runs, test) {
  forAllCalls(
    (draw) => drawCall(kernel, draw),
    runs,
    (call) => call.varied.length > 0 && !isExempt(kernel, call) && test(...asFunction(kernel, call)),
  );
}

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
  // Its Select and its gradient kernels take fewer kinds of call, and those of the resizes may never end.
  for (const kernel of KERNELS.filter(
    (name) => tf.getKernel(name, 'cpu') && !/^Resize|^Select|Backprop|Grad$/.test(name),
  )) {
    it(`of ${kernel}`, () => forVariedCalls(kernel, 6, expectKeptOnCpu));
  }
});
