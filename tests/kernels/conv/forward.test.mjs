import { cwasm, tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { expectRefusal, expectTensor, runKernel, toPlain, toTensor } from '../../support/plain.mjs';
import { convolve, finish } from './reference.mjs';

const UNIT = { min: -1, max: 1 };
const DEFAULTS = { strides: 1, dilations: 1, pad: 'same', dataFormat: 'NHWC', activation: 'elu' };

function expectConvolution(shape, filterShape, given = {}) {
  const [x, filter, bias] = [shape, filterShape, [filterShape[3]]].map((dims, i) =>
    seededTensor(i + 1, dims, 'float32', UNIT),
  );
  x.values[x.values.length >> 1] = NaN;
  const attrs = { ...DEFAULTS, ...given };
  const sums = convolve({ x, filter }, attrs);
  expectTensor(runKernel('Conv2D', { inputs: { x, filter }, attrs })[0], sums, 1e-4);
  expectTensor(
    runKernel('FusedConv2D', { inputs: { x, filter, bias }, attrs })[0],
    finish(sums, { bias }, attrs),
    1e-4,
  );
}

describe('a grouped convolution', () => {
  for (const [groups, channels, outChannels] of [
    [2, 20, 24],
    [8, 4, 4],
    [8, 2, 1],
    [3, 5, 7],
    [6, 1, 2],
  ]) {
    it(`has ${groups} groups of ${channels} to ${outChannels} channels`, () => {
      for (const taps of [1, 3]) {
        expectConvolution([2, 13, 11, groups * channels], [taps, taps, channels, groups * outChannels], { groups });
      }
    });
  }

  it('refuses channels that do not match', () => {
    const run = (filter, groups) => () =>
      tf
        .engine()
        .runKernel('Conv2D', { x: tf.ones([1, 3, 3, 6]), filter: tf.ones([1, 1, ...filter]) }, { ...DEFAULTS, groups });
    expectRefusal(run([3, 4]), /^Conv2D: the filter has 3 input channels, but x has 6/);
    expectRefusal(run([2, 4], 2), /^Conv2D: the filter has 2 input channels for each of 2 groups, but x has 6/);
    expectRefusal(run([3, 5], 2), /^Conv2D: the filter's 5 output channels do not divide into 2 groups/);
    expectRefusal(run([3, 4], 0), /^Conv2D: groups/);
  });
});

describe('a convolution of few channels', () => {
  for (const [name, shape, filter, attrs] of [
    ['a gray image in several pieces', [2, 75, 90, 1], [3, 3, 1, 1]],
    ['colours, with strides', [2, 41, 37, 3], [4, 5, 3, 3], { strides: 2 }],
    ['colours, with one stride', [1, 41, 37, 3], [3, 3, 3, 4], { strides: [1, 2], pad: 'valid' }],
    ['two channels, with dilation', [1, 30, 33, 2], [3, 3, 2, 2], { dilations: 3 }],
    ['long lines', [1, 3, 2500, 2], [2, 9, 2, 1]],
    ['one column', [2, 5000, 1, 1], [7, 1, 1, 2]],
    ['two columns under a wide filter', [1, 70, 2, 1], [3, 9, 1, 1]],
  ]) {
    it(`filters ${name}`, () => expectConvolution(shape, filter, attrs));
  }
});

describe('a convolution under a heap limit', () => {
  it('takes the direct algorithm when nothing else fits, and is right afterwards', () => {
    const [x, filter] = [
      [1, 16, 16, 128],
      [3, 3, 128, 128],
    ].map((shape) => toTensor(seededTensor(1, shape, 'float32', UNIT)));
    const run = () => toPlain(tf.conv2d(x, filter, 1, 'same'));
    const unlimited = run();
    cwasm.setHeapLimit(cwasm.getBackendInfo().heapBytesInUse + 4 * x.size + 3 * filter.size);
    expectTensor(run(), unlimited, 1e-3);
    cwasm.setHeapLimit(Infinity);
    expectTensor(run(), unlimited);
  });
});
