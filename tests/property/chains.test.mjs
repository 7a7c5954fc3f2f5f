// Chains of ops whose intermediates are used twice, share buffers, or are disposed early.
import assert from 'node:assert/strict';
import { onCpu, tf } from '../support/backend.mjs';
import { expectTensor, footprint, toPlain, toTensor } from '../support/plain.mjs';
import { forAllCalls } from './generators.mjs';

/** Each takes square matrices of one size to another, with values of about the same size. */
const STEPS = {
  add: (a, b) => tf.mul(tf.add(a, b), 0.5),
  clone: (a) => tf.clone(a),
  conv: (a, b, n) =>
    tf.div(tf.reshape(tf.conv2d(tf.reshape(a, [1, n, 1, n]), tf.reshape(b, [1, 1, n, n]), 1, 'same'), [n, n]), n),
  matMul: (a, b, n) => tf.div(tf.matMul(a, b), n),
  matMulTransposed: (a, b, n) => tf.div(tf.matMul(a, b, false, true), n),
  reshape: (a, _, n) => tf.reshape(tf.reshape(a, [-1]), [n, n]),
  rows: (a, b, n) => tf.concat([tf.slice(a, 0, n >> 1), tf.slice(b, n >> 1)]),
  slice: (a) => tf.slice(a, [0, 0]),
  tanh: (a) => tf.tanh(a),
  transpose: (a) => tf.transpose(a),
};

function runChain({ start, steps }) {
  const live = start.map(toTensor);
  for (const { name, a, b, replaces } of steps) {
    const result = tf.tidy(() => STEPS[name](live[a], live[b], live[0].shape[0]));
    live[replaces].dispose();
    live[replaces] = result;
  }
  const results = live.map(toPlain);
  tf.dispose(live);
  return results;
}

describe('a chain of ops', () => {
  it('agrees with the cpu backend, and frees all that it took', () => {
    const makeChain = (draw) => {
      const n = draw.int(2, 24);
      const slot = () => draw.int(0, 3);
      const step = () => ({ name: draw.pick(...Object.keys(STEPS)), a: slot(), b: slot(), replaces: slot() });
      return {
        start: draw.list(4, () => draw.tensor([n, n], 'float32', { min: -1, max: 1 })),
        steps: draw.list(30, step),
      };
    };
    forAllCalls(makeChain, 100, (chain) => {
      const before = [footprint(), tf.memory().heapBytesInCaches];
      const expected = onCpu(() => runChain(chain));
      runChain(chain).forEach((result, i) => expectTensor(result, expected[i], 1e-5));
      assert.deepEqual([footprint(), tf.memory().heapBytesInCaches], before);
    });
  });
});
