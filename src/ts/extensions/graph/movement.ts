// The nodes that move or scatter elements. They are made of tfjs's own ops, so they run on any backend.
import { numbersOf, tf, withChannelsLast, type Executor, type Family, type Tensor } from './node';

const roll: Executor = ([input, shift, axis]) => {
  const [shifts, axes] = [shift, axis].map(numbersOf);
  if (shifts.length !== axes.length) throw new Error(`shift has ${shifts.length} numbers, but axis has ${axes.length}`);
  // A clone, since the converter disposes of inputs and results apart.
  return axes.reduce((x, given, i) => {
    const [axis] = tf.util.parseAxisParam(given, x.shape);
    const length = x.shape[axis];
    const wrapped = ((shifts[i] % length) + length) % length;
    return wrapped && x.size ? tf.concat(tf.split(x, [length - wrapped, wrapped], axis).reverse(), axis) : x;
  }, tf.clone(input));
};

const spaceToDepth: Executor = ([input], attrs) =>
  withChannelsLast(input, attrs, (x: Tensor) => {
    const { block_size: block = 0 } = attrs;
    const [batch, height, width, channels] = x.shape;
    if (x.rank !== 4 || height % block !== 0 || width % block !== 0) {
      throw new Error(`images of shape [${input.shape}] do not divide into blocks of ${block}`);
    }
    const [rows, columns] = [height / block, width / block];
    const blocks = tf.transpose(tf.reshape(x, [batch * rows, block, columns, block * channels]), [0, 2, 1, 3]);
    return tf.reshape(blocks, [batch, rows, columns, block * block * channels]);
  });

export const MOVEMENT_NODES: Family = {
  Roll: roll,
  SpaceToDepth: spaceToDepth,
  TensorScatterAdd: ([tensor, indices, updates]) => tf.add(tensor, tf.scatterND(indices, updates, tensor.shape)),
  UnsortedSegmentSum([x, ids, count]) {
    tf.util.assertShapesMatch(x.shape.slice(0, ids.rank), ids.shape, "data's shape must start with that of the ids:");
    const slices = tf.reshape(x, [ids.size, ...x.shape.slice(ids.rank)]);
    return tf.cast(
      tf.unsortedSegmentSum(slices, tf.reshape<tf.Rank.R1>(ids, [ids.size]), numbersOf(count)[0]),
      x.dtype,
    );
  },
};
