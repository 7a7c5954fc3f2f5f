// The nodes that place elements by index. They compute the indices with ops, so they read no data.
import { run } from '../run';
import { int, isOurs, numberOf, numbersOf, tf, zeros, type Executor, type Family, type Tensor } from './node';

const count = (length: number): Tensor => (length ? tf.range(0, length, 1, 'int32') : tf.zeros([0], 'int32'));

/** Runs ops whose own check of their indices is what finds a bad input. */
function blaming(cause: string, ops: () => Tensor): Tensor {
  try {
    return ops();
  } catch (error) {
    throw new Error(`${cause} (${(error as Error).message})`);
  }
}

const invertPermutation: Executor = ([x]) => {
  if (x.rank !== 1) throw new Error(`x must be a vector, but has shape [${x.shape}]`);
  if (x.size === 0) return tf.clone(x);
  const places = count(x.size);
  return blaming(`x must hold each number from 0 to ${x.size - 1} once`, () => {
    const placesFromOne = tf.scatterND(tf.reshape(x, [-1, 1]), tf.add(places, int(1)), x.shape);
    // A number that x lacks leaves an index of -1, which the gather refuses.
    return tf.gather(places, tf.sub(placesFromOne, int(1)));
  });
};

/** The rows and columns of matrices whose longest diagonal from `low` to `high` has this length. -1 asks to infer one. */
function matrixShape(length: number, low: number, high: number, givenRows: number, givenColumns: number): number[] {
  const least = [length - Math.min(high, 0), length + Math.max(low, 0)];
  const isSquare = givenRows === -1 && givenColumns === -1;
  const shape = [givenRows, givenColumns].map((n, i) => (isSquare ? Math.max(...least) : n === -1 ? least[i] : n));
  if (Math.min(shape[0] - least[0], shape[1] - least[1]) !== 0) {
    throw new Error(`the longest of the diagonals ${low} to ${high} of a matrix [${shape}] is not ${length} long`);
  }
  return shape;
}

/** `align` tells at which end the shorter diagonals lie in their rows: first those above the main one, then those below. */
function matrixDiag([diagonals, k, numRows, numColumns, padding]: Tensor[], align: string): Tensor {
  const [low, high = low] = numbersOf(k);
  if (k.size > 2 || !(low <= high))
    throw new Error(`k must be one number or an ascending pair, but is [${numbersOf(k)}]`);
  const batchRank = diagonals.rank - (low === high ? 1 : 2);
  if (batchRank < 0 || (low < high && diagonals.shape[batchRank] !== high - low + 1)) {
    throw new Error(`a tensor of shape [${diagonals.shape}] does not hold the diagonals ${low} to ${high}`);
  }
  const length = diagonals.shape[diagonals.rank - 1];
  const [rows, columns] = matrixShape(
    length,
    low,
    high,
    numberOf(numRows, 'num_rows'),
    numberOf(numColumns, 'num_cols'),
  );
  const batch = diagonals.shape.slice(0, batchRank);
  const [matrices, stored] = [tf.util.sizeFromShape(batch), (high - low + 1) * length];
  if (matrices * rows * columns === 0) return zeros([...batch, rows, columns], diagonals.dtype);

  // Where each diagonal starts among the stored elements. Those outside the band start at the padding, which is last.
  const [above, below] = align.split('_');
  const starts = Array.from({ length: rows + columns - 1 }, (_, i) => {
    const diagonal = i - (rows - 1);
    if (diagonal < low || diagonal > high) return stored;
    const ownLength = Math.min(rows + Math.min(diagonal, 0), columns - Math.max(diagonal, 0));
    return (high - diagonal) * length + ((diagonal > 0 ? above : below) === 'right' ? length - ownLength : 0);
  });
  const [row, column] = [tf.reshape(count(rows), [rows, 1]), count(columns)];
  const start = tf.gather(tf.tensor1d(starts, 'int32'), tf.add(tf.sub(column, row), int(rows - 1)));
  const indices = tf.minimum(tf.add(start, tf.minimum(row, column)), int(stored));
  const paddings = tf.tile(tf.reshape(padding, [1, 1]), [matrices, 1]);
  const elements = tf.concat([tf.reshape(diagonals, [matrices, stored]), paddings], 1);
  return tf.reshape(tf.gather(elements, tf.reshape(indices, [-1]), 1), [...batch, rows, columns]);
}

const oneHot: Executor = ([indices, depthInput, on, off], { axis: given = -1 }) => {
  const [depth, axis] = [numberOf(depthInput, 'depth'), given === -1 ? indices.rank : given];
  if (axis < 0 || axis > indices.rank) throw new Error(`axis is ${given}, but the indices have rank ${indices.rank}`);
  if (depth < 0) throw new Error(`depth must not be negative, but is ${depth}`);
  if (on.size !== 1 || off.size !== 1) throw new Error('on_value and off_value must be scalars');
  const [before, after] = [indices.shape.slice(0, axis), indices.shape.slice(axis)];
  if (depth * indices.size === 0) return zeros([...before, depth, ...after], on.dtype);
  const classes = tf.reshape(count(depth), [depth, ...after.map(() => 1)]);
  const condition = tf.equal(tf.reshape(indices, [...before, 1, ...after]), classes);
  // Our kernel broadcasts, where tf.where would first tile both values.
  return isOurs() ? run('Select', { condition, t: on, e: off }) : tf.where(condition, on, off);
};

const reverseSequence: Executor = ([x, lengths], { batch_dim: batchAxis = 0, seq_dim: sequenceAxis = NaN }) => {
  if (batchAxis === sequenceAxis || !(batchAxis in x.shape && sequenceAxis in x.shape)) {
    throw new Error(`batch_dim ${batchAxis} and seq_dim ${sequenceAxis} must be two axes of the shape [${x.shape}]`);
  }
  const [batch, longest] = [x.shape[batchAxis], x.shape[sequenceAxis]];
  tf.util.assertShapesMatch(lengths.shape, [batch], 'seq_lengths must have one number for each sequence:');
  if (x.size === 0) return tf.clone(x);
  const [steps, ends] = [count(longest), tf.reshape(lengths, [batch, 1])];
  // A negative length counts as reversed, so that it too gives an index that the gather refuses.
  const isReversed = tf.logicalOr(tf.less(steps, ends), tf.less(ends, int(0)));
  const indices = tf.where(isReversed, tf.sub(tf.sub(ends, int(1)), steps), steps);
  const others = [...x.shape.keys()].filter((axis) => axis !== batchAxis && axis !== sequenceAxis);
  const order = [batchAxis, sequenceAxis, ...others];
  const sequences = tf.transpose(x, order);
  const reversed = blaming(`seq_lengths must be from 0 to ${longest}`, () => tf.gather(sequences, indices, 1, 1));
  return tf.transpose(reversed, tf.backend_util.getUndoAxesPermutation(order));
};

export const indexNodes = (): Family => ({
  InvertPermutation: invertPermutation,
  MatrixDiag: ([x]) => matrixDiag([x, int(0), int(-1), int(-1), zeros([], x.dtype)], 'left_left'),
  MatrixDiagV2: (inputs) => matrixDiag(inputs, 'left_left'),
  MatrixDiagV3: { attrs: ['align'], execute: (inputs, { align = 'right_left' }) => matrixDiag(inputs, align) },
  OneHot: { attrs: ['axis'], execute: oneHot },
  ReverseSequence: { attrs: ['batch_dim', 'seq_dim'], execute: reverseSequence },
});
