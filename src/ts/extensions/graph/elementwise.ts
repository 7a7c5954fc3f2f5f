// The elementwise nodes.
import { run } from '../run';
import { perChannel, tf, withChannelsLast, type Definition, type Executor, type Family, type Tensor } from './node';

const UNARY = 'Digamma Erfc Inv Invert Lgamma Softsign';
const BINARY = 'BitwiseOr BitwiseXor Igamma Igammac LeftShift MulNoNan RightShift TruncateMod Xdivy Xlog1py Xlogy';

/** Gives the result, the running mean and variance, and the mean and variance that the result is normalised by. */
const batchNorm: Executor = ([input, scale, offset, mean, variance], attrs) => {
  const { epsilon = 1e-4, exponential_avg_factor: factor = 1, is_training: isTraining = true } = attrs;
  let used = { mean, variance };
  const y = withChannelsLast(input, attrs, (x: Tensor) => {
    if (isTraining) used = tf.moments(x, [...x.shape.keys()].slice(0, -1));
    return tf.batchNorm(x, used.mean, used.variance, offset, scale, epsilon);
  });
  if (!isTraining) return [y, ...[mean, variance, mean, variance].map((statistic) => tf.clone(statistic))];

  const count = input.size / used.mean.size;
  const unbiased = tf.mul(used.variance, count / Math.max(1, count - 1));
  // With a factor of 1, the earlier statistics may be empty.
  const running = (earlier: Tensor, now: Tensor): Tensor =>
    factor === 1 ? tf.clone(now) : tf.add(tf.mul(earlier, 1 - factor), tf.mul(now, factor));
  return [y, running(mean, used.mean), running(variance, unbiased), used.mean, used.variance];
};

const BATCH_NORM = {
  attrs: ['data_format', 'epsilon', 'exponential_avg_factor', 'is_training'],
  outputs: ['y', 'batch_mean', 'batch_variance', 'reserve_space_1', 'reserve_space_2'],
  execute: batchNorm,
} satisfies Definition;

export function elementwiseNodes(): Family {
  const nodes: Family = {
    BiasAdd: { attrs: ['data_format'], execute: ([x, bias], attrs) => tf.add(x, perChannel(bias, x.rank, attrs)) },
    // tf.floorDiv gives int32, where TensorFlow keeps the dtype.
    FloorDiv: ([a, b]) => (a.dtype === 'float32' ? tf.floor(tf.div(a, b)) : tf.floorDiv(a, b)),
    FusedBatchNorm: BATCH_NORM,
    FusedBatchNormV2: BATCH_NORM,
    FusedBatchNormV3: {
      attrs: BATCH_NORM.attrs,
      // The last output holds something only under cuDNN.
      outputs: [...BATCH_NORM.outputs, 'reserve_space_3'],
      execute: (...args) => [batchNorm(...args), tf.scalar(0)].flat(),
    },
    Rint: ([x]) => tf.round(x),
    // The kernel truncates the exact quotient, and TensorFlow the one that is rounded to float32.
    TruncateDiv: ([a, b]) => run('TruncateDiv', a.dtype === 'float32' ? { a: tf.div(a, b), b: 1 } : { a, b }),
  };
  for (const kernel of UNARY.split(' ')) nodes[kernel] = ([x]) => run(kernel, { x });
  for (const kernel of BINARY.split(' ')) nodes[kernel] = ([a, b]) => run(kernel, { a, b });
  return nodes;
}
