// Works on values in the order in which their axes lie, and moves elements only where it must.
import { tidy, type Tensor } from '@tensorflow/tfjs-core';
import { concat, reshape, split, transpose, upload } from './kernels';
import { ensure, isKnown, isPermuted, rankOf, sameNumbers, shapeOf, sizeOf, span } from './values';
import type { Permuted, Value } from './values';

const ascends = (list: number[]): boolean => list.every((n, i) => i === 0 || n > list[i - 1]);

export const channelsLast = (rank: number): number[] => (rank < 2 ? span(0, rank) : [0, ...span(2, rank), 1]);
export const orderOf = (value: Value): number[] => (isPermuted(value) ? value.order : span(0, rankOf(value)));
export const permuted = (tensor: Tensor, order: number[]): Value => (ascends(order) ? tensor : { tensor, order });

/** The tensor that holds a value, in whichever order it lies. */
export function tensorIn(value: Value): Tensor {
  if (isPermuted(value)) return value.tensor;
  const shape = shapeOf(value);
  return isKnown(value) ? upload(value.numbers, shape, value.dtype) : (value as Tensor);
}

/** A tensor with the value's axes in `order`. If that has more axes, the value gets leading ones, as in a broadcast. */
export function arranged(value: Value, order: number[]): Tensor {
  const tensor = tensorIn(value);
  const own = orderOf(value);
  if (sameNumbers(own, order)) return tensor;
  const extra = order.length - own.length;
  const sources = order.map((axis) => own.indexOf(axis - extra));
  const perm = sources.filter((source) => source >= 0);
  const moves = !ascends(perm.filter((source) => tensor.shape[source] !== 1));
  return reshape(
    moves ? transpose(tensor, perm) : tensor,
    sources.map((source) => tensor.shape[source] ?? 1),
  );
}

/** A tensor with the axes in the file's order. */
export const plain = (value: Value): Tensor =>
  isPermuted(value) ? arranged(value, span(0, value.order.length)) : tensorIn(value);

export const plainIfAny = (value: Value | undefined): Tensor | undefined => value && plain(value);

/** Where the value depends on data, reading it ends a compiled stretch. */
export function numbersOf(value: Value): number[] {
  if (isKnown(value)) return value.numbers;
  if (!isPermuted(value)) return Array.from(tensorIn(value).dataSync());
  return tidy(() => Array.from(plain(value).dataSync()));
}

export function numberOf(value: Value): number {
  const numbers = numbersOf(value);
  ensure(numbers.length === 1, () => `expected one number, but got a tensor of shape [${shapeOf(value)}]`);
  return numbers[0];
}

/** It runs no op. */
export const transposed = (value: Value, perm: number[]): Value =>
  permuted(
    tensorIn(value),
    orderOf(value).map((axis) => perm.indexOf(axis)),
  );

/** The order of the largest value, so that the others move. Among equals channels-last wins, and then the file's order. */
function commonOrder(values: Value[]): number[] {
  const rank = values.reduce((most, value) => Math.max(most, rankOf(value)), 0);
  let [best, bestWeight] = [span(0, rank), 0];
  for (const value of values) {
    if (rankOf(value) < rank) continue;
    const order = orderOf(value);
    const weight = sizeOf(shapeOf(value)) + (!isPermuted(value) ? 0.25 : order[rank - 1] === 1 ? 0.5 : 0);
    if (weight > bestWeight) [best, bestWeight] = [order, weight];
  }
  return best;
}

/** Applies a function of tensors that broadcast. A value may be absent. */
export function elementwise(values: Value[], apply: (...tensors: Tensor[]) => Tensor): Value {
  if (!values.some((value) => value && isPermuted(value)))
    return apply(...values.map((value) => value && plain(value)));
  const order = commonOrder(values.filter(Boolean));
  const operand = (value: Value): Tensor => (sizeOf(shapeOf(value)) === 1 ? tensorIn(value) : arranged(value, order));
  return permuted(apply(...values.map((value) => value && operand(value))), order);
}

/** Applies a function that keeps the rank. It gets the tensor as it lies, and the file's axis at each position. */
export function inPlace(value: Value, apply: (tensor: Tensor, order: number[]) => Tensor): Value {
  const order = orderOf(value);
  return permuted(apply(tensorIn(value), order), order);
}

/** The value with one axis last, and the others as they lie. */
export function withAxisLast(value: Value, axis: number): Permuted {
  const order = [...orderOf(value).filter((other) => other !== axis), axis];
  return { tensor: arranged(value, order), order };
}

export function joined(values: Value[], axis: number): Value {
  const order = commonOrder(values);
  const parts = values.map((value) => {
    ensure(rankOf(value) === order.length, () => `the shapes [${values.map(shapeOf).join('], [')}] differ in rank`);
    return arranged(value, order);
  });
  return permuted(concat(parts, order.indexOf(axis)), order);
}

export function parted(value: Value, sizes: number[], axis: number): Value[] {
  const order = orderOf(value);
  return split(tensorIn(value), sizes, order.indexOf(axis)).map((part) => permuted(part, order));
}

/** Axes of a shape that a reshape turns into axes of another. Those of length 1 are left out. */
interface AxisGroup {
  from: number[];
  to: number[];
}

function groupAxes(from: number[], to: number[]): AxisGroup[] {
  const groups: AxisGroup[] = [];
  for (let i = 0, j = 0, fromSize = 1, toSize = 1; i < from.length || j < to.length;) {
    if (from[i] === 1) i++;
    else if (to[j] === 1) j++;
    else {
      if (fromSize === toSize) groups.push({ from: [], to: [] });
      const group = groups[groups.length - 1];
      if (fromSize <= toSize) {
        group.from.push(i);
        fromSize *= from[i++];
      } else {
        group.to.push(j);
        toSize *= to[j++];
      }
    }
  }
  return groups;
}

/** Elements move only where axes that are merged do not lie together. `shape` has no -1. */
export function reshaped(value: Value, shape: number[]): Value {
  const from = shapeOf(value);
  const size = sizeOf(from);
  ensure(
    size === sizeOf(shape) && shape.every((length) => length >= 0),
    () => `cannot reshape [${from}] to [${shape}]`,
  );
  if (isKnown(value)) return { ...value, shape };
  if (!isPermuted(value) || size === 0) return reshape(tensorIn(value), shape);

  const innermost = (group: AxisGroup): number => Math.max(...group.from.map((axis) => value.order.indexOf(axis)));
  const groups = groupAxes(from, shape).sort((a, b) => innermost(a) - innermost(b));
  const unitsOf = (lengths: number[]): number[] => span(0, lengths.length).filter((axis) => lengths[axis] === 1);
  const fromAxes = groups.flatMap((group) => group.from);
  const liesSo = ascends(fromAxes.map((axis) => value.order.indexOf(axis)));
  const tensor = liesSo ? value.tensor : arranged(value, [...unitsOf(from), ...fromAxes]);

  const toAxes = groups.flatMap((group) => group.to);
  const fits = (order: number[]): boolean =>
    sameNumbers(
      order.filter((axis) => shape[axis] !== 1),
      toAxes,
    );
  const order = [span(0, shape.length), channelsLast(shape.length)].find(fits) ?? [...unitsOf(shape), ...toAxes];
  return permuted(
    reshape(
      tensor,
      order.map((axis) => shape[axis]),
    ),
    order,
  );
}
