// The elementwise nodes.
import { run } from '../run';
import { perChannel, tf, withChannelsLast, type Executor, type Family } from './node';

const UNARY = 'Digamma Erfc Inv Invert Lgamma Softsign';
const BINARY =
  'BitwiseOr BitwiseXor Igamma Igammac LeftShift MulNoNan RightShift TruncateDiv TruncateMod Xdivy Xlog1py Xlogy';

const batchNorm: Executor = ([x, scale, offset, mean, variance], attrs) =>
  withChannelsLast(x, attrs, (x) => tf.batchNorm(x, mean, variance, offset, scale, attrs.epsilon));

export function elementwiseNodes(): Family {
  const nodes: Family = {
    BiasAdd: ([x, bias], attrs) => tf.add(x, perChannel(bias, x.rank, attrs)),
    // tf.floorDiv gives int32, where TensorFlow keeps the dtype.
    FloorDiv: ([a, b]) => (a.dtype === 'float32' ? tf.floor(tf.div(a, b)) : tf.floorDiv(a, b)),
    FusedBatchNorm: batchNorm,
    FusedBatchNormV2: batchNorm,
    FusedBatchNormV3: batchNorm,
    Rint: ([x]) => tf.round(x),
  };
  for (const kernel of UNARY.split(' ')) nodes[kernel] = ([x]) => run(kernel, { x });
  for (const kernel of BINARY.split(' ')) nodes[kernel] = ([a, b]) => run(kernel, { a, b });
  return nodes;
}
