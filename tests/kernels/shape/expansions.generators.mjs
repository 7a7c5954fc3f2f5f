import { sizeOf } from '../../support/plain.mjs';
import { anyConstant, anyTensor, remap } from './reference.mjs';

const padded = (shape, paddings) => shape.map((length, axis) => paddings[axis][0] + length + paddings[axis][1]);

export default {
  Diag: {
    call: (draw) => ({ inputs: { x: anyTensor(draw, { maxRank: 3, maxSize: 20 }) } }),
    reference({ x }) {
      const size = sizeOf(x.shape);
      const matrix = remap({ ...x, shape: [size] }, [size, size], ([i, j]) => [i === j ? i : -1]);
      return { ...matrix, shape: [...x.shape, ...x.shape] };
    },
  },
  MirrorPad: {
    call(draw) {
      const x = anyTensor(draw, { maxRank: 4, maxSize: 600 });
      const mode = draw.pick('reflect', 'symmetric');
      const widest = (length) => Math.max(0, length - (mode === 'reflect'));
      const paddings = x.shape.map((length) => draw.list(2, () => draw.pick(0, draw.int(0, widest(length)))));
      return { inputs: { x }, attrs: { paddings, mode } };
    },
    reference({ x }, { paddings, mode }) {
      const repeat = Number(mode === 'symmetric');
      const fold = (i, length) => (i < 0 ? -i - repeat : i >= length ? 2 * (length - 1) - i + repeat : i);
      return remap(x, padded(x.shape, paddings), (p) => p.map((i, axis) => fold(i - paddings[axis][0], x.shape[axis])));
    },
  },
  PadV2: {
    call(draw) {
      const x = anyTensor(draw, { maxRank: 4, maxSize: 600 });
      const paddings = x.shape.map(() => draw.list(2, () => draw.pick(0, 0, 0, 1, 2, 5)));
      return { inputs: { x }, attrs: { paddings, constantValue: anyConstant(draw, x.dtype) } };
    },
    reference: ({ x }, { paddings, constantValue }) =>
      remap(x, padded(x.shape, paddings), (p) => p.map((i, axis) => i - paddings[axis][0]), constantValue),
  },
  Tile: {
    call(draw) {
      const x = anyTensor(draw, { maxRank: 4, maxSize: 200 });
      return { inputs: { x }, attrs: { reps: draw.shape({ rank: x.shape.length, maxSize: 20 }) } };
    },
    reference: ({ x }, { reps }) =>
      remap(
        x,
        x.shape.map((length, axis) => length * reps[axis]),
        (p) => p.map((i, axis) => i % x.shape[axis]),
      ),
  },
};
