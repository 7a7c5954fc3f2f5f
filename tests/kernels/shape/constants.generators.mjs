import { build } from '../../support/plain.mjs';
import { anyConstant, anyDtype, anyTensor, buildElements, constantOf } from './reference.mjs';

const filled = ({ dtype, shape }, value) => buildElements(dtype, shape, () => constantOf(dtype, value));

export default {
  BroadcastArgs: {
    call(draw) {
      const shape = draw.shape();
      const [s0, s1] = draw
        .list(2, () => draw.broadcastable(shape))
        .map((values) => ({ dtype: 'int32', shape: [values.length], values }));
      return { inputs: { s0, s1 } };
    },
  },
  Fill: {
    call(draw) {
      const dtype = anyDtype(draw);
      return { attrs: { shape: draw.shape(), dtype, value: anyConstant(draw, dtype) } };
    },
    reference: (_, attrs) => filled(attrs, attrs.value),
  },
  LinSpace: {
    call: (draw) => ({
      attrs: { start: draw.int(-99, 99) / 7, stop: draw.int(-99, 99) / 7, num: draw.length(4099, { empty: false }) },
    }),
    reference: (_, { start, stop, num }) =>
      build('float32', [num], (i) => start + ((stop - start) * i) / Math.max(1, num - 1)),
    tolerance: 2e-7,
  },
  OnesLike: {
    call: (draw) => ({ inputs: { x: draw.tensor(draw.shape(), draw.pick('float32', 'int32', 'bool', 'complex64')) } }),
    reference: ({ x }) => filled(x, 1),
  },
  Range: {
    call(draw) {
      const dtype = draw.pick('float32', 'int32');
      const start = draw.pick(0, -7, 2 ** 24 + 1, dtype === 'int32' ? 2 ** 30 : 0.375);
      const step = draw.pick(1, -1, 3, -4099, dtype === 'int32' ? 2 : 0.125);
      return { attrs: { start, stop: start + step * (draw.length(4099) - draw.pick(0, 0.5)), step, dtype } };
    },
    reference(_, { start, stop, step, dtype }) {
      const directed = step === 1 && stop < start ? -1 : step;
      const values = [];
      for (let value = start; directed > 0 ? value < stop : value > stop; value += directed) values.push(value);
      return { dtype, shape: [values.length], values };
    },
  },
  ZerosLike: { call: (draw) => ({ inputs: { x: anyTensor(draw) } }), reference: ({ x }) => filled(x, 0) },
};
