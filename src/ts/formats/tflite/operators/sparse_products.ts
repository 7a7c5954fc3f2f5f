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

/** The rows of the sparse product's shortest tile. Fewer cost as much. */
const LEAST_ROWS = 28;

/** The costs are in multiply-adds of a dense product, and fitted to timings on x86. */
function isSparseFaster(rows: number, depth: number, columns: number, count: number): boolean {
  // To fetch a weight costs as much as some more rows would.
  const dense = (rows + 2) * depth * columns;
  const sparse = 1.7 * (Math.max(rows, LEAST_ROWS) + 8) * count;
  const transpositions = 5 * rows * (depth + columns);
  return sparse + transpositions < dense;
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
