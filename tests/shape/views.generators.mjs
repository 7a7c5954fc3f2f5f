import { at, build, sizeOf } from '../support/plain.mjs';

const anyTensor = (draw, options) => draw.tensor(draw.shape(options), draw.pick('float32', 'int32', 'bool', 'string'));

export default {
  ExpandDims: {
    call(draw) {
      const input = anyTensor(draw);
      return { inputs: { input }, attrs: { dim: draw.int(-input.shape.length - 1, input.shape.length) } };
    },
  },
  Identity: { call: (draw) => ({ inputs: { x: anyTensor(draw) } }) },
  Reshape: {
    call(draw) {
      const x = anyTensor(draw);
      return { inputs: { x }, attrs: { shape: draw.pick([sizeOf(x.shape)], [1, -1], x.shape.toReversed()) } };
    },
  },
  Transpose: {
    call(draw) {
      const x = anyTensor(draw, { maxRank: 7 });
      return { inputs: { x }, attrs: { perm: draw.permutation(x.shape.length) } };
    },
    reference: ({ x }, { perm }) =>
      build(
        x.dtype,
        perm.map((axis) => x.shape[axis]),
        (...p) => at(x, ...p.map((_, axis) => p[perm.indexOf(axis)])),
      ),
  },
};
