// The variants of CONV_2D and FULLY_CONNECTED that are one product with a matrix which is packed at load.
import type { Form } from '../constants';
import type { FileNode, FileTensor } from '../file';
import type { Run, Site, Variant } from '../operator';
import { kernel, reshape } from '../tensors';

/** A way to hold the matrix. */
export interface Packing {
  suits(node: FileNode, weights: FileTensor): boolean;
  form: Form;
  /** Its run takes rows of the matrix's depth, the packed matrix and a bias. */
  multiplier(weights: FileTensor, site: Site): Run;
}

/** The file's weights are [columns, depth], or [columns, 1, 1, depth]. */
export const sizesOf = ({ shape }: FileTensor): { columns: number; depth: number } => ({
  columns: shape[0],
  depth: shape[shape.length - 1],
});

export const pointwiseConvolution =
  ({ suits, form, multiplier }: Packing): Variant =>
  (node, filter) => {
    const [, height, width, depth] = filter.shape;
    const isPointwise = filter.shape.length === 4 && height === 1 && width === 1 && node.inputs[0]?.shape[3] === depth;
    if (!isPointwise || !suits(node, filter)) return undefined;
    return {
      operands: [0, [form, 1], 2],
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

export const fullyConnected =
  ({ suits, form, multiplier }: Packing): Variant =>
  (node, weights) => {
    if (weights.shape.length !== 2 || !suits(node, weights)) return undefined;
    return {
      operands: [0, [form, 1], 2],
      prepare(site) {
        const multiply = multiplier(weights, site);
        const { depth } = sizesOf(weights);
        return ([x, ...rest]) => multiply([site.options.keep_num_dims ? x : reshape(x, [-1, depth]), ...rest]);
      },
    };
  };
