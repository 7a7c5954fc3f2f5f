// The nodes that move or scatter elements, or look at shapes. They are made of tfjs's own ops, so they run on any backend.
import { fits, numbersOf, tf, withChannelsLast, type Executor, type Family, type Tensor } from './node';

const roll: Executor = ([input, shift, axis]) => {
  const [shifts, axes] = [shift, axis].map(numbersOf);
  if (shifts.length !== axes.length) throw new Error(`shift has ${shifts.length} numbers, but axis has ${axes.length}`);
  // A clone, since the converter disposes of inputs and results apart.
  return axes.reduce((x, given, i) => {
    const [axis] = tf.util.parseAxisParam(given, x.shape);
    const length = x.shape[axis];
    const wrapped = ((shifts[i] % length) + length) % length;
    if (!wrapped || !x.size) return x;
    const [head, tail] = tf.split(x, [length - wrapped, wrapped], axis);
    return tf.concat([tail, head], axis);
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
  EnsureShape: {
    attrs: ['shape'],
    execute([x], { shape }) {
      if (!fits(x.shape, shape)) throw new Error(`the tensor has shape [${x.shape}], not [${shape}]`);
      return tf.clone(x);
    },
  },
  Roll: roll,
  ShapeN: { attrs: ['N'], execute: (inputs, { N }) => inputs.slice(0, N).map((x) => tf.tensor1d(x.shape, 'int32')) },
  SpaceToDepth: { attrs: ['block_size', 'data_format'], execute: spaceToDepth },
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
