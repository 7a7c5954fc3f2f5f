// Weights that stay as small in the heap as they are in a file. docs/quantization.md tells the kernels' inputs.
import type { Tensor } from '@tensorflow/tfjs-core';
import { kernel } from './kernel';
import { integerRange, type Quantization } from './quantization';
import { BITS, checkLength, uploadWords, type StoredType } from './weights';

/** A constant as a file holds it. */
export interface Stored {
  bytes: Uint8Array;
  type: StoredType;
  shape: number[];
}

const sizeOf = (shape: number[]): number => shape.reduce((size, length) => size * length, 1);

export const isByteType = (type: string | undefined): boolean => type === 'int8' || type === 'uint8';

/**
 * The `b` of ByteMatMul, from a matrix of [depth, columns], or with `transposed` from a filter of [columns, ...]. There
 * is one scale and one zero point, or one for each column.
 */
export function packBytes(weights: Stored, transposed: boolean, scales: Tensor, zeroPoints: Tensor): Tensor {
  const { bytes, type, shape } = weights;
  checkLength(bytes, type, shape);
  const columns = shape[transposed ? 0 : 1];
  const attrs = { depth: bytes.length / columns, columns, transposed, unsigned: type === 'uint8' };
  return kernel('PackBytes', { words: uploadWords(bytes), scales, zeroPoints }, attrs);
}

/** The numbers in the `range` of ByteMatMul, for rows that a file quantises so. */
export const byteRangeOf = ({ type, scale, zeroPoint }: Quantization): number[] => [
  scale,
  zeroPoint - integerRange(type)[0],
];

/** Whether each row of a table is whole words, and would grow if it were decoded. */
export function isCompactTable(type: string, [rows, ...row]: number[]): boolean {
  const bits = BITS[type as StoredType];
  return bits < 32 && rows * sizeOf(row) > 0 && (sizeOf(row) * bits) % 32 === 0;
}

/** Such a table with a row of words for each of its rows. */
export function uploadTable({ bytes, type, shape }: Stored): Tensor {
  checkLength(bytes, type, shape);
  return kernel('Reshape', { x: uploadWords(bytes) }, { shape: [shape[0], -1] });
}

/** Decodes what was gathered from that. `row` is the shape of a row in the file. */
export const decodeRows = (words: Tensor, type: StoredType, row: number[]): Tensor =>
  kernel('DecodeElements', { words }, { type, shape: [...words.shape.slice(0, -1), ...row] });
