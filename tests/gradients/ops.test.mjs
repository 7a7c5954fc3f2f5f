// The gradients of the ops that are more than one kernel, and at the points that random values do not hit.
import assert from 'node:assert/strict';
import { cwasm, onCpu, require, tf } from '../support/backend.mjs';
import { seededTensor } from '../support/draw.mjs';
import { expectRefusal, expectTensor } from '../support/plain.mjs';
import { differentiate, expectMostlySharp, expectTrueGradients } from './differences.mjs';
import { expectKeptOnCpu } from './other-backend.mjs';
import { useGradients } from './registration.mjs';

const { layers } = require('@tensorflow/tfjs-layers');

const floats = (values, shape = [values.length]) => ({ dtype: 'float32', shape, values });
const run = (kernel, inputs, attrs) => tf.engine().runKernel(kernel, inputs, attrs);
const SAME = { strides: 1, pad: 'same' };
const IMAGE = [2, 5, 6, 2];
const conv = (more) => (x, filter, bias) => tf.fused.conv2d({ x, filter, bias, strides: 1, pad: 'same', ...more });

/** The op, and its inputs or their shapes. */
// prettier-ignore
const CASES = {
  'a mask from a comparison': [(x) => tf.where(tf.greater(x, 0), tf.square(x), tf.sin(x)), [7]],
  'a saved output of a customGrad': [
    (at) => tf.customGrad((x, save) => {
      const value = tf.exp(x);
      save([value]);
      return { value, gradFunc: (dy, [y]) => tf.mul(dy, y) };
    })(at),
    [4],
  ],
  'a tile of rank 9': [(x) => tf.tile(x, [2, 1, 2, 1, 2, 1, 1, 1, 3]), [1, 2, 1, 1, 2, 1, 1, 1, 2]],
  'batchNorm with no scale or offset': [(x, mean) => tf.batchNorm(x, mean, tf.add(tf.square(mean), 1)), [4, 3], [3]],
  'complex matMul': [(a, b) => tf.matMul(tf.complex(a, tf.square(a)), tf.complex(tf.sin(b), b)), [2, 2, 3], [3, 2]],
  concat: [(a, b) => tf.square(tf.concat([a, tf.zeros([2, 0]), b, a], -1)), [2, 3], [2, 1]],
  conv2dTranspose: [(x, w) => tf.conv2dTranspose(x, w, [2, 5, 4, 2], 2, 1), [2, 3, 2, 3], [3, 3, 2, 3]],
  conv3dTranspose: [(x, w) => tf.conv3dTranspose(x, w, [1, 4, 4, 3, 2], 2, 'same'), [1, 2, 2, 2, 3], [2, 3, 2, 2, 3]],
  'Conv3DBackpropInputV2 as its graph node runs it': [
    (dy, filter) => run('Conv3DBackpropInputV2', { dy, filter }, { ...SAME, dataFormat: 'NHWC', inputShape: [1, 2, 3, 2, 2] }),
    [1, 2, 3, 2, 1], [2, 2, 2, 2, 1],
  ],
  'cumprod through zeros': [(x) => tf.cumprod(x), floats([2, 0, -1.5, 0, 3, 0.5])],
  'dilated pool': [(x) => tf.pool(tf.square(x), 2, 'avg', 'same', 2), IMAGE],
  'einsum with an axis of one operand alone': [(a, b) => tf.einsum('xyz,xzay->yz', a, b), [2, 3, 3], [2, 3, 2, 3]],
  'einsum with an ellipsis': [(a, b) => tf.einsum('...ij,...jk->...ik', a, b), [2, 1, 2, 3], [3, 3, 2]],
  'fused conv2d in NCHW': [conv({ dataFormat: 'NCHW' }), [2, 2, 4, 3], [3, 3, 2, 3], [3]],
  'fused conv2d of one image': [conv(), [4, 3, 2], [3, 3, 2, 3], [3]],
  'fused conv2d with dilations': [conv({ dilations: 2 }), IMAGE, [3, 2, 2, 3], [3]],
  'fused conv2d with sigmoid': [conv({ activation: 'sigmoid' }), IMAGE, [2, 2, 2, 3], [3]],
  'fused depthwiseConv2d with dilations': [
    (x, filter) => tf.fused.depthwiseConv2d({ x, filter, strides: 1, pad: 'valid', dilations: [2, 1] }),
    IMAGE, [2, 2, 2, 2],
  ],
  'fused matMul of a batch': [(a, b, bias) => tf.fused.matMul({ a, b, bias }), [2, 2, 3, 4], [4, 2], [2, 2, 1, 2]],
  'gather with batches': [(x) => tf.square(tf.gather(x, [[[2], [0]], [[1], [1]]], 2, 1)), [2, 2, 3, 2]],
  'grouped FusedConv2D in NCHW': [
    (x, filter, bias) => run('FusedConv2D', { x, filter, bias }, { ...SAME, dataFormat: 'NCHW', groups: 2, activation: 'sigmoid' }),
    [1, 4, 3, 3], [2, 2, 2, 6], [6],
  ],
  huberLoss: [(a, b) => tf.losses.huberLoss(a, b), [3, 4], [3, 4]],
  irfft: [(re, im) => tf.square(tf.spectral.irfft(tf.complex(re, im))), [2, 5], [2, 5]],
  'layer normalization': [(x) => layers.layerNormalization({ trainable: false, center: false, scale: false }).apply(x), [3, 6]],
  'logSigmoid of an intermediate': [(x) => tf.logSigmoid(tf.mul(x, 2)), [5]],
  logSoftmax: [(x) => tf.logSoftmax(x), [3, 4]],
  logSumExp: [(x) => tf.logSumExp(x, [0, 2]), [2, 3, 4]],
  'logSumExp of equal values': [(x) => tf.logSumExp(x), floats([1, 1, 0.5])],
  moments: [(x) => Object.values(tf.moments(x, [0, 1])), [3, 2, 4]],
  norm: [(x) => tf.norm(x, 2, 1), [3, 4]],
  'powers of zero': [(x) => tf.pow(x, [0, 1, 2, 3]), floats([0, 0, 0, 0])],
  'prod through zeros': [(x) => tf.prod(x, -1), floats([2, 0, 3, 0, 0, 4], [2, 3])],
  qr: [(x) => tf.linalg.qr(tf.add(x, tf.mul(tf.eye(3), 4))), [3, 3]],
  sigmoidCrossEntropy: [(labels, x) => tf.losses.sigmoidCrossEntropy(labels, x), [3, 4], [3, 4]],
  'softmaxCrossEntropy with any labels': [(labels, x) => tf.losses.softmaxCrossEntropy(labels, x), [3, 4], [3, 4]],
  stft: [(x) => tf.log1p(tf.square(tf.abs(tf.signal.stft(x, 6, 3, 8)))), [20]],
};

/** The op, its input, and its gradient for an infinite dy. */
const MASKED = {
  'a complex abs': [(x) => tf.abs(tf.complex(x, tf.zeros([2]))), [0, 0], [0, 0]],
  clipByValue: [(x) => tf.clipByValue(x, 0, 2), [-1, 1], [0, Infinity]],
  max: [(x) => tf.max(x), [-1, 1], [0, Infinity]],
  'maximum by a': [(x) => tf.maximum(x, 0), [-1, 1], [0, Infinity]],
  'maximum by b': [(x) => tf.maximum(0, x), [-1, 1], [0, Infinity]],
  min: [(x) => tf.min(x), [-1, 1], [Infinity, 0]],
  'minimum by a': [(x) => tf.minimum(x, 0), [-1, 1], [Infinity, 0]],
  'minimum by b': [(x) => tf.minimum(0, x), [-1, 1], [Infinity, 0]],
  'pow by its exponent': [(x) => tf.pow([0, 2], x), [1, 1], [0, Infinity]],
  relu: [(x) => tf.relu(x), [-1, 1], [0, Infinity]],
  relu6: [(x) => tf.relu6(x), [-1, 1, 7], [0, Infinity, 0]],
};

const toInput = (x, seed) => (x.shape ? x : seededTensor(seed, x, 'float32', { min: -1, max: 1 }));
const firstOf = (f, ...args) => tf.grads(f)(args.map((values) => tf.tensor(values)));

describe('after registerGradients(), the gradient', () => {
  useGradients();

  for (const [name, [f, ...given]] of Object.entries(CASES)) {
    it(`of ${name} and its own gradient agree with finite differences`, () => {
      const inputs = given.map(toInput);
      expectMostlySharp([expectTrueGradients(f, inputs)]);
      expectMostlySharp([expectTrueGradients(...differentiate(f, inputs))]);
    });
  }

  it('of the third order is right through saved outputs and max pools', () => {
    const f = (x) => tf.tanh(tf.maxPool(tf.exp(x), 2, 2, 'valid'));
    const inputs = [seededTensor(1, [4, 4, 1], 'float32', { min: -2, max: 0 })];
    expectMostlySharp([expectTrueGradients(...differentiate(...differentiate(f, inputs)))]);
  });

  it('is zero where an op is defined to be zero', () => {
    for (const f of [cwasm.divNoNan, ...['Xdivy', 'Xlogy'].map((name) => (a, b) => run(name, { a, b }))]) {
      for (const dx of firstOf(f, [0], [0])) assert.equal(Math.abs(dx.dataSync()[0]), 0);
    }
    expectTensor(firstOf((x) => tf.sum(tf.abs(tf.spectral.rfft(x))), [0, 0, 0])[0], floats([0, 0, 0]), 1e-9);
  });

  for (const [name, [f, x, expected]] of Object.entries(MASKED)) {
    const expectMasked = () => {
      const dy = tf.fill(f(tf.tensor(x)).shape, Infinity);
      expectTensor(tf.grad(f)(tf.tensor(x), dy), floats(expected));
    };
    it(`of ${name} is zero where it is masked, even if dy is infinite`, expectMasked);
    it(`of ${name} is masked on the cpu backend too`, () => onCpu(expectMasked));
  }

  it('of a sample outside the image is zero, even if dy is infinite', () => {
    const crop = (x) => tf.image.cropAndResize(x, [[2, 2, 3, 3]], [0], [1, 1]);
    const dx = tf.grad(crop)(tf.ones([1, 2, 2, 1]), tf.fill([1, 1, 1, 1], Infinity));
    expectTensor(dx, floats([0, 0, 0, 0], [1, 2, 2, 1]));
  });

  it('stays right when the caller reorders the outputs of an op', () => {
    const swap = (x) => tf.concat(tf.split(x, 2).reverse());
    expectTensor(tf.grad(swap)(tf.zeros([2]), tf.tensor([1, 2])), floats([2, 1]));
  });

  it('of igamma is the density, at zero and for a large a too', () => {
    const [dx] = firstOf((x) => cwasm.igamma([0.5, 1, 2, 10000], x), [0, 0, 0, 9999]);
    // At its mode, by Stirling's formula.
    const peak = 1 / Math.sqrt(2 * Math.PI * 9999) / (1 + 1 / 12 / 9999);
    expectTensor(tf.div(dx, [1, 1, 1, peak]), floats([Infinity, 1, 0, 1]), 1e-4);
  });

  it('of digamma is trigamma', () => {
    const [dx] = firstOf((x) => run('Digamma', { x }), [1, 0.5, -0.5, 2 ** -20]);
    expectTensor(dx, floats([Math.PI ** 2 / 6, Math.PI ** 2 / 2, Math.PI ** 2 / 2 + 4, 2 ** 40]), 1e-6);
    const [second] = firstOf(
      tf.grad((x) => run('Digamma', { x })),
      [1, 0.5, -0.5],
    );
    const zeta3 = 1.2020569032;
    expectTensor(second, floats([-2 * zeta3, -14 * zeta3, 16 - 14 * zeta3]), 1e-5);
  });

  it('by a complex tensor is complex', () => {
    const dz = tf.grad((z) => tf.abs(z))(tf.complex([3], [-4]));
    expectTensor(dz, { dtype: 'complex64', shape: [1], values: [0.6, -0.8] }, 1e-6);
  });

  it('by an input that has none is an error that names it', () => {
    const x = tf.ones([2]);
    expectRefusal(() => tf.grad((a) => cwasm.igamma(a, 1))(x), /Igamma by its input a: it has none/);
    expectRefusal(() => tf.grad((at) => tf.unique(at).values)(x), /not found for Unique/);
  });

  it('of a kernel in NCDHW is an error', () => {
    const x = tf.ones([1, 2, 2, 2, 2]);
    const attrs = { filterSize: 1, strides: 1, pad: 'same', dataFormat: 'NCDHW' };
    const filter = tf.ones([1, 1, 1, 2, 2]);
    for (const kernel of ['AvgPool3D', 'Conv3D', 'MaxPool3D']) {
      expectRefusal(() => tf.grad((at) => tf.engine().runKernel(kernel, { x: at, filter }, attrs))(x), /NCDHW/);
    }
  });

  it('that another backend would get wrong is an error that names the cause', () => {
    const refuses = (f, shape, cause) => onCpu(() => assert.throws(() => tf.grad(f)(tf.ones(shape)), cause));
    const filter = () => tf.ones([2, 2, 2, 1]);
    refuses((x) => tf.conv2d(x, filter(), 1, 'same', 'NHWC', 2), IMAGE, /Conv2D: dilation.*'cpu'/);
    refuses((x) => conv({ dilations: 2 })(x, filter()), IMAGE, /Conv2D: dilation.*'cpu'/);
    refuses((x) => tf.depthwiseConv2d(x, filter(), 1, 'same', 'NHWC', 2), IMAGE, /dilation.*'cpu'/);
    refuses((x) => tf.depthwiseConv2d(x, filter(), 1, 'same', 'NCHW'), [1, 2, 2, 2], /NCHW.*'cpu'/);
    refuses((x) => tf.image.resizeBilinear(x, [3, 3]), IMAGE, /ResizeBilinear.*must match/);
  });
});

describe('on the cpu backend, registerGradients() keeps or corrects the gradient', () => {
  for (const [name, [f, ...given]] of Object.entries(CASES)) {
    it(`of ${name}`, () => expectKeptOnCpu(f, given.map(toInput)));
  }
});
