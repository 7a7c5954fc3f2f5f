// Pools. The kernels take windows without gaps on up to three axes. Any other is gathered, one axis at a time.
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  abs,
  divide,
  fill,
  gather,
  kernel,
  pad,
  padAlong,
  positions,
  power,
  reduce,
  reshape,
  transpose,
  type Reduction,
} from '../kernels';
import { elementwise, numbersOf, plain } from '../layout';
import { FLAG, LIST, operator, required, wants, type Operator, type Operators } from '../operator';
import { ensure, rankOf, shapeOf, sizeOf, span, type Value } from '../values';
import { folding, reduced } from './reductions';
import {
  lengthsForKernel,
  kernelPadding,
  kernelSteps,
  onImages,
  placeWindows,
  sweepsOf,
  tapPositions,
  WINDOW_ATTRIBUTES,
  type Placed,
} from './windows';

export const POOL_ATTRIBUTES = { ...WINDOW_ATTRIBUTES, kernel_shape: required(LIST), ceil_mode: FLAG };

const lowestOf = ({ dtype }: Tensor): number => (dtype === 'float32' ? -Infinity : -(2 ** 31));
const suitsKernel = (sweeps: Placed[]): boolean =>
  sweeps.length <= 3 && sweeps.every(({ taps, extent }) => taps === extent);

/** Replaces an axis by two: the places of the window, and its taps. */
const windowsAlong = (x: Tensor, axis: number, sweep: Placed, outside: number): Tensor =>
  gather(padAlong(x, axis, sweep.before, sweep.after + sweep.overhang, outside), tapPositions(sweep), axis);

/** The spatial axes of `images` are those before its channels. */
function foldWindows(images: Tensor, sweeps: Placed[], name: Reduction): Tensor {
  const first = images.rank - 1 - sweeps.length;
  const outside = name === 'Max' ? lowestOf(images) : 0;
  return sweeps.reduce(
    (x, sweep, i) => reduce(name, windowsAlong(x, first + i, sweep, outside), [first + i + 1]),
    images,
  );
}

/** Padding takes no part. */
function pool(images: Tensor, sweeps: Placed[], name: 'AvgPool' | 'MaxPool'): Tensor {
  if (suitsKernel(sweeps)) {
    const filterSize = lengthsForKernel(sweeps, 'taps');
    const amounts = kernelPadding(sweeps.map(({ before, after, overhang }) => [before, after + overhang]));
    return kernel(
      sweeps.length === 3 ? `${name}3D` : name,
      { x: images },
      { filterSize, strides: kernelSteps(sweeps).strides, pad: amounts },
    );
  }
  if (name === 'MaxPool') return foldWindows(images, sweeps, 'Max');
  const ones = fill([...images.shape.slice(1, -1), 1], 1, 'float32');
  return divide(foldWindows(images, sweeps, 'Sum'), foldWindows(ones, sweeps, 'Sum'));
}

/** Where each maximum lies in the flattened x, whose spatial axes may count in reverse. */
function placesOfMaxima(x: Tensor, sweeps: Placed[], columnMajor: boolean): Tensor {
  const { rank, shape } = x;
  const spatial = span(2, rank);
  const order = columnMajor ? [0, 1, ...[...spatial].reverse()] : span(0, rank);
  const places = transpose(
    reshape(
      positions(x.size),
      order.map((axis) => shape[axis]),
    ),
    order,
  );
  const windowsOf = (t: Tensor, outside: number): Tensor => {
    const windows = sweeps.reduce((sofar, sweep, i) => windowsAlong(sofar, 2 + 2 * i, sweep, outside), t);
    const tapsLast = transpose(windows, [
      0,
      1,
      ...spatial.map((axis) => 2 * axis - 2),
      ...spatial.map((axis) => 2 * axis - 1),
    ]);
    return reshape(tapsLast, [...tapsLast.shape.slice(0, rank), sizeOf(tapsLast.shape.slice(rank))]);
  };
  return gather(windowsOf(places, -1), kernel('ArgMax', { x: windowsOf(x, lowestOf(x)) }, { axis: rank }), rank, rank);
}

const lpNorm = (x: Value, p: number, sum: (powers: Value) => Value): Value =>
  elementwise([sum(elementwise([x], (t) => power(abs(t), p)))], (total) => power(total, 1 / p));

const overImage = (x: Value, name: Reduction): Value => reduced(x, span(2, rankOf(x)), true, folding(name));
const globalPool = (name: Reduction): Operator => ({ run: ([x]) => overImage(x, name) });

export const POOLS: Operators = {
  AveragePool: operator({
    attributes: { ...POOL_ATTRIBUTES, count_include_pad: FLAG },
    run([x], attributes) {
      const sweeps = placeWindows(shapeOf(x).slice(2), attributes.kernel_shape, attributes);
      return onImages(x, (images) => {
        if (!attributes.count_include_pad) return pool(images, sweeps, 'AvgPool');
        const padded = pad(images, kernelPadding(sweeps.map(({ before, after }) => [before, after])));
        return pool(
          padded,
          sweeps.map((sweep) => ({ ...sweep, before: 0, after: 0 })),
          'AvgPool',
        );
      });
    },
  }),
  GlobalAveragePool: globalPool('Mean'),
  GlobalLpPool: operator({
    attributes: { p: 2 },
    run: ([x], { p }) => lpNorm(x, p, (powers) => overImage(powers, 'Sum')),
  }),
  GlobalMaxPool: globalPool('Max'),
  LpPool: operator({
    attributes: { ...POOL_ATTRIBUTES, p: 2 },
    run([x], attributes) {
      const sweeps = placeWindows(shapeOf(x).slice(2), attributes.kernel_shape, attributes);
      return lpNorm(x, attributes.p, (powers) => onImages(powers, (images) => foldWindows(images, sweeps, 'Sum')));
    },
  }),
  MaxPool: operator({
    outputs: 2,
    attributes: { ...POOL_ATTRIBUTES, storage_order: FLAG },
    types: ({ inputs }) => [inputs[0]!.type, 'int64'],
    run([x], attributes, node) {
      const sweeps = placeWindows(shapeOf(x).slice(2), attributes.kernel_shape, attributes);
      const maxima = onImages(x, (images) => pool(images, sweeps, 'MaxPool'));
      return wants(node, 1) ? [maxima, placesOfMaxima(plain(x), sweeps, attributes.storage_order === 1)] : maxima;
    },
  }),
  MaxUnpool: operator({
    since: 9,
    inputs: [2, 3],
    attributes: { kernel_shape: required(LIST), pads: LIST, strides: LIST },
    run([x, places, wanted], attributes) {
      const [batch, channels, ...lengths] = shapeOf(x);
      const sweeps = sweepsOf(attributes.kernel_shape, lengths.length, attributes);
      const shape = [
        batch,
        channels,
        ...sweeps.map(({ stride, extent, before, after }, i) => (lengths[i] - 1) * stride + extent - before - after),
      ];
      const [values, count] = [plain(x), sizeOf(shapeOf(x))];
      const inputs = {
        tensor: fill([sizeOf(shape)], 0, values.dtype),
        indices: reshape(plain(places), [count, 1]),
        updates: reshape(values, [count]),
      };
      const whole = wanted ? numbersOf(wanted) : shape;
      ensure(whole.length === shape.length, () => `output_shape [${whole}] does not fit the shape [${shape}]`);
      return pad(
        reshape(kernel('TensorScatterUpdate', inputs), shape),
        shape.map((length, axis) => [0, whole[axis] - length]),
      );
    },
  }),
};
