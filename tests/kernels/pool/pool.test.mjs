import { tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { build, expectRefusal, expectTensor, runKernel, sizeOf, toTensor } from '../../support/plain.mjs';

const image = (shape, values, dtype = 'float32') => ({ dtype, shape: [1, ...shape, 1], values });
const constant = (shape, value) => ({ dtype: 'float32', shape, values: new Float32Array(sizeOf(shape)).fill(value) });

describe('pools', () => {
  for (const channels of [1, 20]) {
    it(`maxPool passes over NaN with ${channels} channels`, () => {
      const row = [NaN, -2, -3, NaN, NaN, NaN];
      const x = toTensor(build('float32', [1, 1, 6, channels], (_, y, column) => row[column]));
      const expected = build('float32', [1, 1, 3, channels], (_, y, column) => [-2, -3, -Infinity][column]);
      expectTensor(tf.maxPool(x, [1, 2], 2, 'valid'), expected);
    });

    it(`cover a row of 301 pixels with ${channels} channels`, () => {
      const x = toTensor(build('float32', [1, 3, 301, channels], (_, y, column, c) => column + c));
      const expected = (width, f) => build('float32', [1, 1, width, channels], (_, y, column, c) => f(column) + c);
      const middles = expected(299, (column) => column + 1);
      const ends = expected(150, (column) => 2 * column + 2);
      expectTensor(tf.avgPool(x, 3, 1, 'valid'), middles, 1e-6);
      expectTensor(tf.maxPool(x, 3, 2, 'valid'), ends);
    });
  }

  it('dilation2d grows a mask of bools', () => {
    const mask = toTensor(image([1, 7], [0, 0, 1, 0, 0, 0, 1], 'bool'));
    for (const dtype of ['float32', 'int32', 'bool']) {
      const grown = tf.dilation2d(mask, tf.zeros([1, 3, 1], dtype), 1, 'same');
      expectTensor(grown, image([1, 7], [0, 1, 1, 1, 0, 1, 1], 'bool'));
    }
  });

  it('ignore what follows the spatial axes of a size, stride or dilation', () => {
    const x = toTensor(image([2, 4], [1, 2, 3, 4, 5, 6, 7, 8]));
    const [ones, filter] = [[1, 1, 1, 1], tf.ones([2, 2, 1, 1])];
    expectTensor(tf.maxPool(x, [2, 2, 1], [2, 2, 1], 'valid'), image([1, 2], [6, 8]));
    expectTensor(tf.conv2d(x, filter, ones, 'valid', 'NHWC', ones), image([1, 3], [14, 18, 22]));
    expectTensor(tf.maxPool(x, [2, 2, 2], [1, 2, 2, 1], 'valid'), image([1, 2], [6, 8]));
  });

  it("size the width by the window's width when `pad` is one number", () => {
    const x = toTensor(image([1, 5], [1, 2, 3, 4, 5]));
    const filter = tf.tensor([10, 100], [1, 2, 1, 1]);
    expectTensor(tf.maxPool(x, [1, 2], [1, 2], 0), image([1, 2], [2, 4]));
    expectTensor(tf.conv2d(x, filter, [1, 2], 0), image([1, 2], [210, 430]));
    expectTensor(tf.depthwiseConv2d(x, filter, [1, 2], 0), image([1, 2], [210, 430]));
    const dy = toTensor(image([1, 2], [1, 2]));
    expectTensor(tf.conv2dTranspose(dy, filter, x.shape, [1, 2], 0), image([1, 5], [10, 100, 20, 200, 0]));
  });

  it('maxPool passes over NaN in an image of one pixel', () => {
    expectTensor(tf.maxPool(toTensor(image([1, 1], [NaN])), 2, 1, 'same'), image([1, 1], [-Infinity]));
  });

  it('keep int32 exact', () => {
    const x = toTensor(image([1, 3], [2 ** 24, 2 ** 24 + 1, -5], 'int32'));
    const expected = image([1, 2], [2 ** 24 + 1, 2 ** 24 + 1], 'int32');
    expectTensor(tf.maxPool(x, [1, 2], 1, 'valid'), expected);
    expectTensor(tf.maxPoolWithArgmax(x, [1, 2], 1, 'valid').result, expected);
    expectTensor(tf.dilation2d(x, tf.zeros([1, 2, 1], 'int32'), 1, 'valid'), expected);
  });

  it('give a dilation the dtype of its image', () => {
    const x = toTensor(image([1, 2], [1, 4], 'int32'));
    expectTensor(tf.dilation2d(x, tf.tensor([4.5, 0.5], [1, 2, 1]), 1, 'valid'), image([1, 1], [5], 'int32'));
  });

  it('take a window of two billion taps over a small image', () => {
    const x = image([2, 2], [1, 2, 3, 6]);
    const attrs = { filterSize: 46000, strides: 1, pad: 'same' };
    const run = (name, inputs) => runKernel(name, { inputs, attrs }).at(-1);
    expectTensor(run('AvgPool', { x }), image([2, 2], [3, 3, 3, 3]));
    expectTensor(run('MaxPool', { x }), image([2, 2], [6, 6, 6, 6]));
    expectTensor(run('MaxPoolWithArgmax', { x }), image([2, 2], [3, 3, 3, 3], 'int32'));
    expectTensor(run('AvgPoolGrad', { dy: x, input: x }), image([2, 2], [3, 3, 3, 3]));
    expectTensor(run('MaxPoolGrad', { dy: x, input: x }), image([2, 2], [0, 0, 0, 12]));
  });

  it('average a million taps accurately', () => {
    const x = toTensor(constant([1, 1, 1e6 + 1, 1], 0.7));
    expectTensor(tf.avgPool(x, [1, 1e6 + 1], 1, 'valid'), image([1, 1], [0.7]), 2e-6);
    expectTensor(tf.avgPool(x, [1, 1e6], 1, 'valid'), image([1, 2], [0.7, 0.7]), 3e-5);
  });

  it('copy the image when a 1x1 window keeps its shape, as tfjs-core demands', () => {
    const x = image([2, 2], [1, NaN, 3, 4]);
    for (const pool of [tf.maxPool, tf.avgPool]) expectTensor(pool(toTensor(x), 1, 2, 1), x);
  });

  it("start at the first pixel with 'same' padding and a long stride in 3-D", () => {
    const pooled = tf.maxPool3d(tf.tensor([1, 2], [1, 1, 1, 2, 1]), 1, 2, 'same');
    expectTensor(pooled, constant([1, 1, 1, 1, 1], 1));
  });

  it('take channels first in 3-D', () => {
    const x = { dtype: 'float32', shape: [1, 2, 1, 1, 3], values: [1, 3, 5, 10, 30, 50] };
    const attrs = { filterSize: [1, 1, 2], strides: 1, pad: 'valid', dataFormat: 'NCDHW' };
    const [means] = runKernel('AvgPool3D', { inputs: { x }, attrs });
    expectTensor(means, { dtype: 'float32', shape: [1, 2, 1, 1, 2], values: [2, 4, 20, 40] });
  });
});

describe('pool gradients', () => {
  /** Compares a gradient kernel with finite differences of its forward kernel, for the input `name`. */
  function expectFiniteDifferences(forward, gradient, { inputs, attrs }, name = 'x', gradientAttrs = attrs) {
    const STEP = 2 ** -6;
    const [y] = runKernel(forward, { inputs, attrs });
    const dy = seededTensor(9, y.shape);
    const slopes = inputs[name].values.map((value, i) => {
      const moved = { ...inputs[name], values: inputs[name].values.with(i, value + STEP) };
      const [{ values }] = runKernel(forward, { inputs: { ...inputs, [name]: moved }, attrs });
      return values.reduce((sum, after, j) => sum + (dy.values[j] * (after - y.values[j])) / STEP, 0);
    });
    const [actual] = runKernel(gradient, { inputs: { ...inputs, dy, input: inputs.x }, attrs: gradientAttrs });
    expectTensor(actual, { ...inputs[name], values: slopes }, 1e-3);
  }

  /** Multiples of `unit` in no order, all different, so that a small step changes no winner. */
  const distinct = (shape, unit) => ({
    dtype: 'float32',
    shape,
    values: Array.from({ length: sizeOf(shape) }, (_, i) => (((i * 37) % sizeOf(shape)) - sizeOf(shape) / 2) * unit),
  });

  for (const kind of ['Avg', 'Max']) {
    for (const [suffix, shape] of Object.entries({ '': [2, 4, 5, 2], '3D': [1, 3, 4, 5, 1] })) {
      const name = `${kind}Pool${suffix}`;
      it(`${name} agrees with finite differences where windows overlap the padding`, () => {
        for (const pad of ['same', 1]) {
          const call = { inputs: { x: distinct(shape, 1 / 16) }, attrs: { filterSize: 3, strides: 2, pad } };
          expectFiniteDifferences(name, `${name}Grad`, call);
        }
      });
    }

    it(`${kind}Pool reads from dy that its length was rounded up`, () => {
      const attrs = { filterSize: 3, strides: 2, pad: 0 };
      const call = { inputs: { x: distinct([1, 6, 5, 1], 1 / 16) }, attrs: { ...attrs, dimRoundingMode: 'ceil' } };
      expectFiniteDifferences(`${kind}Pool`, `${kind}PoolGrad`, call, 'x', attrs);
    });
  }

  it('Dilation2D agrees with finite differences', () => {
    const inputs = { x: distinct([2, 4, 4, 2], 1), filter: distinct([2, 3, 2], 1 / 16) };
    const call = { inputs, attrs: { strides: 1, pad: 'same', dilations: [2, 1] } };
    expectFiniteDifferences('Dilation2D', 'Dilation2DBackpropInput', call);
    expectFiniteDifferences('Dilation2D', 'Dilation2DBackpropFilter', call, 'filter');
  });

  it('refuse a dy of another shape', () => {
    const inputs = { dy: constant([1, 3, 2, 1], 1), input: constant([1, 4, 4, 1], 1) };
    const call = { inputs, attrs: { filterSize: 2, strides: 2, pad: 'valid' } };
    expectRefusal(() => runKernel('MaxPoolGrad', call), /MaxPoolGrad: dy must have shape \[1,2,2,1\]/);
  });
});
