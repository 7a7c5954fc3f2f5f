// The operators that cut a tensor, or give it a border.
import type { Tensor } from '@tensorflow/tfjs-core';
import { gather, kernel, pad, slice, upload } from '../kernels';
import { inPlace, numbersOf, parted } from '../layout';
import { LIST, NUMBER, operator, type Operators } from '../operator';
import {
  axisIn,
  ensure,
  isKnown,
  known,
  listOf,
  rankOf,
  shapeOf,
  sizeOf,
  span,
  type Known,
  type Value,
} from '../values';

/** Evenly spaced positions on an axis. */
interface Run {
  first: number;
  count: number;
  step: number;
}

function runOf(length: number, start: number, end: number, step: number): Run {
  ensure(step !== 0, 'a step is 0');
  const limited = (n: number, least: number, most: number): number =>
    Math.min(Math.max(n < 0 ? n + length : n, least), most);
  const first = limited(start, 0, step > 0 ? length : length - 1);
  const last = step > 0 ? limited(end, 0, length) : limited(end, -1, length - 1);
  const count = Math.max(0, Math.ceil((last - first) / step));
  return count > 1 ? { first, count, step } : { first: count && first, count, step: 1 };
}

function sliceKnown({ numbers, shape, dtype }: Known, runs: Run[]): Known {
  let places = [0];
  runs.forEach(({ first, count, step }, axis) => {
    places = places.flatMap((place) => listOf(count, (i) => place * shape[axis] + first + i * step));
  });
  return known(
    places.map((place) => numbers[place]),
    runs.map(({ count }) => count),
    dtype,
  );
}

function sliceTensor(x: Tensor, runs: Run[]): Tensor {
  const begin = runs.map(({ first }) => first);
  if (runs.every(({ step }) => step === 1))
    return slice(
      x,
      begin,
      runs.map(({ count }) => count),
    );
  // A negative end would count from the other end.
  const end = runs.map(({ first, count, step }) => first + count * step).map((n) => (n < 0 ? -Infinity : n));
  return kernel('StridedSlice', { x }, { begin, end, strides: runs.map(({ step }) => step) });
}

/** The axes that an optional input or attribute names, or else the first `count`. */
export const axesIn = (axes: number[] | undefined, rank: number, count = rank): number[] =>
  (axes ?? span(0, count)).map((axis) => axisIn(axis, rank));

type PadMode = 'constant' | 'edge' | 'reflect' | 'wrap';

/** The position within an axis that one outside it repeats. */
function sourceOf(mode: PadMode, position: number, length: number): number {
  if (mode === 'edge' || length === 1) return Math.max(0, Math.min(position, length - 1));
  const period = mode === 'wrap' ? length : 2 * length - 2;
  const phase = ((position % period) + period) % period;
  return phase < length ? phase : period - phase;
}

/** A negative amount crops. */
function padTensor(whole: Tensor, amounts: number[][], mode: PadMode, value: number): Tensor {
  const crops = amounts.map((sides) => sides.map((amount) => Math.max(-amount, 0)));
  const size = crops.map(([before, after], axis) => whole.shape[axis] - before - after);
  ensure(
    size.every((length) => length >= 0),
    'the pads crop more than there is',
  );
  const x = slice(
    whole,
    crops.map(([before]) => before),
    size,
  );
  const paddings = amounts.map((sides) => sides.map((amount) => Math.max(amount, 0)));
  if (mode === 'constant') return pad(x, paddings, value);
  if (mode === 'reflect' && paddings.every((sides, axis) => Math.max(...sides) < size[axis])) {
    return kernel('MirrorPad', { x }, { paddings, mode });
  }
  return paddings.reduce((padded, [before, after], axis) => {
    if (before + after === 0) return padded;
    ensure(size[axis] > 0, 'cannot repeat the elements of an empty axis');
    const sources = listOf(before + size[axis] + after, (i) => sourceOf(mode, i - before, size[axis]));
    return gather(padded, upload(sources, [sources.length], 'int32'), axis);
  }, x);
}

/** `amountsOf` gets the index of an axis among `axes`. */
function padded(x: Value, axes: number[], amountsOf: (index: number) => number[], mode: PadMode, value = 0): Value {
  const amounts = (axis: number): number[] => (axes.includes(axis) ? amountsOf(axes.indexOf(axis)) : [0, 0]);
  return inPlace(x, (tensor, order) => padTensor(tensor, order.map(amounts), mode, value));
}

/** Parts of this size, but for a shorter last one. */
export const chunkSizes = (length: number, size: number, count = Math.ceil(length / size)): number[] =>
  listOf(count, (i) => Math.max(0, Math.min(size, length - i * size)));

export const SLICES: Operators = {
  CenterCropPad: operator({
    since: 18,
    inputs: 2,
    attributes: { axes: LIST },
    run([x, wanted], attributes) {
      const [shape, lengths] = [shapeOf(x), numbersOf(wanted)];
      const axes = axesIn(attributes.axes, shape.length);
      ensure(lengths.length === axes.length, () => `the shape [${lengths}] does not fit the axes [${axes}]`);
      const amountsOf = (i: number): number[] => {
        const growth = lengths[i] - shape[axes[i]];
        return [Math.trunc(growth / 2), growth - Math.trunc(growth / 2)];
      };
      return padded(x, axes, amountsOf, 'constant');
    },
  }),
  Pad: operator({
    inputs: [2, 4],
    attributes: { mode: ['constant', 'edge', 'reflect', 'wrap'] },
    formerAttributes: { pads: 1, value: 2 },
    run([x, pads, value, given], { mode }) {
      const axes = axesIn(given && numbersOf(given), rankOf(x));
      const amounts = numbersOf(pads);
      ensure(amounts.length === 2 * axes.length, () => `the pads [${amounts}] do not fit ${axes.length} axes`);
      return padded(x, axes, (i) => [amounts[i], amounts[i + axes.length]], mode, value && numbersOf(value)[0]);
    },
  }),
  Slice: {
    inputs: [3, 5],
    formerAttributes: { starts: 1, ends: 2, axes: 3 },
    folds: true,
    run([x, ...limits]) {
      const [starts, ends, given, steps] = limits.map((limit) => limit && numbersOf(limit));
      const shape = shapeOf(x);
      const axes = axesIn(given, shape.length, starts.length);
      ensure(
        [starts, ends, steps ?? axes].every(({ length }) => length === axes.length),
        'starts, ends, axes and steps differ in length',
      );
      const runs = shape.map((count) => ({ first: 0, count, step: 1 }));
      axes.forEach((axis, i) => (runs[axis] = runOf(shape[axis], starts[i], ends[i], steps?.[i] ?? 1)));
      if (isKnown(x) && sizeOf(shape) > 0) return sliceKnown(x, runs);
      return inPlace(x, (tensor, order) =>
        sliceTensor(
          tensor,
          order.map((axis) => runs[axis]),
        ),
      );
    },
  },
  Split: operator({
    inputs: [1, 2],
    outputs: Infinity,
    attributes: { axis: 0, num_outputs: NUMBER },
    formerAttributes: { split: 1 },
    folds: true,
    run([x, given], attributes, { outputs }) {
      const axis = axisIn(attributes.axis, rankOf(x));
      const length = shapeOf(x)[axis];
      const count = attributes.num_outputs ?? outputs.length;
      ensure(count >= outputs.length && count <= outputs.length + length, `num_outputs=${count} does not fit the node`);
      const isGiven = given && sizeOf(shapeOf(given)) > 0;
      const sizes = isGiven ? numbersOf(given) : chunkSizes(length, Math.ceil(length / count), count);
      ensure(sizes.length >= outputs.length, () => `the sizes [${sizes}] are too few for ${outputs.length} outputs`);
      return parted(x, sizes, axis);
    },
  }),
};
