import { forEachPosition, indexOf, sizeOf } from '../../support/plain.mjs';

/** Folds in float64, or with wrapping int32. `how(dtype)` gives the result's dtype, the identity and the fold. */
function reduction({ dtypes = ['float32', 'int32', 'bool'], axisAttr = 'axis', values, how, tolerance }) {
  return {
    call(draw) {
      const shape = draw.chance(0.1) ? draw.shape({ rank: 16, maxSize: 500 }) : draw.shape();
      const dtype = draw.pick(...dtypes);
      const x = draw.tensor(shape, dtype, values(dtype, draw));
      if (dtype === 'bool' && draw.chance()) x.values.fill(draw.int(0, 1), 1);
      const axes = shape.map((_, i) => (draw.chance() ? i : i - shape.length)).filter(() => draw.chance());
      return { inputs: { x }, attrs: { [axisAttr]: draw.chance(0.1) ? null : axes, keepDims: draw.chance() } };
    },
    reference: function reference({ x }, { [axisAttr]: axes, keepDims }) {
      if (x.dtype === 'complex64') {
        const part = (parity) => ({ ...x, dtype: 'float32', values: x.values.filter((_, i) => i % 2 === parity) });
        const [real, imag] = [0, 1].map((parity) => reference({ x: part(parity) }, { [axisAttr]: axes, keepDims }));
        return { ...real, dtype: x.dtype, values: real.values.flatMap((value, i) => [value, imag.values[i]]) };
      }
      const folded = (axis) => !axes || axes.includes(axis) || axes.includes(axis - x.shape.length);
      const kept = x.shape.map((length, axis) => (folded(axis) ? 1 : length));
      const [dtype, identity, fold, finish = (value) => value] = how(x.dtype);
      const folds = new Array(sizeOf(kept)).fill(identity);
      forEachPosition(x.shape, (position, index) => {
        const to = indexOf(kept, position);
        folds[to] = fold(folds[to], x.values[index]);
      });
      const shape = keepDims ? kept : kept.filter((_, axis) => !folded(axis));
      return { dtype, shape, values: folds.map((value) => finish(value, x.values.length / folds.length)) };
    },
    tolerance,
  };
}

const NUMERIC = ['float32', 'int32', 'bool', 'complex64'];
const specialIntegers = (dtype) => ({ special: dtype === 'int32' });
const sometimesSpecial = (_, draw) => ({ special: draw.chance(0.3) });
const add = (a, b) => a + b;
const extreme = (fold, identities) =>
  // The tolerance lets either zero win a tie.
  ({ values: sometimesSpecial, how: (dtype) => [dtype, identities[dtype], fold], tolerance: 1e-50 });
const maximum = extreme(Math.max, { float32: -Infinity, int32: -(2 ** 31), bool: 0 });
const minimum = extreme(Math.min, { float32: Infinity, int32: 2 ** 31 - 1, bool: 1 });

export default {
  All: reduction({ ...minimum, dtypes: ['bool'] }),
  Any: reduction({ ...maximum, dtypes: ['bool'] }),
  Max: reduction({ ...maximum, axisAttr: 'reductionIndices' }),
  Mean: reduction({
    dtypes: NUMERIC,
    values: () => ({}),
    how: () => ['float32', 0, add, (sum, count) => sum / count],
    tolerance: 1e-6,
  }),
  Min: reduction(minimum),
  Prod: reduction({
    values: (dtype) => (dtype === 'float32' ? { min: 0.9, max: 1.1 } : { min: 1, max: 3, special: true }),
    how: (dtype) => (dtype === 'float32' ? [dtype, 1, (a, b) => a * b] : ['int32', 1, Math.imul]),
    tolerance: 1e-4,
  }),
  Sum: reduction({
    dtypes: NUMERIC,
    values: specialIntegers,
    how: (dtype) => (dtype === 'float32' ? [dtype, 0, add] : ['int32', 0, (a, b) => (a + b) | 0]),
    tolerance: 1e-4,
  }),
};
