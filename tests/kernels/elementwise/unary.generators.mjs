import { APPROXIMATED } from '../../../scripts/accuracy/accuracy.mjs';
import { mapTensors, rowReference } from './references.mjs';

const REAL = ['float32', 'float32', 'int32', 'bool'];
const NUMERIC = [...REAL, 'complex64', 'complex64'];

const operand = (draw, dtypes = REAL) =>
  draw.tensor(draw.shape({ maxRank: 2, maxSize: draw.pick(300, 300, 5000) }), draw.pick(...dtypes), {
    special: true,
    min: -8,
    max: 8,
  });

/** `row` has a function for each dtype that the kernel computes in. */
const unary = (row, { dtypes, tolerance } = {}) => ({
  call: (draw) => ({ inputs: { x: operand(draw, dtypes) } }),
  reference: rowReference(row),
  tolerance,
});

const real = (f) => unary({ float32: f, int32: f });
const test = (f) => unary({ float32: f, result: 'bool' });

const ofComplex = (name, f, tolerance) => ({
  call: (draw) => ({ inputs: { [name]: operand(draw, NUMERIC) } }),
  reference: (inputs) => mapTensors([inputs[name]], 'complex64', (z) => f(...z), 'float32'),
  tolerance,
});
const ComplexAbs = ofComplex('x', Math.hypot, 2e-7);

const saturate = (x) => Math.max(-(2 ** 31), Math.min(Math.trunc(x), 2 ** 31 - 1));
const roundToEven = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

const { fround } = Math;
const complexSquare = ([a, b]) => [fround(a * a) - fround(b * b), 2 * fround(a * b)];
const complexExp = ([a, b]) => [Math.exp(a) * Math.cos(b), b === 0 ? 0 : Math.exp(a) * Math.sin(b)];

export default {
  ...Object.fromEntries(
    Object.entries(APPROXIMATED).map(([name, f]) => [name, unary({ float32: f }, { tolerance: 5e-7 })]),
  ),
  Abs: {
    ...ComplexAbs,
    reference: (inputs) => (inputs.x.dtype === 'complex64' ? ComplexAbs : real(Math.abs)).reference(inputs),
    tolerance: ({ inputs }) => (inputs.x.dtype === 'complex64' ? ComplexAbs.tolerance : 0),
  },
  Bitcast: {
    call: (draw) => ({
      // These integers are the bits of no NaN, whose payload a test could not compare.
      inputs: { x: draw.tensor(draw.shape({ maxRank: 2 }), draw.pick('float32', 'int32'), { min: 0, max: 2e9 }) },
      attrs: { dtype: draw.pick('float32', 'int32') },
    }),
    reference({ x }, { dtype }) {
      const arrays = { float32: Float32Array, int32: Int32Array };
      return { dtype, shape: x.shape, values: [...new arrays[dtype](arrays[x.dtype].from(x.values).buffer)] };
    },
  },
  Cast: {
    call: (draw) => ({ inputs: { x: operand(draw, NUMERIC) }, attrs: { dtype: draw.pick(...NUMERIC) } }),
    reference({ x }, { dtype }) {
      if (dtype === x.dtype) return x;
      const convert = { bool: (v) => v !== 0, complex64: (v) => [v, 0], float32: (v) => v, int32: saturate }[dtype];
      return mapTensors([x], x.dtype, (v) => convert(x.dtype === 'complex64' ? v[0] : v), dtype);
    },
  },
  Ceil: real(Math.ceil),
  ClipByValue: {
    call: (draw) => ({
      inputs: { x: operand(draw) },
      attrs: { clipValueMin: draw.pick(-Infinity, -2.5, 0), clipValueMax: draw.pick(0, 0.1, 6, 2 ** 24 + 1, Infinity) },
    }),
    reference: (inputs, { clipValueMin: low, clipValueMax: high }) =>
      real((x) => (x > high ? high : x < low ? low : x)).reference(inputs),
  },
  ComplexAbs,
  Exp: unary({ float32: Math.exp, complex64: complexExp }, { dtypes: NUMERIC, tolerance: 5e-7 }),
  Floor: real(Math.floor),
  Gelu: unary({ float32: (x) => (x / 2) * (1 + APPROXIMATED.Erf(x * Math.SQRT1_2)) }, { tolerance: 1e-6 }),
  HardSwish: unary({ float32: (x) => x * Math.min(Math.max((x + 3) / 6, 0), 1) }, { tolerance: 5e-7 }),
  Imag: ofComplex('input', (re, im) => im),
  Inv: unary({ float32: (x) => 1 / x }),
  Invert: unary({ int32: (x) => ~x, bool: (x) => !x }, { dtypes: ['int32', 'bool'] }),
  IsFinite: test(Number.isFinite),
  IsInf: test((x) => Math.abs(x) === Infinity),
  IsNan: test(Number.isNaN),
  LeakyRelu: {
    call: (draw) => ({ inputs: { x: operand(draw) }, attrs: { alpha: draw.pick(0, 0.25, -1, 3) } }),
    reference: ({ x }, { alpha }) => mapTensors([x], 'float32', (v) => (v < 0 ? alpha * v : v)),
  },
  LogicalNot: unary({ bool: (x) => !x }, { dtypes: ['bool'] }),
  Neg: unary({ float32: (x) => -x, int32: (x) => -x, complex64: ([a, b]) => [-a, -b] }, { dtypes: NUMERIC }),
  Real: ofComplex('input', (re) => re),
  Reciprocal: unary({ float32: (x) => 1 / x }),
  Relu: real((x) => Math.max(0, x)),
  Relu6: real((x) => Math.min(Math.max(0, x), 6)),
  Round: real(roundToEven),
  Sign: real((x) => Math.sign(x) || 0),
  Sqrt: unary({ float32: Math.sqrt }),
  Square: unary(
    { float32: (x) => x * x, int32: (x) => Math.imul(x, x), complex64: complexSquare },
    { dtypes: NUMERIC },
  ),
  Step: {
    call: (draw) => ({ inputs: { x: operand(draw) }, attrs: { alpha: draw.pick(0, 0.1, -2) } }),
    reference({ x }, { alpha }) {
      const dtype = x.dtype !== 'float32' && Number.isInteger(alpha) ? 'int32' : 'float32';
      return mapTensors([x], dtype, (v) => (v > 0 ? 1 : v <= 0 ? alpha : NaN));
    },
  },
};
