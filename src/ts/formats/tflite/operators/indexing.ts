// The operators that take or give indices.
import {
  add,
  cast,
  equal,
  expandDims,
  floorDiv,
  less,
  maximum,
  minimum,
  mod,
  mul,
  scalar,
  sub,
  sum,
  tensor1d,
  zeros,
  type Tensor,
} from '@tensorflow/tfjs-core';
import { define, type Operator, type Operators } from '../operator';
import { int, moot } from '../options';
import {
  axisOf,
  countTo,
  fitTo,
  gather,
  integer,
  kernel,
  numberOf,
  numbersOf,
  reshape,
  select,
  spreadPositions,
  stridesOf,
  transpose,
} from '../tensors';
import { GATHER_OPTIONS, storedGather, storedLookup } from './compact_weights';

const integers = (values: number[]): Tensor => tensor1d(values, 'int32');
const diagonalMask = (rows: number, columns: number): Tensor => equal(expandDims(countTo(rows), 1), countTo(columns));

const FLOAT_MAX = (2 - 2 ** -23) * 2 ** 127;

/** A segment without rows holds the value that the fold starts from. */
const segmentFold = (reduction: string, firstFloat: number, firstInteger: number): Operator => ({
  inputs: 3,
  run([updates, ids, count]) {
    const [segments, ...row] = [numberOf(count), ...updates.shape.slice(ids.rank)];
    const { dtype } = updates;
    // A negative id drops its row, which goes to one more segment.
    const indices = expandDims(select(less(ids, integer(0)), integer(segments), ids), -1);
    const tensor = kernel(
      'Fill',
      {},
      { shape: [segments + 1, ...row], value: dtype === 'int32' ? firstInteger : firstFloat, dtype },
    );
    return fitTo(kernel('TensorScatterReduce', { tensor, indices, updates }, { reduction }), [segments, ...row]);
  },
});

/** The start is never read into JavaScript, so that a cache which is updated at a moving position stays in one program. */
function updateSlice(x: Tensor, update: Tensor, start: Tensor): Tensor {
  const room = x.shape.map((length, axis) => length - update.shape[axis]);
  if (update.rank !== x.rank || start.size !== x.rank || room.some((length) => length < 0)) {
    throw new Error(`an update of shape [${update.shape}] at ${start.size} indices does not fit into [${x.shape}]`);
  }
  // The update covers the last axes whole, so those move as rows.
  let outerRank = x.rank;
  while (outerRank > 0 && room[outerRank - 1] === 0) outerRank--;
  if (outerRank === 0) return update;
  if (update.size === 0) return x;
  const rowLength = stridesOf(x.shape)[outerRank - 1];
  const strides = stridesOf(x.shape).map((stride) => Math.floor(stride / rowLength));
  let rows = reshape(sum(mul(minimum(maximum(start, integer(0)), integers(room)), integers(strides))), [1]);
  for (let axis = 0; axis < outerRank; axis++) rows = spreadPositions(rows, update.shape[axis], strides[axis]);
  const [tensor, updates] = [x, update].map((whole) => reshape(whole, [-1, rowLength]));
  return reshape(kernel('TensorScatterUpdate', { tensor, updates, indices: rows }), x.shape);
}

function reverseSequence(x: Tensor, lengths: Tensor, batchAxis: number, timeAxis: number): Tensor {
  const order = [batchAxis, timeAxis, ...[...x.shape.keys()].filter((axis) => axis !== batchAxis && axis !== timeAxis)];
  const [times, ends] = [countTo(x.shape[timeAxis]), expandDims(lengths, 1)];
  const sources = select(less(times, ends), sub(sub(ends, integer(1)), times), times);
  const back = order.map((_, axis) => order.indexOf(axis));
  return transpose(gather(transpose(x, order), sources, 1, 1), back);
}

/** The coordinates of the elements that are not zero. */
function where(x: Tensor): Tensor {
  const flags = reshape(cast(cast(x, 'bool'), 'int32'), [1, x.size]);
  const count = numberOf(sum(flags));
  if (count === 0 || x.rank === 0) return zeros([count, x.rank], 'int32');
  // Element n is where the running count first exceeds n.
  const inputs = { sortedSequence: kernel('Cumsum', { x: flags }, { axis: 1 }), values: expandDims(countTo(count)) };
  const positions = reshape(kernel('SearchSorted', inputs, { side: 'right' }), [count, 1]);
  return mod(floorDiv(positions, integers(stridesOf(x.shape))), integers(x.shape));
}

export const INDEXING: Operators = {
  DYNAMIC_UPDATE_SLICE: { inputs: 3, keepsRange: true, run: ([x, update, start]) => updateSlice(x, update, start) },
  EMBEDDING_LOOKUP: {
    inputs: 2,
    keepsRange: true,
    variants: [storedLookup],
    run: ([indices, table]) => gather(table, indices),
  },
  GATHER: define({
    inputs: 2,
    options: GATHER_OPTIONS,
    variants: [storedGather],
    weightsInput: 0,
    keepsRange: true,
    run: ([x, indices], { axis, batch_dims }) => gather(x, indices, axis, batch_dims),
  }),
  GATHER_ND: { inputs: 2, keepsRange: true, run: ([params, indices]) => kernel('GatherNd', { params, indices }) },
  MATRIX_DIAG: {
    inputs: 1,
    keepsRange: true,
    run([x]) {
      const length = x.shape[x.rank - 1];
      return select(diagonalMask(length, length), expandDims(x, -1), scalar(0, x.dtype));
    },
  },
  MATRIX_SET_DIAG: {
    inputs: 2,
    keepsRange: true,
    run([x, diagonal]) {
      const [rows, columns] = x.shape.slice(-2);
      return select(diagonalMask(rows, columns), expandDims(diagonal, rows <= columns ? -1 : -2), x);
    },
  },
  ONE_HOT: define({
    inputs: 4,
    options: { axis: int },
    run([indices, depth, on, off], options) {
      const axis = axisOf(options.axis, indices.rank + 1);
      const classes = reshape(countTo(numberOf(depth)), [numberOf(depth), ...indices.shape.slice(axis).fill(1)]);
      return select(equal(expandDims(indices, axis), classes), reshape(on, []), reshape(off, []));
    },
  }),
  REVERSE_SEQUENCE: define({
    inputs: 2,
    options: { seq_dim: int, batch_dim: int },
    keepsRange: true,
    run: ([x, lengths], { seq_dim, batch_dim }) => reverseSequence(x, lengths, batch_dim, seq_dim),
  }),
  SCATTER_ND: {
    inputs: 3,
    run([indices, updates, shape]) {
      // A vector is one index, where the kernel would take it as a list of them.
      const inputs = { indices: expandDims(indices), updates: expandDims(updates) };
      return kernel('ScatterNd', inputs, { shape: numbersOf(shape) });
    },
  },
  SEGMENT_SUM: {
    inputs: 2,
    run([x, segmentIds]) {
      const numSegments = segmentIds.size && numberOf(add(kernel('Max', { x: segmentIds }), integer(1)));
      return kernel('UnsortedSegmentSum', { x, segmentIds }, { numSegments });
    },
  },
  SPARSE_TO_DENSE: {
    inputs: 4,
    // The interpreter does not check the order of the indices either. One that is out of range is an error.
    options: { validate_indices: moot },
    run: ([sparseIndices, shape, sparseValues, defaultValue]) =>
      kernel('SparseToDense', { sparseIndices, sparseValues, defaultValue }, { outputShape: numbersOf(shape) }),
  },
  UNIQUE: {
    inputs: 1,
    outputs: 2,
    options: { idx_out_type: moot },
    run: ([x]) => kernel<Tensor[]>('Unique', { x }, { axis: 0 }),
  },
  UNSORTED_SEGMENT_MAX: segmentFold('max', -FLOAT_MAX, -(2 ** 31)),
  UNSORTED_SEGMENT_MIN: segmentFold('min', FLOAT_MAX, 2 ** 31 - 1),
  UNSORTED_SEGMENT_PROD: segmentFold('mul', 1, 1),
  UNSORTED_SEGMENT_SUM: {
    inputs: 3,
    run: ([x, segmentIds, count]) => kernel('UnsortedSegmentSum', { x, segmentIds }, { numSegments: numberOf(count) }),
  },
  WHERE: { inputs: 1, run: ([x]) => where(x) },
};
