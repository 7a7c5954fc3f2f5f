// Checks gradients against the function that they belong to.
import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';

const STEP = 0.02;
const SAMPLES = 6;

/**
 * For each variable, compares some elements of the gradient of the scalar loss() with central differences: the
 * largest, and others spread over the tensor. They may be off by 1% of the largest.
 */
export function expectTrueGradients(loss, variables) {
  const { grads } = tf.variableGrads(loss, variables);
  for (const variable of variables) {
    const gradient = grads[variable.name].dataSync();
    const original = variable.dataSync().slice();
    const assign = (values) => tf.tidy(() => variable.assign(tf.tensor(values, variable.shape)));
    const lossAt = (index, step) => {
      assign(original.with(index, original[index] + step));
      return tf.tidy(() => loss().arraySync());
    };
    const largest = gradient.reduce((best, slope, i) => (Math.abs(slope) > Math.abs(gradient[best]) ? i : best), 0);
    const spread = Array.from({ length: SAMPLES }, (_, i) => Math.round((i * (gradient.length - 1)) / (SAMPLES - 1)));
    for (const index of new Set([largest, ...spread])) {
      const slope = (lossAt(index, STEP) - lossAt(index, -STEP)) / (2 * STEP);
      assert.ok(
        Math.abs(slope - gradient[index]) < 0.01 * Math.abs(gradient[largest]),
        `element ${index} of the gradient of ${variable.name} is ${gradient[index]}, but the slope is ${slope}`,
      );
    }
    assign(original);
  }
}
