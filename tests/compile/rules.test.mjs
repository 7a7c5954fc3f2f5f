// Each optimisation applies where it should, and holds back where it must. Either way the bits are the plain ones.
import assert from 'node:assert/strict';
import { cwasm, tf } from '../support/backend.mjs';
import { agree, disposeCompiled, expectReplayed, random } from './support.mjs';

const IMAGE = [1, 18, 20, 16];
const BORDER = [[0, 0], [1, 1], [1, 1], [0, 0]]; // prettier-ignore

/** Threads take longer bands. */
const large = (count) => count * (cwasm.getThreadsCount() > 1 ? 4 * cwasm.getThreadsCount() : 1);

/** Each case is a function of an image, and of a function that gives weights of a shape. */
const CASES = {
  drop_dead_call: {
    applies: { 'to a result that is dropped': (x) => (tf.exp(x), tf.neg(x)) },
    'holds back': {
      'from a gather, whose indices may be bad': (x) => (tf.gather(x, tf.zeros([1], 'int32')), tf.neg(x)),
    },
  },
  overwrite_input: {
    applies: { 'to an input that dies': (x) => tf.neg(tf.reverse(x)) },
    'holds back': {
      'from an argument': (x) => tf.neg(x),
      'from a result': (x, _, y = tf.reverse(x)) => [y, tf.neg(y)],
    },
  },
  fuse_into_chain: {
    applies: { 'to GELU': (x) => tf.mul(tf.mul(x, 0.5), tf.add(tf.erf(tf.mul(x, Math.SQRT1_2)), 1)) },
    'holds back': {
      'from a result of another size': (x, w) => tf.mul(tf.neg(tf.mean(x, -1, true)), w([16])),
      'from an operand that skips an axis': (x, w) => tf.mul(tf.neg(x), w([18, 1, 16])),
    },
  },
  fuse_into_epilogue: {
    applies: {
      'to a residual': (x, w) => tf.relu(tf.add(x, tf.conv2d(x, w([3, 3, 16, 16]), 1, 'same'))),
      'to a product': (x, w) => tf.tanh(tf.matMul(x, w([16, 8]))),
      'to a product of several narrow blocks': (x, w, a = tf.reshape(x, [10, 576])) =>
        tf.add(tf.fused.matMul({ a, b: w([576, 131]), bias: w([131]), activation: 'elu' }), w([10, 131])),
      'to a batch of such products': (x, w) =>
        tf.mul(tf.matMul(tf.reshape(tf.tile(x, [4, 1, 1, 1]), [2, 20, 576]), w([2, 576, 131])), w([131])),
      'to a grouped convolution': (x, w) => {
        const attrs = { strides: 1, pad: 'same', dataFormat: 'NHWC', dilations: 1, groups: 4 };
        return tf.mul(tf.engine().runKernel('Conv2D', { x, filter: w([3, 3, 4, 20]) }, attrs), w([20]));
      },
      'to a deep convolution inside a concat': (x, w) =>
        tf.concat([x, tf.mul(tf.conv2d(x, w([5, 5, 16, 131]), 1, 'same', 'NHWC', 2), w([131]))], 3),
    },
    'holds back': {
      'from channels that come first': (x, w) => tf.relu(tf.conv2d(x, w([1, 1, 18, 4]), 1, 'same', 'NCHW')),
      'from a step that needs the whole result': (x, w, y = tf.matMul(x, w([16, 8]))) => tf.sub(y, tf.max(y)),
    },
  },
  absorb_clamp: {
    applies: {
      'to a sum that is -0': (x) => tf.relu(tf.add(tf.mul(x, 0), tf.mul(x, 0))),
      'to a clip, which keeps -0': (x) => tf.clipByValue(tf.add(tf.mul(x, 0), tf.mul(x, 0)), 0, 1),
      'to a clip after a ReLU': (x, w) => tf.clipByValue(tf.relu(tf.batchNorm(x, w([16]), tf.abs(w([16])))), 0, 0.5),
      'to the first of two that do not combine': (x) => tf.clipByValue(tf.relu(tf.add(x, x)), -1, -0),
    },
    'holds back': {
      'from a sum that is returned': (x, _, y = tf.add(x, x)) => [y, tf.relu(y)],
      'from int32': (x, _, y = tf.cast(tf.mul(x, 9), 'int32')) => tf.relu6(tf.add(y, y)),
    },
  },
  split_batch_norm: {
    applies: { 'to float32': (x, w) => tf.batchNorm(x, w([16]), tf.abs(w([16]))) },
    'holds back': { 'from int32': (x, w) => tf.batchNorm(tf.cast(x, 'int32'), w([16]), tf.abs(w([16]))) },
  },
  absorb_pad: {
    applies: {
      'to a dense convolution': (x, w) => tf.conv2d(tf.pad(x, BORDER), w([3, 3, 16, 8]), 2, 'valid'),
      'to one that pads too': (x, w) => tf.conv2d(tf.pad(x, BORDER), w([4, 3, 16, 8]), 2, 'same'),
      'to one of a single pixel': (x, w) => tf.conv2d(tf.pad(x, BORDER), w([20, 22, 16, 8]), 1, 'valid'),
      'to one of a single tap': (x, w) => tf.conv2d(tf.pad(x, BORDER), w([1, 1, 16, 8]), 1, 'valid'),
      'to a depthwise one': (x, w) => tf.depthwiseConv2d(tf.pad(x, BORDER), w([3, 3, 16, 1]), 1, 'valid'),
    },
    'holds back': {
      'from ones': (x, w) => tf.conv2d(tf.pad(x, BORDER, 1), w([3, 3, 16, 8]), 2, 'valid'),
      'from padded channels': (x, w) => tf.conv2d(tf.pad(x, BORDER.with(3, [0, 1])), w([3, 3, 17, 8]), 2, 'valid'),
      'from narrow tiles, whose runs would change': (x, w) =>
        tf.conv2d(tf.pad(x, BORDER), w([3, 3, 16, 4]), 2, 'valid'),
      'from a pad that is returned': (x, w, y = tf.pad(x, BORDER)) => [y, tf.conv2d(y, w([3, 3, 16, 8]), 1, 'valid')],
    },
  },
  absorb_transpose: {
    applies: {
      'on the left': (x) => tf.matMul(tf.transpose(x, [0, 1, 3, 2]), x),
      'on the right': (x) => tf.matMul(x, tf.transpose(x, [0, 1, 3, 2])),
    },
    'holds back': {
      'from a batch axis': (x, w) => tf.matMul(tf.transpose(x, [0, 2, 1, 3]), w([16, 16])),
      'from a column, which would take another driver': (x, w) => tf.matMul(tf.transpose(x, [0, 1, 3, 2]), w([20, 1])),
    },
  },
  merge_transposes: {
    applies: {
      'to two that cancel': (x) => tf.neg(tf.transpose(tf.transpose(x, [0, 3, 1, 2]), [0, 2, 3, 1])),
      'to two that make a third': (x) => tf.transpose(tf.transpose(x, [0, 3, 1, 2]), [0, 3, 1, 2]),
    },
    'holds back': { 'across a reshape': (x) => tf.transpose(tf.reshape(tf.transpose(x), [18, 320])) },
  },
  hoist_transpose: {
    applies: {
      'through an activation and a pad': (x) =>
        tf.transpose(tf.pad(tf.leakyRelu(tf.transpose(x, [0, 3, 1, 2])), BORDER.with(3, [2, 3])), [0, 2, 3, 1]),
      'through a pad alone': (x) => tf.transpose(tf.pad(x, BORDER, 7), [0, 2, 3, 1]),
    },
    'holds back': {
      'from a transpose that is far away': (x) =>
        tf.transpose(Array.from({ length: 20 }).reduce((y) => tf.sin(y), tf.transpose(x))),
      'from an activation that follows no transpose': (x) => tf.transpose(tf.relu(x)),
      'from a pad that is returned': (x, _, y = tf.pad(x, BORDER)) => [y, tf.transpose(y)],
      'from a change of dtype': (x) => tf.transpose(tf.isNaN(tf.transpose(x))),
    },
  },
  write_into_concat: {
    applies: {
      'along the channels': (x, w) => tf.concat([tf.relu(tf.conv2d(x, w([3, 3, 16, 16]), 1, 'same')), x], 3),
      'with steps behind narrow convolutions': (x, w) =>
        tf.concat(
          [16, 20].map((n) => tf.mul(tf.tanh(tf.conv2d(x, w([1, 1, 16, n]), 1, 'same')), w([n]))),
          3,
        ),
      'along the first axis': (x) => tf.concat([tf.reverse(x), tf.neg(x)]),
    },
    'holds back': {
      'from a part that is used again': (x, _, y = tf.reverse(x)) => [tf.concat([y, x]), tf.sum(y)],
      'from a kernel that writes adjacent rows only': (x) => tf.concat([tf.reverse(x), x], 3),
    },
  },
  run_in_bands: {
    applies: {
      'to an inverted residual': (x, w) => {
        const wide = tf.relu6(tf.conv2d(tf.tile(x, [1, large(5), 3, 1]), w([1, 1, 16, 96]), 1, 'same'));
        return tf.conv2d(tf.depthwiseConv2d(wide, w([3, 3, 96, 1]), 1, 'same'), w([1, 1, 96, 4]), 1, 'same');
      },
      'to a layer norm': (x, _, y = tf.neg(tf.tile(x, [large(100), 1, 1, 1]))) =>
        tf.max(tf.div(y, tf.mean(tf.square(y), -1, true)), -1),
    },
    'holds back': {
      'from small images': (x, w) => tf.depthwiseConv2d(tf.neg(x), w([3, 3, 16, 1]), 1, 'same'),
      'from a mean over all rows': (x, _, y = tf.neg(tf.tile(x, [large(200), 1, 1, 1]))) =>
        tf.max(tf.div(y, tf.mean(y, 0, true)), -1),
    },
  },
};

describe('the optimisation', () => {
  beforeEach(() => cwasm.setDebugOptions({ poison: true }));
  afterEach(disposeCompiled);

  for (const [optimization, kinds] of Object.entries(CASES)) {
    for (const [kind, cases] of Object.entries(kinds)) {
      for (const [name, f] of Object.entries(cases)) {
        it(`${optimization} ${kind} ${name}`, () => {
          const compiled = agree(
            (x) => f(x, (shape) => tf.sin(tf.reshape(tf.range(0, tf.util.sizeFromShape(shape)), shape))),
            (i) => [random(IMAGE, i)],
            5,
          );
          assert.equal(optimization in expectReplayed(compiled).optimizations, kind === 'applies');
        });
      }
    }
  }
});
