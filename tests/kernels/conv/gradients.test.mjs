import assert from 'node:assert/strict';
import { cwasm, tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { expectRefusal, expectTensor, footprint, runKernel } from '../../support/plain.mjs';
import { convolutionGradient } from './gradient-reference.mjs';

const MiB = 2 ** 20;
const sample = (seed, shape) => seededTensor(seed, shape, 'float32', { min: -1, max: 1 });
const floats = (shape, values) => ({ dtype: 'float32', shape, values });
const run = (name, inputs, attrs) => tf.engine().runKernel(name, inputs, attrs);

/** The convolution, the shapes of its input, filter and result, and its attributes. */
const LARGE = {
  'a large filter': ['Conv2D', [1, 23, 23, 67], [2, 2, 67, 251], [1, 23, 23, 251], { strides: 1, pad: 'same' }],
  'a long line': ['Conv2D', [1, 1, 9001, 3], [1, 5, 3, 2], [1, 1, 4501, 2], { strides: 2, pad: 'same' }],
  'gaps between patches': ['Conv2D', [3, 70, 71, 40], [2, 2, 40, 3], [3, 23, 24, 3], { strides: 3, pad: 'valid' }],
  'many channels': ['Conv2D', [2, 13, 13, 37], [3, 3, 37, 131], [2, 13, 13, 131], { strides: 1, pad: 'same' }],
  'overlapping patches': ['Conv2D', [3, 41, 37, 19], [5, 5, 19, 9], [3, 21, 19, 9], { strides: 2, pad: 'same' }],
  'wide padding': ['Conv2D', [2, 9, 9, 17], [3, 3, 17, 2], [2, 47, 47, 2], { strides: 1, pad: 20 }],
  volumes: ['Conv3D', [2, 13, 11, 12, 7], [3, 3, 3, 7, 5], [2, 7, 11, 6, 5], { strides: [2, 1, 2], pad: 'same' }],
  'wide volumes': ['Conv3D', [1, 7, 8, 9, 9], [3, 2, 3, 9, 5], [1, 7, 8, 9, 5], { strides: 1, pad: 'same' }],
  dilation: ['Conv2D', [2, 31, 37, 19], [3, 3, 19, 9], [2, 31, 37, 9], { strides: 1, dilations: [2, 5], pad: 'same' }],
  'depthwise bands': ['Depthwise', [2, 29, 600, 5], [3, 2, 5, 3], [2, 29, 600, 15], { strides: 1, pad: 'same' }],
  'depthwise blocks': ['Depthwise', [3, 45, 43, 19], [3, 3, 19, 2], [3, 23, 22, 38], { strides: 2, pad: 'same' }],
};
const KERNELS = {
  Conv2D: ['Conv2DBackpropInput', 'Conv2DBackpropFilter'],
  Conv3D: ['Conv3DBackpropInputV2', 'Conv3DBackpropFilterV2'],
  Depthwise: ['DepthwiseConv2dNativeBackpropInput', 'DepthwiseConv2dNativeBackpropFilter'],
};

describe('the convolution gradients', () => {
  for (const [name, [kind, inputShape, filterShape, dyShape, geometry]] of Object.entries(LARGE)) {
    it(`are right across several chunks, with ${name}`, () => {
      const attrs = { ...geometry, inputShape, filterShape };
      const dy = sample(1, dyShape);
      [{ filter: sample(2, filterShape) }, { x: sample(3, inputShape) }].forEach((operand, i) => {
        const call = { inputs: { dy, ...operand }, attrs };
        cwasm.setDebugOptions({ poison: true });
        const [whole] = runKernel(KERNELS[kind][i], call);
        expectTensor(whole, convolutionGradient(call.inputs, attrs, kind === 'Depthwise'), 1e-4);
        cwasm.setDebugOptions({ poison: true, splitEveryOp: true });
        expectTensor(runKernel(KERNELS[kind][i], call)[0], whole);
      });
    });
  }

  it('sum four million pixels accurately', () => {
    const [x, dy] = [tf.fill([4, 1000, 1000, 1], 0.1), tf.ones([4, 1000, 1000, 1])];
    for (const name of [KERNELS.Conv2D[1], KERNELS.Depthwise[1]]) {
      const sum = run(name, { x, dy }, { strides: 1, pad: 'valid', filterShape: [1, 1, 1, 1] });
      expectTensor(sum, floats([1, 1, 1, 1], [400000]), 1e-5);
    }
  });

  it('need far less memory than all the patches would take', () => {
    const shape = [1, 256, 256, 4];
    const [image, filter] = [tf.ones(shape), tf.ones([7, 7, 4, 4])];
    const attrs = { strides: 1, pad: 'same', inputShape: shape, filterShape: filter.shape };
    tf.zeros([2 * MiB]).dispose(); // under a cap the heap cannot grow
    cwasm.setHeapLimit(footprint().bytes + 4 * MiB); // the patches would take 49 MiB
    assert.equal(run('Conv2DBackpropInput', { dy: image, filter }, attrs).dataSync()[0], 4 * 4 * 4);
    assert.equal(run('Conv2DBackpropFilter', { dy: image, x: image }, attrs).dataSync()[0], 253 * 253);
  });

  for (const [strides, multiplier] of [
    [1, 3],
    [4, 16],
  ]) {
    it(`copy nothing large for a multiplier of ${multiplier} and a stride of ${strides}`, () => {
      const [inputShape, filterShape] = [
        [1, 256, 256, 16],
        [4, 4, 16, multiplier],
      ];
      const [x, filter] = [tf.ones(inputShape), tf.ones(filterShape)];
      const dy = tf.depthwiseConv2d(tf.onesLike(x), tf.div(filter, 16), strides, 'valid');
      const attrs = { strides, pad: 'valid', inputShape, filterShape };
      tf.zeros([4 * MiB]).dispose(); // under a cap the heap cannot grow
      cwasm.setHeapLimit(footprint().bytes + 6 * MiB); // x takes 4 MiB
      const [ofInput, ofFilter] = KERNELS.Depthwise.map((name) =>
        tf.tidy(() => tf.max(run(name, { dy, x, filter }, attrs))),
      );
      assert.equal(ofInput.arraySync(), (multiplier * 16) / strides ** 2);
      assert.equal(ofFilter.arraySync(), dy.shape[1] ** 2);
    });
  }

  it('are zero where nothing was convolved', () => {
    const attrs = { strides: 1, pad: 'valid', inputShape: [1, 1, 1, 1], filterShape: [1, 2, 1, 1] };
    const [dy, x, filter] = [tf.zeros([1, 1, 0, 1]), tf.ones(attrs.inputShape), tf.ones(attrs.filterShape)];
    expectTensor(run('Conv2DBackpropInput', { dy, filter }, attrs), floats(attrs.inputShape, [0]));
    expectTensor(run('Conv2DBackpropFilter', { dy, x }, attrs), floats(attrs.filterShape, [0, 0]));
  });

  it('refuse a dy that does not fit', () => {
    const attrs = { strides: 1, pad: 'same', inputShape: [1, 3, 3, 1], filterShape: [2, 2, 1, 1] };
    const [dy, x, filter] = [tf.ones([1, 2, 3, 1]), tf.ones(attrs.inputShape), tf.ones(attrs.filterShape)];
    for (const name of [...KERNELS.Conv2D, ...KERNELS.Depthwise]) {
      expectRefusal(() => run(name, { dy, x, filter }, attrs), /dy has shape \[1,2,3,1\], but .* \[1,3,3,1\]/);
    }
  });
});

describe('conv2dTranspose', () => {
  const line = (values) => tf.tensor4d(values, [1, 1, values.length, 1]);
  const filter = () => tf.tensor4d([1, 10, 100], [1, 3, 1, 1]);

  it('adds patches where they overlap', () => {
    const result = tf.conv2dTranspose(line([1, 2]), filter(), [1, 1, 5, 1], 2, 'valid');
    expectTensor(result, floats([1, 1, 5, 1], [1, 10, 102, 20, 200]));
  });

  it('keeps a NaN within its patch', () => {
    const result = tf.conv2dTranspose(line([NaN, 2]), filter(), [1, 1, 5, 1], 2, 'valid');
    expectTensor(result, floats([1, 1, 5, 1], [NaN, NaN, NaN, 20, 200]));
  });

  it('ignores the pixels that outputShape has no room for', () => {
    const result = tf.conv2dTranspose(line([1, 2, 3, 4]), filter(), [1, 1, 4, 1], 2, 'same');
    expectTensor(result, floats([1, 1, 4, 1], [1, 10, 102, 20]));
  });

  it('does so in three dimensions too', () => {
    const [x, taps] = [tf.reshape(line([1, 2, 3, 4]), [1, 4, 1, 1, 1]), tf.reshape(filter(), [3, 1, 1, 1, 1])];
    const shape = [1, 4, 1, 1, 1];
    expectTensor(tf.conv3dTranspose(x, taps, shape, 2, 'same'), floats(shape, [1, 10, 102, 20]));
  });
});
