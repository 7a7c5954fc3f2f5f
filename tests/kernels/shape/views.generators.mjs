import { sizeOf } from '../../support/plain.mjs';
import { anyAxis, anyTensor, fromStart, remap } from './reference.mjs';

export default {
  ExpandDims: {
    call(draw) {
      const input = anyTensor(draw);
      return { inputs: { input }, attrs: { dim: anyAxis(draw, input.shape.length + 1) } };
    },
    reference: ({ input }, { dim }) => ({
      ...input,
      shape: input.shape.toSpliced(fromStart(dim, input.shape.length + 1), 0, 1),
    }),
  },
  Identity: { call: (draw) => ({ inputs: { x: anyTensor(draw) } }), reference: ({ x }) => x },
  Reshape: {
    call(draw) {
      const x = anyTensor(draw);
      return { inputs: { x }, attrs: { shape: draw.pick([sizeOf(x.shape)], [1, -1], x.shape.toReversed()) } };
    },
    reference: ({ x }, { shape }) => ({ ...x, shape: shape.map((length) => (length < 0 ? sizeOf(x.shape) : length)) }),
  },
  Transpose: {
    call(draw) {
      const x = anyTensor(draw, { maxRank: draw.pick(3, 7) });
      return { inputs: { x }, attrs: { perm: draw.permutation(x.shape.length) } };
    },
    reference: ({ x }, { perm }) =>
      remap(
        x,
        perm.map((axis) => x.shape[axis]),
        (p) => p.map((_, axis) => p[perm.indexOf(axis)]),
      ),
  },
};
