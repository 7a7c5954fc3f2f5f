// The backend's kernels as short functions.
import { engine, type DataType, type Tensor } from '@tensorflow/tfjs-core';
import { kernel } from '../kernel';
import { listOf, sameNumbers } from './values';

export { kernel };

export function upload(numbers: number[], shape: number[], dtype: DataType): Tensor {
  const Elements = dtype === 'float32' ? Float32Array : dtype === 'int32' ? Int32Array : Uint8Array;
  return engine().makeTensor(new Elements(numbers), shape, dtype);
}

/** A number takes the dtype of the other operand. */
export type Operand = Tensor | number;

function tensorLike(operand: Operand, other: Operand): Tensor {
  return typeof operand === 'number' ? upload([operand], [], (other as Tensor).dtype ?? 'float32') : operand;
}

export const unary =
  (name: string) =>
  (x: Tensor): Tensor =>
    kernel(name, { x });

export const binary =
  (name: string) =>
  (a: Operand, b: Operand): Tensor =>
    kernel(name, { a: tensorLike(a, b), b: tensorLike(b, a) });

export const abs = unary('Abs');
export const add = binary('Add');
export const divide = binary('RealDiv');
export const equal = binary('Equal');
export const exp = unary('Exp');
export const greater = binary('Greater');
export const less = binary('Less');
export const lessEqual = binary('LessEqual');
export const log = unary('Log');
export const logicalAnd = binary('LogicalAnd');
export const maximum = binary('Maximum');
export const minimum = binary('Minimum');
export const multiply = binary('Multiply');
export const negate = unary('Neg');
export const power = binary('Pow');
export const round = unary('Round');
export const sigmoid = unary('Sigmoid');
export const sqrt = unary('Sqrt');
export const square = unary('Square');
export const subtract = binary('Sub');
export const tanh = unary('Tanh');

export const scaled = (x: Tensor, factor: number): Tensor => (factor === 1 ? x : multiply(x, factor));
export const addIfAny = (x: Tensor, term: Tensor | undefined): Tensor => (term ? add(x, term) : x);
export const cast = (x: Tensor, dtype: DataType): Tensor => (x.dtype === dtype ? x : kernel('Cast', { x }, { dtype }));
export const fill = (shape: number[], value: number, dtype: DataType): Tensor =>
  kernel('Fill', {}, { shape, value, dtype });
export const clamp = (x: Tensor, clipValueMin: number, clipValueMax: number): Tensor =>
  kernel('ClipByValue', { x }, { clipValueMin, clipValueMax });

export const reshape = (x: Tensor, shape: number[]): Tensor =>
  sameNumbers(x.shape, shape) ? x : kernel('Reshape', { x }, { shape });
export const transpose = (x: Tensor, perm: number[]): Tensor => kernel('Transpose', { x }, { perm });
export const reverse = (x: Tensor, axis: number): Tensor => kernel('Reverse', { x }, { dims: [axis] });
export const concat = (parts: Tensor[], axis: number): Tensor =>
  parts.length === 1 ? parts[0] : kernel('Concat', parts, { axis });
export const stack = (parts: Tensor[], axis: number): Tensor => kernel('Pack', parts, { axis });
export const unstack = (value: Tensor, axis: number): Tensor[] =>
  value.shape.at(axis) === 0 ? [] : [kernel<Tensor[]>('Unpack', { value }, { axis })].flat();
export const split = (x: Tensor, numOrSizeSplits: number | number[], axis: number): Tensor[] =>
  [kernel<Tensor[]>('SplitV', { x }, { numOrSizeSplits, axis })].flat();
export const gather = (x: Tensor, indices: Tensor, axis: number, batchDims = 0): Tensor =>
  kernel('GatherV2', { x, indices }, { axis, batchDims });

export const slice = (x: Tensor, begin: number[], size: number[]): Tensor =>
  sameNumbers(x.shape, size) ? x : kernel('Slice', { x }, { begin, size });

export function sliceAlong(x: Tensor, axis: number, begin: number, length: number): Tensor {
  const begins = x.shape.map((_, i) => (i === axis ? begin : 0));
  return slice(
    x,
    begins,
    x.shape.map((whole, i) => (i === axis ? length : whole)),
  );
}

export const pad = (x: Tensor, paddings: number[][], constantValue = 0): Tensor =>
  paddings.flat().some((amount) => amount !== 0) ? kernel('PadV2', { x }, { paddings, constantValue }) : x;

export const padAlong = (x: Tensor, axis: number, before: number, after: number, value = 0): Tensor =>
  pad(
    x,
    x.shape.map((_, i) => (i === axis ? [before, after] : [0, 0])),
    value,
  );

/** The shape of this rank that has `length` on one axis, and 1 on the others. */
export const along = (axis: number, rank: number, length = -1): number[] =>
  listOf(rank, (i) => (i === axis ? length : 1));

/** The shape with ones before it, up to this rank. */
export const widened = (shape: number[], rank: number): number[] => [...listOf(rank - shape.length, () => 1), ...shape];

export function broadcastTo(x: Tensor, shape: number[]): Tensor {
  const from = widened(x.shape, shape.length);
  const reps = from.map((length, axis) => (length === shape[axis] ? 1 : shape[axis]));
  return reps.every((count) => count === 1) ? reshape(x, from) : kernel('Tile', { x: reshape(x, from) }, { reps });
}

export function select(condition: Tensor, whereTrue: Operand, whereFalse: Operand): Tensor {
  const [t, e] = [tensorLike(whereTrue, whereFalse), tensorLike(whereFalse, whereTrue)];
  // The kernel would lay a vector of conditions along the first axis.
  const shape = condition.rank === 1 ? widened(condition.shape, Math.max(t.rank, e.rank)) : condition.shape;
  return kernel('Select', { condition: reshape(condition, shape), t, e });
}

/** 0, step, 2 step and so on, as int32 along one axis of a tensor of this rank. */
export function positions(length: number, axis = 0, rank = 1, step = 1): Tensor {
  const shape = along(axis, rank, length);
  if (length <= 1) return fill(shape, 0, 'int32');
  return reshape(kernel('Range', {}, { start: 0, stop: length * step, step, dtype: 'int32' }), shape);
}

export type Reduction = 'Max' | 'Mean' | 'Min' | 'Prod' | 'Sum';

export const reduce = (name: Reduction, x: Tensor, axis: number[], keepDims = false): Tensor =>
  axis.length === 0 ? x : kernel(name, { x }, { axis, reductionIndices: axis, keepDims });
