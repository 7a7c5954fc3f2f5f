import { broadcastShape, mapTensors, upcast } from './references.mjs';

const NUMERIC = ['float32', 'int32', 'bool', 'complex64'];
const add = (a, b) => Math.fround(a + b);

export default {
  AddN: {
    call(draw) {
      const [shape, dtype] = [draw.shape({ maxRank: 2, maxSize: draw.pick(300, 5000) }), draw.pick(...NUMERIC)];
      return {
        inputs: draw.list(draw.int(1, 4), () =>
          draw.tensor(shape, draw.chance(0.9) ? dtype : 'int32', { special: true }),
        ),
      };
    },
    reference(inputs) {
      const dtype = upcast(...inputs, { dtype: 'int32' });
      const plus = { complex64: (a, b) => [add(a[0], b[0]), add(a[1], b[1])], float32: add, int32: (a, b) => a + b }[
        dtype
      ];
      return mapTensors(inputs, dtype, (...terms) => terms.reduce(plus));
    },
  },
  Complex: {
    call(draw) {
      const shape = draw.shape({ maxRank: 2 });
      const part = () => draw.tensor(shape, draw.pick('float32', 'int32'), { special: true });
      return { inputs: { real: part(), imag: part() } };
    },
    reference: ({ real, imag }) => mapTensors([real, imag], 'float32', (re, im) => [re, im], 'complex64'),
  },
  FusedBatchNorm: {
    call(draw) {
      const shape = draw.shape({ maxSize: draw.pick(300, 5000) });
      const part = (range) =>
        draw.tensor(draw.chance(0.7) ? shape.slice(-1) : draw.broadcastable(shape), 'float32', range);
      const inputs = {
        x: draw.tensor(shape, draw.pick('float32', 'float32', 'int32')),
        mean: part(),
        variance: part({ min: 0.5 }),
      };
      if (draw.chance(0.7)) inputs.scale = part();
      if (draw.chance(0.7)) inputs.offset = part();
      return { inputs, attrs: { varianceEpsilon: draw.pick(undefined, 0, 0.25) } };
    },
    reference({ x, mean, variance, scale, offset }, { varianceEpsilon = 0.001 }) {
      const scalar = (value) => ({ dtype: 'float32', shape: [], values: [value] });
      const normalize = (v, m, s2, g, b) => ((v - m) * g) / Math.sqrt(s2 + varianceEpsilon) + b;
      return mapTensors([x, mean, variance, scale ?? scalar(1), offset ?? scalar(0)], 'float32', normalize);
    },
    tolerance: 2e-6,
  },
  Select: {
    call(draw) {
      const [shape, dtype] = [draw.shape({ maxSize: draw.pick(300, 5000) }), draw.pick(...NUMERIC, 'string')];
      const conditionShape = draw.pick(
        shape,
        shape,
        shape.slice(0, 1),
        [],
        shape.map((n) => draw.pick(n, 1)),
      );
      const t = draw.tensor(shape, dtype, { special: true });
      const e = draw.tensor(draw.broadcastable(shape), dtype !== 'string' && draw.chance(0.2) ? 'int32' : dtype);
      return { inputs: { condition: draw.tensor(conditionShape, 'bool'), t, e } };
    },
    reference({ condition, t, e }) {
      const byRow = broadcastShape(t.shape, e.shape).map((_, axis) => condition.shape[axis] ?? 1);
      const chosen = (flag, a, b) => ([flag].flat()[0] ? a : b);
      return mapTensors([{ ...condition, shape: byRow }, t, e], upcast(t, e), chosen);
    },
  },
};
