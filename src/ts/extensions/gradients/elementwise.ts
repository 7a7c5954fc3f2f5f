// The gradients of the elementwise ops. At a kink each takes the side that tfjs-core takes.
import { tf, type Tensor } from './core';
import { byParts, conjugate, define, defineList, kernel, only, OUTPUT, sumTo, through } from './rule';
import { gammaDensity, trigamma } from './special';

type Unary = (dy: Tensor, x: Tensor) => Tensor;
type Binary = (dy: Tensor, a: Tensor, b: Tensor) => Tensor;

const oneMinusSquare = (x: Tensor): Tensor => tf.sub(1, tf.square(x));
const onePlusSquare = (x: Tensor): Tensor => tf.add(tf.square(x), 1);
const bell = (x: Tensor, sign: number): Tensor => tf.mul(tf.exp(tf.neg(tf.square(x))), (2 * sign) / Math.sqrt(Math.PI));
const leaky = (dy: Tensor, x: Tensor, slope: Tensor | number): Tensor =>
  tf.where(tf.greater(x, 0), dy, tf.mul(dy, slope));
const binary = (name: string, a: Tensor, b: Tensor): Tensor => kernel(name, { a, b });

/** Where both are zero, formulas give NaN for ops that are constant along one of the axes. */
const bothZero = (a: Tensor, b: Tensor): Tensor => tf.logicalAnd(tf.equal(a, 0), tf.equal(b, 0));
const unlessBothZero = (dy: Tensor, a: Tensor, b: Tensor): Tensor => only(tf.logicalNot(bothZero(a, b)), dy);
const powDerivative = (a: Tensor, b: Tensor): Tensor => tf.mul(b, tf.pow(tf.add(a, bothZero(a, b)), tf.sub(b, 1)));

/** -dy a / b^2, with no square that could overflow. */
const byDivisor =
  (division: string): Binary =>
  (dy, a, b) =>
    tf.neg(binary(division, binary(division, sumTo(tf.mul(dy, a), b.shape), b), b));
const byAngle = (dy: Tensor, side: Tensor, other: Tensor): Tensor =>
  tf.mul(dy, tf.div(side, tf.add(tf.square(side), tf.square(other))));

const BY_INPUT: Record<string, Unary> = {
  Acos: (dy, x) => tf.neg(BY_INPUT.Asin(dy, x)),
  Acosh: (dy, x) => tf.div(dy, tf.sqrt(tf.sub(tf.square(x), 1))),
  Asin: (dy, x) => tf.div(dy, tf.sqrt(oneMinusSquare(x))),
  Asinh: (dy, x) => tf.div(dy, tf.sqrt(onePlusSquare(x))),
  Atan: (dy, x) => tf.div(dy, onePlusSquare(x)),
  Atanh: (dy, x) => tf.div(dy, oneMinusSquare(x)),
  Cos: (dy, x) => tf.mul(dy, tf.neg(tf.sin(x))),
  Cosh: (dy, x) => tf.mul(dy, tf.sinh(x)),
  Digamma: (dy, x) => tf.mul(dy, trigamma(x)),
  Erf: (dy, x) => tf.mul(dy, bell(x, 1)),
  Erfc: (dy, x) => tf.mul(dy, bell(x, -1)),
  Expm1: (dy, x) => tf.mul(dy, tf.exp(x)),
  Gelu(dy, x) {
    const u = tf.mul(x, Math.SQRT1_2);
    return tf.mul(dy, tf.mul(tf.addN([tf.onesLike(u), tf.erf(u), tf.mul(u, bell(u, 1))]), 0.5));
  },
  HardSwish: (dy, x) => tf.mul(dy, tf.where(tf.less(tf.abs(x), 3), tf.add(tf.div(x, 3), 0.5), tf.step(x))),
  'Inv Reciprocal': (dy, x) => tf.div(dy, tf.neg(tf.square(x))),
  Lgamma: (dy, x) => tf.mul(dy, kernel('Digamma', { x })),
  Log: (dy, x) => tf.div(dy, x),
  Log1p: (dy, x) => tf.div(dy, tf.add(x, 1)),
  Relu: (dy, x) => only(tf.step(x), dy),
  Relu6: (dy, x) => only(tf.mul(tf.step(x), tf.lessEqual(x, 6)), dy),
  Selu(dy, x) {
    const { SELU_SCALE, SELU_SCALEALPHA } = tf.backend_util;
    // The minimum keeps an overflow out of the second derivative.
    const negative = tf.mul(tf.exp(tf.minimum(x, 0)), SELU_SCALEALPHA);
    return tf.mul(dy, tf.where(tf.greater(x, 0), SELU_SCALE, negative));
  },
  Sin: (dy, x) => tf.mul(dy, tf.cos(x)),
  Sinh: (dy, x) => tf.mul(dy, tf.cosh(x)),
  Softplus: (dy, x) => tf.mul(dy, tf.sigmoid(x)),
  Softsign: (dy, x) => tf.div(dy, tf.square(tf.add(tf.abs(x), 1))),
  Square: (dy, x) => tf.mul(dy, tf.mul(x, 2)),
  Tan: (dy, x) => tf.div(dy, tf.square(tf.cos(x))),
};

const BY_OUTPUT: Record<string, Unary> = {
  Elu: (dy, y) => kernel('EluGrad', { dy, y }),
  Exp: (dy, y) => tf.mul(dy, y),
  Rsqrt: (dy, y) => tf.mul(tf.mul(dy, tf.square(y)), tf.mul(y, -0.5)),
  Sigmoid: (dy, y) => tf.mul(dy, tf.mul(y, tf.sub(1, y))),
  Sqrt: (dy, y) => tf.div(dy, tf.mul(y, 2)),
  Tanh: (dy, y) => tf.mul(dy, oneMinusSquare(y)),
};

/** The gradients by a and by b. */
const binaryRules = (): Record<string, [Binary | null, Binary]> => ({
  Atan2: [(dy, a, b) => byAngle(dy, b, a), (dy, a, b) => tf.neg(byAngle(dy, a, b))],
  DivNoNan: [(dy, _, b) => binary('DivNoNan', dy, b), byDivisor('DivNoNan')],
  // The specs of tfjs-core pin that FloorDiv has the gradient of a division.
  'FloorDiv RealDiv': [(dy, _, b) => tf.div(dy, b), byDivisor('RealDiv')],
  Igamma: [null, (dy, a, x) => tf.mul(dy, gammaDensity(a, x))],
  Igammac: [null, (dy, a, x) => tf.mul(tf.neg(dy), gammaDensity(a, x))],
  Maximum: [(dy, a, b) => only(tf.greaterEqual(a, b), dy), (dy, a, b) => only(tf.less(a, b), dy)],
  Minimum: [(dy, a, b) => only(tf.lessEqual(a, b), dy), (dy, a, b) => only(tf.greater(a, b), dy)],
  Mod: [(dy) => dy, (dy, a, b) => tf.mul(dy, tf.neg(tf.floor(tf.div(a, b))))],
  MulNoNan: [(dy, _, b) => binary('MulNoNan', dy, b), (dy, a) => binary('MulNoNan', a, dy)],
  Multiply: [(dy, _, b) => tf.mul(dy, b), (dy, a) => tf.mul(dy, a)],
  Pow: [
    (dy, a, b) => tf.mul(dy, powDerivative(a, b)),
    (dy, a, b) => {
      const isPositive = tf.greater(a, 0);
      return only(isPositive, tf.mul(dy, tf.mul(tf.pow(a, b), tf.log(tf.where(isPositive, a, 1)))));
    },
  ],
  SquaredDifference: [
    (dy, a, b) => tf.mul(dy, tf.mul(tf.sub(a, b), 2)),
    (dy, a, b) => tf.mul(dy, tf.mul(tf.sub(b, a), 2)),
  ],
  TruncateMod: [(dy) => dy, (dy, a, b) => tf.mul(dy, tf.neg(binary('TruncateDiv', a, b)))],
  Xdivy: [(dy, a, b) => binary('Xdivy', unlessBothZero(dy, a, b), b), byDivisor('Xdivy')],
  Xlog1py: [
    (dy, a, b) => binary('Xlog1py', unlessBothZero(dy, a, tf.add(b, 1)), b),
    (dy, a, b) => binary('Xdivy', tf.mul(dy, a), tf.add(b, 1)),
  ],
  Xlogy: [(dy, a, b) => binary('Xlogy', unlessBothZero(dy, a, b), b), (dy, a, b) => binary('Xdivy', tf.mul(dy, a), b)],
});

/** The ops whose result changes only in steps, of any family. */
const STEPS = `All Any ArgMax ArgMin BitwiseAnd BitwiseOr BitwiseXor BroadcastArgs Ceil Equal Floor Greater GreaterEqual
  Invert IsFinite IsInf IsNan LeftShift Less LessEqual LogicalAnd LogicalNot LogicalOr LogicalXor Multinomial
  NonMaxSuppressionV3 NonMaxSuppressionV4 NotEqual OneHot OnesLike RightShift Round SearchSorted Sign SparseReshape
  Step TruncateDiv UnpackPixels Window3DWinners WindowWinners ZerosLike`;

function defineBatchNorm(): void {
  define<{ varianceEpsilon?: number }>('FusedBatchNorm', 'x mean variance scale offset', (dy, saved, attrs) => {
    const [x, mean, variance, scale, offset] = saved;
    const inverse = tf.rsqrt(tf.add(variance, attrs.varianceEpsilon ?? 0.001));
    const gain = scale ? tf.mul(inverse, scale) : inverse;
    // Two sums over x serve all four parameters.
    const shape = [mean, offset ?? mean].reduce(
      (all, part) => tf.backend_util.assertAndGetBroadcastShape(all, part.shape),
      gain.shape,
    );
    let total: Tensor | undefined, moment: Tensor | undefined;
    const getTotal = (): Tensor => total || (total = sumTo(dy, shape));
    const getMoment = (): Tensor => moment || (moment = sumTo(tf.mul(dy, tf.sub(x, mean)), shape));
    return {
      x: () => tf.mul(dy, gain),
      mean: () => tf.mul(getTotal(), tf.neg(gain)),
      variance: () => tf.mul(tf.mul(getMoment(), gain), tf.mul(tf.square(inverse), -0.5)),
      scale: () => tf.mul(getMoment(), inverse),
      offset: getTotal,
    };
  });
}

export function defineElementwise(): void {
  for (const [names, rule] of Object.entries(BY_INPUT)) {
    define(names, 'x', (dy, [x]) => ({ x: () => rule(dy, conjugate(x)) }));
  }
  for (const [names, rule] of Object.entries(BY_OUTPUT)) {
    define(names, '', (dy, [y]) => ({ x: () => rule(dy, conjugate(y)) }), OUTPUT);
  }
  for (const [names, [byA, byB]] of Object.entries(binaryRules())) {
    define(names, 'a b', (dy, saved) => {
      const [a, b] = saved.map(conjugate);
      return { ...(byA && { a: () => byA(dy, a, b) }), b: () => byB(dy, a, b) };
    });
  }
  define(STEPS, '', () => null);

  define('Add AddV2', 'a b', (dy) => ({ a: () => dy, b: () => dy }));
  defineList('AddN', (dy) => () => dy);
  define('Cast Identity', '', (dy) => ({ x: () => dy }));
  define<{ clipValueMin: number; clipValueMax: number }>('ClipByValue', 'x', (dy, [x], attrs) => ({
    x: () => only(tf.logicalAnd(tf.greaterEqual(x, attrs.clipValueMin), tf.lessEqual(x, attrs.clipValueMax)), dy),
  }));
  define('EluGrad', 'dy y', (ddx, [dy, y]) => ({
    dy: () => BY_OUTPUT.Elu(ddx, y),
    y: () => only(tf.less(y, 0), tf.mul(ddx, dy)),
  }));
  define<{ alpha: number }>('LeakyRelu', 'x', (dy, [x], { alpha }) => ({ x: () => leaky(dy, x, alpha) }));
  define('Neg', '', (dy) => ({ x: () => tf.neg(dy) }));
  define('PowDerivative', 'a b', (dy, [a, b]) => through(powDerivative, { a, b }, dy));
  define('Prelu', 'x alpha', (dy, [x, alpha]) => ({
    x: () => leaky(dy, x, alpha),
    alpha: () => only(tf.lessEqual(x, 0), tf.mul(dy, x)),
  }));
  define('Select', 'condition t e', (dy, [condition]) => ({
    t: () => kernel('Select', { condition, t: dy, e: tf.zerosLike(dy) }),
    e: () => kernel('Select', { condition, t: tf.zerosLike(dy), e: dy }),
  }));
  define('Sub', 'a b', (dy, [, b]) => ({ a: () => dy, b: () => byParts(sumTo(dy, b.shape), tf.neg) }));
  defineBatchNorm();
}
