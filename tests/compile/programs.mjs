// Random programs on images, made of the ops that a program treats specially and of some that it does not.
import { tf } from '../support/backend.mjs';
import { random } from './support.mjs';

const UNARY = ['abs', 'erf', 'neg', 'relu', 'relu6', 'sigmoid', 'square', 'tanh', 'zerosLike', 'clone', 'softmax'];
const BINARY = ['add', 'div', 'maximum', 'mul', 'prelu', 'squaredDifference', 'sub'];
const ACTIVATIONS = ['linear', 'relu', 'relu6', 'sigmoid', 'leakyrelu', 'elu'];

/** Each takes an image, another of the same shape, and `c`, which gives choices and weights. It returns an image. */
const OPS = {
  unary: (x, _, c) => tf[c.pick(...UNARY)](x),
  binary: (x, y, c) => tf[c.pick(...BINARY)](x, y),
  broadcast(x, _, c) {
    const operands = [x, c.weights(x.shape.map((length) => c.pick(1, length)))];
    return tf[c.pick('add', 'div', 'mul', 'sub')](...(c.pick(0, 1) ? operands : operands.reverse()));
  },
  scalar: (x, _, c) => tf[c.pick('add', 'mul', 'pow')](x, c.pick(0.5, 2, 3)),
  settings: (x, _, c) => (c.pick(0, 1) ? tf.clipByValue(x, -0.5, 0.7) : tf[c.pick('leakyRelu', 'step')](x, 0.1)),
  clamps(x, y, c) {
    const clamp = (z) => c.pick(tf.relu, tf.relu6, (v) => tf.clipByValue(v, c.pick(-1, -0, 0), c.pick(-0, 0, 0.5)))(z);
    return clamp(clamp(tf.add(x, c.pick(x, y))));
  },
  channelsFirst(x, _, c) {
    const inside = [(z) => tf[c.pick(...UNARY)](z), (z) => tf.pad(z, [[0, 0], [0, c.pick(0, 1)], [1, 0], [1, 2]]), tf.clone]; // prettier-ignore
    const planar = c.pick(...inside)(c.pick(...inside)(tf.transpose(x, [0, 3, 1, 2])));
    return tf.transpose(planar, c.pick([0, 2, 3, 1], [0, 2, 3, 1], [0, 3, 2, 1]));
  },
  select: (x, y) => tf.where(tf.logicalNot(tf.greater(x, y)), x, tf.ones(x.shape)),
  cast: (x) => tf.cast(tf.add(tf.cast(x, 'int32'), tf.scalar(1, 'int32')), 'float32'),
  batchNorm(x, _, c) {
    const [mean, variance, offset, scale] = [0, 1, 2, 3].map(() => c.weights([x.shape[3]]));
    return tf.batchNorm(x, mean, c.pick(variance, tf.abs(variance)), c.pick(offset, null), c.pick(scale, null), 1);
  },
  layerNorm(x) {
    const centred = tf.sub(x, tf.mean(x, -1, true));
    return tf.mul(centred, tf.rsqrt(tf.add(tf.sum(tf.square(centred), -1, true), 0.1)));
  },
  conv: (x, _, c) => convolve(x, c, c.pick('same', 1), 'conv2d', c.channels(1, 3, 8, 16, 20, 32)),
  depthwise: (x, _, c) => convolve(x, c, c.pick('same', 1), 'depthwiseConv2d', x.shape[3] < 20 ? c.pick(1, 1, 2) : 1),
  padded(x, _, c) {
    const padded = tf.pad(
      x,
      [
        [0, 0],
        [c.pick(0, 1), 2],
        [2, c.pick(0, 1)],
        [0, 0],
      ],
      c.pick(0, 0, 0, 1),
    );
    return convolve(
      padded,
      c,
      c.pick('valid', 'valid', 'same'),
      ...c.pick(['conv2d', 2], ['conv2d', c.channels(16)], ['depthwiseConv2d', 1]),
    );
  },
  dense(x, _, c) {
    const units = c.channels(1, 5, 16, 24);
    const [a, b] = [tf.reshape(x, [-1, x.shape[3]]), c.weights([x.shape[3], units])];
    const product = tf.fused.matMul({
      a,
      b,
      bias: c.pick(undefined, c.weights([units])),
      activation: c.pick(...ACTIVATIONS),
    });
    return tf.reshape(product, [...x.shape.slice(0, 3), units]);
  },
  transposedLeft(x, _, c) {
    const rows = tf.transpose(tf.reshape(x, [x.shape[3], -1]));
    return tf.reshape(tf.matMul(rows, c.weights([x.shape[3], c.channels(8, 16)])), [...x.shape.slice(0, 3), -1]);
  },
  attention: (x, y) => tf.matMul(tf.softmax(tf.matMul(x, tf.transpose(y, [0, 1, 3, 2]))), y),
  gram: (x, y) => tf.matMul(tf.transpose(x, [0, 1, 3, 2]), y),
  transposes: (x, _, c) => tf.transpose(tf.transpose(x, [0, 3, 1, 2]), c.pick([0, 2, 3, 1], [0, 3, 2, 1])),
  concat: (x, y, c) => (x.size > 20000 ? tf.neg(x) : tf.concat([x, y], c.pick(0, 1, 3, 3))),
  branches(x, y, c) {
    const branch = (from) => tf.relu(tf.conv2d(from, c.weights([1, 1, x.shape[3], 16]), 1, 'same'));
    return tf.concat([branch(x), c.pick(0, 1) ? tf.neg(x) : y, branch(y)].slice(0, x.shape[3] > 40 ? 1 : 3), 3);
  },
  split: (x, _, c) => (x.shape[3] < 2 ? x : tf.split(x, [1, x.shape[3] - 1], 3)[c.pick(0, 1, 1)]),
  pool: (x) => tf.maxPool(x, 2, 1, 'same'),
};

function convolve(x, c, pad, name, outputs) {
  const taps = x.shape[1] < 3 || x.shape[2] < 3 ? 1 : c.pick(1, 3, 3);
  const filter = c.weights([taps, taps, x.shape[3], outputs]);
  const bias = c.pick(undefined, c.weights([name === 'conv2d' ? outputs : outputs * x.shape[3]]));
  const strides = c.pick(1, 1, 1, 2);
  if (c.pick(0, 1)) return tf[name](x, filter, strides, pad);
  return tf.fused[name]({ x, filter, strides, pad, bias, activation: c.pick(...ACTIVATIONS) });
}

/** A description of a program, as plain data. With `isWide`, it has channels enough for Winograd and for rounding. */
export function drawProgram(draw, isWide = false) {
  const names = [...Object.keys(OPS), 'unary', 'binary', 'broadcast', 'conv', 'depthwise'];
  return {
    isWide,
    shape: isWide
      ? [1, draw.pick(1, 9, 14), draw.pick(8, 13, 40), draw.pick(24, 40, 67)]
      : [draw.pick(1, 1, 2), draw.pick(1, 5, 9, 17, 20), draw.pick(1, 4, 16, 19), draw.pick(1, 3, 16, 17, 24)],
    special: draw.chance(0.3),
    steps: draw.list(draw.int(1, 12), () => ({
      name: draw.pick(...names),
      back: draw.pick(1, 1, 1, 1, 2, 3),
      choices: draw.int(0, 2 ** 30),
      returned: draw.chance(0.12),
    })),
  };
}

/** The program as a function of two images. Its weights are made by its first call, and added to `weights`. */
export function functionOf({ steps, isWide }, weights) {
  return (...values) => {
    let used = 0;
    const results = [];
    for (const { name, back, choices, returned } of steps) {
      let state = choices;
      const c = {
        pick: (...options) =>
          options[((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % options.length],
        channels: (...options) => c.pick(...(isWide ? [24, 32, 64, 70] : options)),
        weights(shape) {
          // Variables and captured tensors in turn.
          weights[used] ??= used % 2 ? tf.variable(random(shape, used)) : tf.keep(random(shape, used));
          return weights[used++];
        },
      };
      const x = values.at(-Math.min(back, values.length));
      const y = values.find((other) => other !== x && `${other.shape}` === `${x.shape}`) ?? x;
      values.push(OPS[name](x, y, c));
      if (returned) results.push(values.at(-1));
    }
    return [...results, values.at(-1)];
  };
}
