// What flows between the nodes of an ONNX graph.
import type { DataType, Tensor } from '@tensorflow/tfjs-core';

/**
 * A tensor whose axes lie in another order than the file's, as a convolution's channels lie last. `order[i]` is the
 * file's axis at position i. Operators work in that order where they can, so most transposes never run.
 */
export interface Permuted {
  tensor: Tensor;
  order: number[];
}

/** A few whole numbers or bools that follow from shapes and constants. Computing on them takes no op. */
export interface Known {
  numbers: number[];
  shape: number[];
  dtype: 'int32' | 'bool';
}

export interface Sequence {
  items: Tensor[];
}

/** An optional that is empty is a sequence with this mark. */
export interface Nothing extends Sequence {
  isNothing: true;
}

export type Value = Tensor | Permuted | Known | Sequence | Nothing;

/** Enough for the paddings of any tensor. */
export const MAX_KNOWN = 32;

export const isTensor = (value: Value): value is Tensor => 'dataId' in value;
export const isPermuted = (value: Value): value is Permuted => 'order' in value;
export const isKnown = (value: Value): value is Known => 'numbers' in value;
export const isSequence = (value: Value): value is Sequence => 'items' in value;

export const sizeOf = (shape: number[]): number => shape.reduce((size, length) => size * length, 1);
export const sameNumbers = (a: number[], b: number[]): boolean =>
  a.length === b.length && a.every((n, i) => n === b[i]);
export const saturate = (n: number): number => Math.max(-(2 ** 31), Math.min(n, 2 ** 31 - 1)) | 0;

/** A heap that is full gives an Error, but JavaScript's own ends the process. */
const MAX_LIST = 2 ** 24;

export function listOf<T>(length: number, item: (index: number) => T): T[] {
  if (length > MAX_LIST) throw new Error(`a length of ${length} is above the limit of ${MAX_LIST}`);
  const list: T[] = [];
  for (let i = 0; i < length; i++) list.push(item(i));
  return list;
}

/** The whole numbers from `first` to before `end`. */
export const span = (first: number, end: number): number[] => listOf(end - first, (i) => first + i);

export const replaced = (list: number[], index: number, by: number): number[] =>
  list.map((n, i) => (i === index ? by : n));

export const known = (numbers: number[], shape = [numbers.length], dtype: Known['dtype'] = 'int32'): Known => ({
  numbers,
  shape,
  dtype,
});

export function ensure(condition: unknown, message: string | (() => string)): asserts condition {
  if (!condition) throw new Error(typeof message === 'string' ? message : message());
}

/** In the file's order. */
export function shapeOf(value: Value): number[] {
  if (isPermuted(value)) return value.order.map((_, axis) => value.tensor.shape[value.order.indexOf(axis)]);
  ensure(!isSequence(value), 'expected a tensor, but got a sequence or an empty optional');
  return value.shape;
}

export const rankOf = (value: Value): number => (isPermuted(value) ? value.order : shapeOf(value)).length;
export const dtypeIn = (value: Value): DataType => (isPermuted(value) ? value.tensor : (value as Tensor)).dtype;

/** The shape of a value that must have this rank. */
export function shapeOfRank(value: Value, rank: number, name: string): number[] {
  const shape = shapeOf(value);
  ensure(shape.length === rank, () => `${name} must have rank ${rank}, but has shape [${shape}]`);
  return shape;
}

/** A negative axis counts from the end. */
export function axisIn(axis: number, rank: number): number {
  ensure(axis >= -rank && axis < rank, () => `the axis ${axis} is outside a tensor of rank ${rank}`);
  return axis < 0 ? axis + rank : axis;
}

export function broadcastShapes(a: number[], b: number[]): number[] {
  if (a.length < b.length) return broadcastShapes(b, a);
  return a.map((length, axis) => {
    const other = b[axis - a.length + b.length] ?? 1;
    ensure(length === other || length === 1 || other === 1, () => `the shapes [${a}] and [${b}] do not broadcast`);
    return length === 1 ? other : length;
  });
}
