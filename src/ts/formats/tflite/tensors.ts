// Small steps on tensors that several operators take.
import { range, scalar, type Tensor } from '@tensorflow/tfjs-core';
import { kernel } from '../kernel';

export { kernel };

export const reshape = (x: Tensor, shape: number[]): Tensor => kernel('Reshape', { x }, { shape });
export const transpose = (x: Tensor, perm: number[]): Tensor => kernel('Transpose', { x }, { perm });
export const gather = (x: Tensor, indices: Tensor, axis = 0, batchDims = 0): Tensor =>
  kernel('GatherV2', { x, indices }, { axis, batchDims });

export const numbersOf = (x: Tensor): number[] => Array.from(x.dataSync());
export const numberOf = (x: Tensor): number => x.dataSync()[0];

/** An op would take a plain number as float32. */
export const integer = (value: number): Tensor => scalar(value, 'int32');
export const countTo = (length: number): Tensor => range(0, length, 1, 'int32');

/** An axis counted from the front. */
export function axisOf(axis: number, rank: number): number {
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  throw new Error(`there is no axis ${axis} at rank ${rank}`);
}

export const withLeadingAxes = (x: Tensor, rank: number): Tensor =>
  x.rank >= rank ? x : reshape(x, [...Array<number>(rank - x.rank).fill(1), ...x.shape]);

/** The distance between neighbours along each axis. */
export const stridesOf = (shape: number[]): number[] =>
  shape.map((_, axis) => shape.slice(axis + 1).reduce((product, length) => product * length, 1));

/** Replaces each position of a flat list by `length` positions that lie `stride` apart. */
export const spreadPositions = (parents: Tensor, length: number, stride: number): Tensor =>
  length === 1 ? parents : kernel('ChildPositions', { parents }, { length, stride });

/** `condition` broadcasts from its last axis, while the kernel would lay a vector along the first. */
export const select = (condition: Tensor, t: Tensor, e: Tensor): Tensor =>
  kernel('Select', { condition: withLeadingAxes(condition, Math.max(t.rank, e.rank)), t, e });

/** Crops the end of each axis, or pads it with zeros. */
export function fitTo(x: Tensor, shape: number[]): Tensor {
  const size = shape.map((length, axis) => Math.min(length, x.shape[axis]));
  const cropped = kernel('Slice', { x }, { begin: size.map(() => 0), size });
  const paddings = shape.map((length, axis) => [0, length - size[axis]]);
  return paddings.some(([, after]) => after > 0) ? kernel('PadV2', { x: cropped }, { paddings }) : cropped;
}
