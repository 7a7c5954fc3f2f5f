import { APPROXIMATED_BINARY } from '../../../scripts/accuracy/accuracy.mjs';
import { floorMod, floorToInt32, integerPower, mapTensors, poissonTails, rowReference } from './references.mjs';

const REAL = ['float32', 'float32', 'int32', 'bool'];
const { fround, imul } = Math;

/** `row` has a function for each dtype that the kernel computes in. */
function binary(row, { dtypes = REAL, names = ['a', 'b'], tolerance, ...range } = {}) {
  return {
    call(draw) {
      const [shape, dtype] = [draw.shape({ maxSize: draw.pick(300, 300, 5000) }), draw.pick(...dtypes)];
      const otherDtype =
        dtype !== 'string' && draw.chance(0.2) ? draw.pick(...dtypes.filter((d) => d !== 'string')) : dtype;
      const operand = (type) => draw.tensor(draw.broadcastable(shape), type, { special: true, ...range });
      return { inputs: { [names[0]]: operand(dtype), [names[1]]: operand(otherDtype) } };
    },
    reference: rowReference(row),
    tolerance,
  };
}

const real = (f) => ({ float32: f, int32: f });
const withComplex = (row) => binary(row, { dtypes: [...REAL, 'complex64'] });
const partwise = (f) => withComplex({ ...real(f), complex64: (a, b) => [f(a[0], b[0]), f(a[1], b[1])] });
const comparison = (f) => binary({ ...real(f), string: f, result: 'bool' }, { dtypes: [...REAL, 'string'] });
const logical = (f) => binary({ bool: f }, { dtypes: ['bool'] });

const bitwise = (f) => binary({ int32: f, bool: f }, { dtypes: ['int32', 'int32', 'bool'] });
const shift = (f) =>
  binary({ int32: (a, b) => f(a, Math.min(Math.max(b, 0), 31)) }, { dtypes: ['int32', 'bool'], max: 35 });

const incompleteGamma = (side) => ({
  call(draw) {
    const shape = draw.shape({ maxSize: 70 });
    const a = draw.tensor(draw.broadcastable(shape), 'int32', { min: 1, max: 20 });
    return { inputs: { a, b: draw.tensor(draw.broadcastable(shape), 'float32', { min: 0, max: 30 }) } };
  },
  reference: ({ a, b }) => mapTensors([a, b], 'float32', (n, x) => poissonTails(n, x)[side]),
  tolerance: 1e-6,
});

export default {
  Add: partwise((a, b) => a + b),
  AddV2: partwise((a, b) => a + b),
  Atan2: binary({ float32: Math.atan2 }, { tolerance: 4e-7 }),
  BitwiseAnd: bitwise((a, b) => a & b),
  BitwiseOr: bitwise((a, b) => a | b),
  BitwiseXor: bitwise((a, b) => a ^ b),
  DivNoNan: binary({ float32: (a, b) => (b === 0 ? 0 : a / b), int32: (a, b) => Math.floor(a / b) }),
  EluGrad: binary({ float32: (dy, y) => (y >= 0 ? dy : dy * fround(y + 1)) }, { names: ['dy', 'y'] }),
  Equal: comparison((a, b) => a === b),
  FloorDiv: binary({ float32: floorToInt32, int32: (a, b) => Math.floor(a / b), result: 'int32' }),
  Greater: comparison((a, b) => a > b),
  GreaterEqual: comparison((a, b) => a >= b),
  Igamma: incompleteGamma(0),
  Igammac: incompleteGamma(1),
  LeftShift: shift((a, b) => a << b),
  Less: comparison((a, b) => a < b),
  LessEqual: comparison((a, b) => a <= b),
  LogicalAnd: logical((a, b) => a & b),
  LogicalOr: logical((a, b) => a | b),
  LogicalXor: logical((a, b) => a ^ b),
  Maximum: binary(real(Math.max)),
  Minimum: binary(real(Math.min)),
  Mod: binary(real(floorMod)),
  MulNoNan: binary({ float32: (a, b) => (b === 0 ? 0 : a * b) }),
  Multiply: withComplex({
    bool: (a, b) => a & b,
    complex64: ([a, b], [c, d]) => [fround(a * c) - fround(b * d), fround(a * d) + fround(b * c)],
    float32: (a, b) => a * b,
    int32: imul,
  }),
  NotEqual: comparison((a, b) => a !== b),
  Pow: binary({ float32: Math.pow, int32: integerPower }, { tolerance: 2e-7 }),
  PowDerivative: binary(
    { float32: (a, b) => b * fround(a ** fround(b - 1)), int32: (a, b) => imul(b, integerPower(a, (b - 1) | 0)) },
    { tolerance: 3e-7 },
  ),
  Prelu: binary({ float32: (x, alpha) => (x < 0 ? x * alpha : x) }, { names: ['x', 'alpha'] }),
  RealDiv: withComplex({
    complex64: ([a, b], [c, d]) => [(a * c + b * d) / (c * c + d * d), (b * c - a * d) / (c * c + d * d)],
    float32: (a, b) => a / b,
  }),
  RightShift: shift((a, b) => a >> b),
  SquaredDifference: binary({ float32: (a, b) => fround(a - b) ** 2, int32: (a, b) => imul(a - b, a - b) }),
  Sub: partwise((a, b) => a - b),
  TruncateDiv: binary(real((a, b) => Math.trunc(a / b))),
  TruncateMod: binary(real((a, b) => a % b)),
  Xdivy: binary({ float32: (x, y) => (x === 0 ? 0 : x / y) }),
  Xlog1py: binary({ float32: APPROXIMATED_BINARY.Xlog1py }, { tolerance: 5e-7 }),
  Xlogy: binary({ float32: APPROXIMATED_BINARY.Xlogy }, { tolerance: 5e-7 }),
};
