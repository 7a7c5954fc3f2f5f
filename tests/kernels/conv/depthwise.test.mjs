import { cwasm, resetOptions, tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { build, expectTensor, footprint, runKernel, toTensor } from '../../support/plain.mjs';
import { convolve, finish } from './reference.mjs';

const MiB = 2 ** 20;
const random = (seed, shape) => seededTensor(seed, shape, 'float32', { min: -1, max: 1 });

/** The image, the filter's taps, the multiplier and the attributes. */
const CASES = {
  'lines longer than a table': [[1, 3, 333, 9], [3, 3], 1, {}],
  'long lines and a stride': [[1, 5, 331, 12], [5, 5], 1, { strides: 2 }],
  'many channels': [[2, 3, 23, 401], [3, 3], 1, {}],
  'a dilation': [[1, 7, 301, 8], [3, 3], 1, { dilations: [2, 2] }],
  'seven taps': [[1, 9, 130, 11], [7, 7], 1, {}],
  'two columns': [[2, 51, 2, 19], [3, 3], 1, {}],
  'a multiplier of 16': [[1, 13, 14, 3], [4, 4], 16, { strides: 4 }],
  'a multiplier of 3, in several pieces': [[2, 37, 300, 11], [3, 2], 3, { strides: 2 }],
  'one channel, in several pieces': [[1, 170, 171, 1], [3, 5], 1, {}],
  'many small images of two channels': [[300, 7, 9, 2], [3, 3], 1, {}],
  'three channels and a multiplier of 2': [[1, 41, 203, 3], [3, 3], 2, { strides: 2 }],
  'a tall image of one channel': [[1, 1001, 2, 1], [5, 2], 1, {}],
  'a dilation beyond the image': [[1, 5, 6, 1], [3, 3], 2, { dilations: 100000 }],
};

describe('depthwiseConv2d', () => {
  afterEach(resetOptions);

  for (const [name, [image, taps, multiplier, geometry]] of Object.entries(CASES)) {
    it(`is right with ${name}`, () => {
      const [x, filter] = [random(1, image), random(2, [...taps, image[3], multiplier])];
      const [bias, preluActivationWeights] = [3, 4].map((seed) => random(seed, [image[3] * multiplier]));
      const inputs = { x, filter, bias, preluActivationWeights };
      const window = { strides: 1, pad: 'same', ...geometry };
      const sums = convolve(inputs, window, true);
      for (const activation of ['relu6', 'prelu']) {
        const attrs = { ...window, activation };
        expectTensor(runKernel('FusedDepthwiseConv2D', { inputs, attrs })[0], finish(sums, inputs, attrs), 1e-5);
      }
    });
  }

  for (const multiplier of [15, 16]) {
    it(`copies nothing large for a multiplier of ${multiplier}`, () => {
      const [x, filter] = [tf.ones([1, 256, 256, 16]), tf.ones([4, 4, 16, multiplier])];
      tf.zeros([4 * MiB]).dispose(); // under a cap the heap cannot grow
      cwasm.setHeapLimit(footprint().bytes + 6 * MiB); // the result takes up to 4 MiB, and a repeated input 60
      expectTensor(tf.min(tf.depthwiseConv2d(x, filter, 4, 'valid')), { dtype: 'float32', shape: [], values: [16] });
    });
  }

  for (const [name, shapeOf] of [
    ['row', (length) => [1, length]],
    ['column', (length) => [length, 1]],
  ]) {
    it(`runs a long filter along a long ${name} in little memory`, () => {
      const [length, taps] = [20011, 601];
      const x = toTensor(build('float32', [1, ...shapeOf(length), 1], (_, row, column) => row + column));
      const filter = tf.ones([...shapeOf(taps), 1, 1]);
      // A pointer for each tap of each output would take 44 MiB.
      cwasm.setHeapLimit(tf.memory().heapBytesInUse + 4 * 2 ** 20);
      const sum = (_, row, column) => taps * (row + column + (taps - 1) / 2);
      const expected = build('float32', [1, ...shapeOf(length - taps + 1), 1], sum);
      expectTensor(tf.depthwiseConv2d(x, filter, 1, 'valid'), expected);
    });
  }
});
