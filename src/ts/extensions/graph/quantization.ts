// The nodes that imitate or undo quantisation. They round where TensorFlow does, since a last bit can move a whole step.
import type { AttrName } from './attrs';
import { tf, type Attrs, type Executor, type Family, type Tensor } from './node';

/** A tie goes up, where tf.round takes the even side. */
const roundHalfUp = (x: Tensor): Tensor => tf.floor(tf.add(x, 0.5));

/** 1 in the place of 0, for a divisor whose quotient is then multiplied by 0. */
const nonzero = (x: Tensor): Tensor => tf.add(x, tf.equal(x, 0));

/** The range is first moved so that 0 falls on a level. It has one value, or one for each channel. */
function fakeQuantize([x, min, max]: Tensor[], { num_bits: bits = 8, narrow_range: isNarrow }: Attrs): Tensor {
  if (!(bits >= 2 && bits <= 16)) throw new Error(`num_bits must be from 2 to 16, but is ${bits}`);
  const [lowest, highest] = [isNarrow ? 1 : 0, 2 ** bits - 1];
  const step = tf.div(tf.sub(max, min), highest - lowest);
  const divisor = nonzero(step);
  const zeroLevel = roundHalfUp(tf.clipByValue(tf.sub(lowest, tf.div(min, divisor)), lowest, highest));
  const lowestSteps = tf.sub(lowest, zeroLevel);
  const [low, high] = [tf.mul(lowestSteps, step), tf.mul(tf.sub(highest, zeroLevel), step)];
  // The gradient passes straight through the rounding.
  const round = tf.customGrad((clamped) => ({
    value: tf.mul(roundHalfUp(tf.add(tf.div(tf.sub(clamped as Tensor, low), divisor), lowestSteps)), step),
    gradFunc: (dy: Tensor) => dy,
  }));
  return round(tf.maximum(tf.minimum(x, high), low));
}

function expectRangeShape(min: Tensor, max: Tensor, shape: number[]): void {
  if (![min, max].every((bound) => bound.rank <= 1 && bound.size === tf.util.sizeFromShape(shape))) {
    throw new Error(`min and max must have shape [${shape}], but have [${min.shape}] and [${max.shape}]`);
  }
}

/** TensorFlow's quantised dtypes: the name and number that model.json may give, and the lowest and highest level. */
const QUANTIZED: [string, number, number, number][] = [
  ['DT_QINT8', 11, -128, 127],
  ['DT_QUINT8', 12, 0, 255],
  ['DT_QINT32', 13, -0x80000000, 0x7fffffff],
  ['DT_QINT16', 15, -32768, 32767],
  ['DT_QUINT16', 16, 0, 65535],
];

const dequantize: Executor = ([input, ...bounds], { axis = -1, mode, narrow_range: isNarrow }, { node }) => {
  const dtype = node.rawAttrs.T?.type;
  const row = QUANTIZED.find(([name, number]) => dtype === name || dtype === number);
  if (!row) throw new Error(`T must be a quantised dtype, but is ${dtype}`);
  if (axis < -1 || axis >= input.rank) throw new Error(`axis is ${axis}, but the input has rank ${input.rank}`);
  const [, , lowest, highest] = row;
  // An axis of -1 stands for one range for the whole tensor.
  expectRangeShape(bounds[0], bounds[1], axis < 0 ? [] : [input.shape[axis]]);
  const shape = input.shape.map((length, i) => (i === axis ? length : 1));
  const [min, max] = bounds.slice(0, 2).map((bound) => tf.reshape(bound, shape));
  const levels = tf.cast(input, 'float32');

  if (mode === 'scaled') {
    const step = tf.div(max, highest);
    return tf.mul(levels, lowest < 0 ? tf.maximum(tf.div(min, lowest + (isNarrow ? 1 : 0)), step) : step);
  }
  const step = tf.div(tf.sub(max, min), highest - lowest);
  if (mode !== 'min_first') return tf.add(tf.mul(tf.sub(levels, lowest), step), min);
  const minInSteps = tf.div(min, nonzero(step));
  const minOnLevel = tf.mul(tf.mul(tf.sign(minInSteps), roundHalfUp(tf.abs(minInSteps))), step);
  const start = tf.where(tf.equal(step, 0), min, minOnLevel);
  return tf.add(tf.mul(levels, step), tf.sub(start, tf.mul(step, lowest)));
};

export function quantizationNodes(): Family {
  const levels: AttrName[] = ['narrow_range', 'num_bits'];
  return {
    Dequantize: { attrs: ['axis', 'mode', 'narrow_range'], execute: dequantize },
    FakeQuantWithMinMaxArgs: {
      attrs: [...levels, 'max', 'min'],
      execute([x], attrs) {
        const { min = -6, max = 6 } = attrs;
        if (!(min < max)) throw new Error(`min ${min} must be less than max ${max}`);
        return fakeQuantize([x, tf.scalar(min), tf.scalar(max)], attrs);
      },
    },
    FakeQuantWithMinMaxVars: {
      attrs: levels,
      execute([x, min, max], attrs) {
        expectRangeShape(min, max, []);
        return fakeQuantize([x, tf.reshape(min, []), tf.reshape(max, [])], attrs);
      },
    },
    FakeQuantWithMinMaxVarsPerChannel: {
      attrs: levels,
      execute([x, min, max], attrs) {
        expectRangeShape(min, max, x.shape.slice(-1));
        return fakeQuantize([x, min, max], attrs);
      },
    },
  };
}
