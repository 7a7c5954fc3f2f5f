// The variants of CONV_2D and FULLY_CONNECTED that keep sparse weights sparse, where that is faster.
import type { Tensor } from '@tensorflow/tfjs-core';
import { BITS, decodeTensor, type StoredType } from '../../weights';
import type { Form } from '../constants';
import type { FileNode, FileTensor } from '../file';
import type { Run, Site, Variant } from '../operator';
import { sparsePositions } from '../sparse';
import { kernel, reshape } from '../tensors';

/** The file's weights are [columns, depth], or [columns, 1, 1, depth]. */
const sizesOf = ({ shape }: FileTensor): { columns: number; depth: number } => ({
  columns: shape[0],
  depth: shape[shape.length - 1],
});

const PACKED: Form = Object.assign((packed: Tensor) => packed, {
  decode(weights: FileTensor): Tensor {
    const positions = sparsePositions(weights.sparsity!, weights.shape);
    const values = decodeTensor(weights.contents, weights.type as StoredType, positions.shape);
    return kernel('PackSparseMatrix', { positions, values }, sizesOf(weights));
  },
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

export const sparseConvolution: Variant = (node, filter) => {
  const [, height, width, depth] = filter.shape;
  const isPointwise = filter.shape.length === 4 && height === 1 && width === 1 && node.inputs[0]?.shape[3] === depth;
  if (!isPointwise || !suits(node, filter)) return undefined;
  return {
    operands: [0, [PACKED, 1], 2],
    prepare(site) {
      const multiply = multiplier(filter, site);
      const strides = [1, site.options.stride_h as number, site.options.stride_w as number, 1];
      if (strides.some((stride) => stride < 1)) throw new Error(`the strides ${strides.slice(1, 3).join(' and ')}`);
      if (strides.every((stride) => stride === 1)) return multiply;
      return ([x, ...rest]) =>
        multiply([kernel('StridedSlice', { x }, { begin: [0, 0, 0, 0], end: x.shape, strides }), ...rest]);
    },
  };
};

export const sparseFullyConnected: Variant = (node, weights) => {
  if (weights.shape.length !== 2 || !suits(node, weights)) return undefined;
  return {
    operands: [0, [PACKED, 1], 2],
    prepare(site) {
      const multiply = multiplier(weights, site);
      const { depth } = sizesOf(weights);
      return ([x, ...rest]) => multiply([site.options.keep_num_dims ? x : reshape(x, [-1, depth]), ...rest]);
    },
  };
};
