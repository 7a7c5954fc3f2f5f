// Keeps a product's sparse weights sparse, where that is faster.
import { BITS, decodeTensor, type StoredType } from '../../weights';
import { decodedBy } from '../constants';
import type { FileNode, FileTensor } from '../file';
import type { Run, Site } from '../operator';
import { sparsePositions } from '../sparse';
import { kernel } from '../tensors';
import { sizesOf, type Packing } from './packed_products';

const PACKED = decodedBy((weights) => {
  const positions = sparsePositions(weights.sparsity!, weights.shape);
  const values = decodeTensor(weights.contents, weights.type as StoredType, positions.shape);
  return kernel('PackSparseMatrix', { positions, values }, sizesOf(weights));
});

/**
 * The costs are in multiply-adds of a dense product, fitted to timings on x86. To fetch a weight costs as much as 4 rows
 * if it is dense, and 20 if it is sparse. A sparse product also transposes its inputs and its results.
 */
function isSparseFaster(rows: number, depth: number, columns: number, count: number): boolean {
  return 1.7 * (rows + 20) * count + 5 * rows * (depth + columns) < (rows + 4) * depth * columns;
}

/** Quantised weights never suit: their zero need not be 0, and they are smaller as dense bytes. */
function suits({ inputs, outputs }: FileNode, weights: FileTensor): boolean {
  const areFloats = [weights, ...inputs, ...outputs].every((tensor) => !tensor || /^float/.test(tensor.type));
  if (!areFloats || !weights.sparsity || !inputs[0]) return false;
  const { columns, depth } = sizesOf(weights);
  const rows = (outputs[0]?.shape ?? []).reduce((product, length) => product * length, 1) / columns;
  return isSparseFaster(rows, depth, columns, (8 * weights.contents.length) / BITS[weights.type as StoredType]);
}

function multiplier(weights: FileTensor, { activation }: Site): Run {
  const attrs = { ...sizesOf(weights), activation };
  return ([a, b, bias]) => kernel('PackedSparseMatMul', bias ? { a, b, bias } : { a, b }, attrs);
}

export const SPARSE: Packing = { suits, form: PACKED, multiplier };
