import { require, tf } from '../support/backend.mjs';
import { seededTensor } from '../support/draw.mjs';
import { toTensor } from '../support/plain.mjs';
import { expectTrueGradients } from './finite-differences.mjs';

require('@tensorflow/tfjs-layers'); // registers the gradients

const sample = (seed, shape) => toTensor(seededTensor(seed, shape, 'float32', { min: -1, max: 1 }));
const UNEVEN = [[0, 0], [2, 0], [1, 3], [0, 0]]; // prettier-ignore

/** The shapes of x and of the filter, and the op. */
const CASES = {
  'conv1d with stride 3': [[2, 20, 3], [4, 3, 5], (x, w) => tf.conv1d(x, w, 3, 'valid')],
  'conv2d in NCHW': [[2, 3, 7, 6], [3, 2, 3, 5], (x, w) => tf.conv2d(x, w, [2, 1], 'same', 'NCHW')],
  'conv2d that rounds up': [[1, 6, 6, 2], [3, 3, 2, 3], (x, w) => tf.conv2d(x, w, 2, 0, 'NHWC', 1, 'ceil')],
  'conv2d with many channels': [[2, 12, 12, 16], [3, 3, 16, 16], (x, w) => tf.conv2d(x, w, 1, 'same')],
  'conv2d with uneven padding': [[2, 5, 6, 3], [3, 3, 3, 4], (x, w) => tf.conv2d(x, w, 1, UNEVEN)],
  conv2dTranspose: [[2, 4, 3, 5], [3, 3, 2, 5], (x, w) => tf.conv2dTranspose(x, w, [2, 8, 6, 2], 2, 'same')],
  conv3d: [[2, 5, 4, 6, 2], [2, 3, 3, 2, 3], (x, w) => tf.conv3d(x, w, [2, 1, 2], 'same')],
  'depthwiseConv2d with a multiplier': [[2, 7, 6, 3], [3, 3, 3, 2], (x, w) => tf.depthwiseConv2d(x, w, 1, 'same')],
  'depthwiseConv2d with stride 2': [[2, 8, 7, 17], [3, 3, 17, 1], (x, w) => tf.depthwiseConv2d(x, w, 2, 'same')],
};

describe('the gradients agree with finite differences', () => {
  for (const [name, [xShape, filterShape, convolve]] of Object.entries(CASES)) {
    it(`of ${name}`, () => {
      const variables = [tf.variable(sample(1, xShape)), tf.variable(sample(2, filterShape))];
      const weights = sample(3, convolve(...variables).shape);
      try {
        expectTrueGradients(() => tf.sum(tf.mul(convolve(...variables), weights)), variables);
      } finally {
        tf.dispose(variables);
      }
    });
  }
});
