// The functions that the package exports for kernels which tfjs-core has none for.
import assert from 'node:assert/strict';
import { erf } from '../../../scripts/accuracy/float64-math.mjs';
import { cwasm, tf } from '../../support/backend.mjs';
import { expectRefusal, expectTensor } from '../../support/plain.mjs';
import { poissonTails } from './references.mjs';

const ints = (values) => tf.tensor(values, undefined, 'int32');
const vector = (dtype, values) => ({ dtype, shape: [values.length], values });

function expectRelative(actual, expected, where) {
  assert.ok(Math.abs(actual - expected) <= 2e-6 * expected + 2 ** -149, `${actual}, not ${expected}, at ${where}`);
}

describe('igamma and igammac', () => {
  it('agree with Poisson sums for a and x up to 1e5, small tails included', () => {
    for (const a of [1, 2, 7, 15, 16, 100, 1999, 2000, 2001, 10000, 100000]) {
      const spread = [-13, -8, -3, -1, -0.01, 0, 0.01, 1, 3, 8, 13].map((sigmas) => a + sigmas * Math.sqrt(a));
      const x = Float32Array.from([1e-20, 1e-3, 0.5, a + 1, 80, 1e4, ...spread].filter((v) => v > 0));
      const results = [cwasm.igamma(a, x).dataSync(), cwasm.igammac(a, x).dataSync()];
      x.forEach((v, i) =>
        poissonTails(a, v).forEach((tail, side) => expectRelative(results[side][i], tail, [a, v, side])),
      );
    }
  });

  it('give erf(sqrt(x)) for a = 1/2', () => {
    const x = Float32Array.of(1e-30, 0.01, 1, 1.5, 4, 9);
    const [lower, upper] = [cwasm.igamma(0.5, x).dataSync(), cwasm.igammac(0.5, x).dataSync()];
    x.forEach((v, i) => {
      expectRelative(lower[i], erf(Math.sqrt(v)), v);
      expectRelative(upper[i], 1 - erf(Math.sqrt(v)), v);
    });
  });

  it('give a times the exponential integral for a tiny a', () => {
    for (const a of [1e-7, 2e-8, 1e-9, 1e-30]) {
      const upper = cwasm.igammac(a, [0.5, 1, 2]).dataSync();
      [0.5597735948, 0.2193839344, 0.04890051071].forEach((integral, i) =>
        expectRelative(upper[i], a * integral, [a, i]),
      );
    }
  });

  it('have limits at the ends of their domain, and NaN outside it', () => {
    const a = [1, 1, Infinity, 3e38, 3e38, 3e38, 1, 0, -1, 1, NaN, Infinity];
    const x = [0, Infinity, 1, 3e38, 1, 3.1e38, 3e38, 1, 1, -1, 1, Infinity];
    const lower = [0, 1, 0, 0.5, 0, 1, 1, NaN, NaN, NaN, NaN, NaN];
    expectTensor(cwasm.igamma(a, x), vector('float32', lower));
    expectTensor(
      cwasm.igammac(a, x),
      vector(
        'float32',
        lower.map((p) => 1 - p),
      ),
    );
  });
});

describe('the exported ops', () => {
  it('truncateDiv rounds toward zero', () => {
    expectTensor(cwasm.truncateDiv([7.5, -7.5, -1], 2), vector('float32', [3, -3, -0]));
    expectTensor(cwasm.truncateDiv(ints([-7, 2 ** 31 - 1, 5]), ints([2, -3, 0])), vector('int32', [-3, -715827882, 0]));
  });

  it('divNoNan gives 0 for every dividend where the divisor is 0', () => {
    expectTensor(cwasm.divNoNan([1, NaN, -Infinity, 3], [0, 0, -0, 2]), vector('float32', [0, 0, 0, 1.5]));
  });

  it('powDerivative broadcasts', () => {
    expectTensor(cwasm.powDerivative([[4], [-2]], [3, 0.5]), {
      dtype: 'float32',
      shape: [2, 2],
      values: [48, 0.25, 12, NaN],
    });
  });

  it('confusionMatrix counts, or sums weights', () => {
    const matrix = (dtype, values) => ({ dtype, shape: [2, 2], values });
    const [labels, predictions, weights] = [[0, 1, 1], ints([1, 0, 0]), [0.5, 2, 4]];
    expectTensor(cwasm.confusionMatrix(labels, predictions, 2), matrix('int32', [0, 1, 2, 0]));
    expectTensor(cwasm.confusionMatrix(labels, predictions, 2, { weights }), matrix('float32', [0, 0.5, 6, 0]));
    expectTensor(cwasm.confusionMatrix(labels, predictions, 2, { dtype: 'float32' }), matrix('float32', [0, 1, 2, 0]));
  });

  it('leave only their result behind', () => {
    const before = tf.memory().numTensors;
    cwasm.igamma([1, 2], 3);
    assert.equal(tf.memory().numTensors, before + 1);
  });

  it('name the operand that is not tensor-like', () => {
    expectRefusal(() => cwasm.truncateDiv(1), /^TruncateDiv: b must be a tensor/);
    expectRefusal(() => cwasm.divNoNan({}, 1), /^DivNoNan: a must be a tensor/);
    expectRefusal(() => cwasm.igamma(1, 'one'), /^Igamma: b has dtype string/);
    expectRefusal(() => cwasm.registerGraphOps({}), /^registerGraphOps: /);
  });
});
