// Gathers and scatters. A negative index counts from the end, and one outside the tensor is an error.
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  add,
  along,
  binary,
  broadcastTo,
  cast,
  concat,
  gather,
  kernel,
  less,
  positions,
  reshape,
  select,
  slice,
} from '../kernels';
import { stack, subtract, upload, type Operand } from '../kernels';
import { arranged, orderOf, permuted, plain, plainIfAny, tensorIn } from '../layout';
import { operator, type Operator, type Operators } from '../operator';
import {
  axisIn,
  ensure,
  isKnown,
  known,
  MAX_KNOWN,
  rankOf,
  replaced,
  sameNumbers,
  shapeOf,
  sizeOf,
  span,
  type Value,
} from '../values';

export const fromStart = (indices: Tensor, length: Operand): Tensor =>
  select(less(indices, 0), add(indices, length), indices);

function indicesIn(indices: Value, length: number): Value {
  if (!isKnown(indices)) return fromStart(plain(indices), length);
  const numbers = indices.numbers.map((index) => {
    ensure(index >= -length && index < length, `the index ${index} is outside an axis of length ${length}`);
    return index < 0 ? index + length : index;
  });
  return known(numbers, indices.shape);
}

export function gathered(x: Value, given: Value, givenAxis: number): Value {
  const shape = shapeOf(x);
  const axis = axisIn(givenAxis, shape.length);
  const indices = indicesIn(given, shape[axis]);
  if (isKnown(x) && isKnown(indices) && shape.length === 1 && indices.numbers.length <= MAX_KNOWN) {
    return known(
      indices.numbers.map((index) => x.numbers[index]),
      indices.shape,
      x.dtype,
    );
  }
  // The axes of the indices take the place of the one that they select from.
  const count = rankOf(indices);
  const order = orderOf(x).flatMap((own) =>
    own === axis ? span(axis, axis + count) : own > axis ? own + count - 1 : own,
  );
  return permuted(gather(tensorIn(x), plain(indices), orderOf(x).indexOf(axis)), order);
}

/** `tuples` has an index for each of the first axes of `shape` along its last axis. */
function tuplesIn(tuples: Tensor, shape: number[]): Tensor {
  const depth = tuples.shape[tuples.rank - 1];
  ensure(depth <= shape.length, () => `indices of shape [${tuples.shape}] do not fit the shape [${shape}]`);
  return fromStart(tuples, upload(shape.slice(0, depth), [depth], 'int32'));
}

const REDUCTIONS = ['none', 'add', 'mul', 'max', 'min'] as const;

function scattered(x: Tensor, tuples: Tensor, values: Tensor, reduction: string): Tensor {
  const [count, depth] = [sizeOf(tuples.shape.slice(0, -1)), tuples.shape[tuples.rank - 1]];
  const indices = reshape(tuplesIn(tuples, x.shape), [count, depth]);
  const updates = reshape(values, [count, ...x.shape.slice(depth)]);
  if (reduction === 'none') return kernel('TensorScatterUpdate', { tensor: x, indices, updates });
  const numeric = (t: Tensor): Tensor => (t.dtype === 'bool' ? cast(t, 'int32') : t);
  return cast(
    kernel('TensorScatterReduce', { tensor: numeric(x), indices, updates: numeric(updates) }, { reduction }),
    x.dtype,
  );
}

/** Each update goes to its own position on all axes but one, where `indices` tells the place. */
function scatteredAlong(x: Tensor, indices: Tensor, updates: Tensor, axis: number, reduction = 'none'): Tensor {
  const { shape, rank } = indices;
  ensure(
    rank === x.rank && sameNumbers(shape, updates.shape),
    () => `the shapes [${x.shape}], [${shape}] and [${updates.shape}] do not fit`,
  );
  const coordinates = shape.map((length, i) => (i === axis ? indices : broadcastTo(positions(length, i, rank), shape)));
  return scattered(x, stack(coordinates, rank), updates, reduction);
}

const scatterElements = (since: number): Operator =>
  operator({
    since,
    inputs: 3,
    attributes: { axis: 0, reduction: REDUCTIONS },
    run: ([x, indices, updates], { axis, reduction }) =>
      scatteredAlong(plain(x), plain(indices), plain(updates), axisIn(axis, rankOf(x)), reduction),
  });

/** Reverses the first `lengths[b]` steps of each sequence of x, which is [batch, time, ...]. */
export function reverseSequences(x: Tensor, lengths: Tensor): Tensor {
  const steps = positions(x.shape[1]!, 1, 2);
  const ends = reshape(lengths, [x.shape[0], 1]);
  return gather(x, select(less(steps, ends), subtract(subtract(ends, 1), steps), steps), 1, 1);
}

export const INDEXING: Operators = {
  Gather: operator({
    inputs: 2,
    attributes: { axis: 0 },
    folds: (inputs) => inputs.every(isKnown),
    run: ([x, indices], { axis }) => gathered(x, indices, axis),
  }),
  GatherElements: operator({
    since: 11,
    inputs: 2,
    attributes: { axis: 0 },
    run([x, indices], attributes) {
      const rank = rankOf(x);
      ensure(
        rankOf(indices) === rank,
        () => `indices of shape [${shapeOf(indices)}] do not fit the shape [${shapeOf(x)}]`,
      );
      const axis = axisIn(attributes.axis, rank);
      const order = [...span(0, rank).filter((other) => other !== axis), axis];
      const [rows, places] = [arranged(x, order), arranged(indices, order)];
      const length = rows.shape[rank - 1];
      const used = slice(rows, [0], replaced(places.shape, rank - 1, length));
      return permuted(gather(used, fromStart(places, length), rank - 1, rank - 1), order);
    },
  }),
  GatherND: operator({
    since: 11,
    inputs: 2,
    attributes: { batch_dims: 0 },
    run([x, given], { batch_dims }) {
      const params = plain(x);
      ensure(batch_dims >= 0 && batch_dims < rankOf(given), `batch_dims=${batch_dims} does not fit the indices`);
      const tuples = tuplesIn(plain(given), params.shape.slice(batch_dims));
      const { rank, shape } = tuples;
      const batches = span(0, batch_dims).map((axis) =>
        broadcastTo(positions(shape[axis], axis, rank), replaced(shape, rank - 1, 1)),
      );
      return kernel('GatherNd', { params, indices: concat([...batches, tuples], rank - 1) });
    },
  }),
  ReverseSequence: operator({
    since: 10,
    inputs: 2,
    attributes: { batch_axis: [1, 0], time_axis: [0, 1] },
    refuses: (_, { batch_axis, time_axis }) => batch_axis === time_axis && 'one axis for batch and time',
    run([x, lengths], { batch_axis, time_axis }) {
      ensure(rankOf(x) >= 2, 'the input must have rank 2 or more');
      const order = [batch_axis, time_axis, ...span(2, rankOf(x))];
      return permuted(reverseSequences(arranged(x, order), plain(lengths)), order);
    },
  }),
  Scatter: scatterElements(9),
  ScatterElements: scatterElements(11),
  ScatterND: operator({
    since: 11,
    inputs: 3,
    attributes: { reduction: REDUCTIONS },
    run: ([x, indices, updates], { reduction }) => scattered(plain(x), plain(indices), plain(updates), reduction),
  }),
  TensorScatter: operator({
    since: 24,
    inputs: [2, 3],
    attributes: { axis: -2, mode: ['linear', 'circular'] },
    run(inputs, attributes) {
      const [cache, update, starts] = inputs.map(plainIfAny) as Tensor[];
      const axis = axisIn(attributes.axis, cache.rank);
      const shape = update.shape.slice(0, axis + 1);
      let places = positions(shape[axis], axis, axis + 1);
      if (starts) places = add(places, reshape(starts, along(0, axis + 1)));
      if (attributes.mode === 'circular') places = binary('Mod')(places, cache.shape[axis]);
      const coordinates = shape.map((length, i) =>
        broadcastTo(i === axis ? places : positions(length, i, axis + 1), shape),
      );
      return scattered(cache, stack(coordinates, axis + 1), update, 'none');
    },
  }),
};
