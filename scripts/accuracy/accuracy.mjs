// What the approximated float32 ops are measured against, and how: for the sweep and for the tests.
import { digamma, erf, erfc, lgamma } from './float64-math.mjs';

/** The most that an approximated op may be off by, in ULPs. */
export const ULP_BOUND = 3.5;
export const MIN_NORMAL = 2 ** -126;

const SELU_SCALE = 1.0507009873554805;
const SELU_ALPHA = 1.6732632423543772;

/**
 * The float64 function for each approximated unary kernel.
 * @type {Record<string, (x: number) => number>}
 */
export const APPROXIMATED = {
  Acos: Math.acos,
  Acosh: Math.acosh,
  Asin: Math.asin,
  Asinh: Math.asinh,
  Atan: Math.atan,
  Atanh: Math.atanh,
  Cos: Math.cos,
  Cosh: Math.cosh,
  Digamma: digamma,
  Elu: (x) => (x < 0 ? Math.expm1(x) : x),
  Erf: erf,
  Erfc: erfc,
  Exp: Math.exp,
  Expm1: Math.expm1,
  Lgamma: lgamma,
  Log: Math.log,
  Log1p: Math.log1p,
  Rsqrt: (x) => 1 / Math.sqrt(x),
  Selu: (x) => SELU_SCALE * (x < 0 ? SELU_ALPHA * Math.expm1(x) : x),
  Sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  Sin: Math.sin,
  Sinh: Math.sinh,
  Softplus: (x) => (x > 40 ? x : Math.log1p(Math.exp(x))),
  Softsign: (x) => x / (1 + Math.abs(x)),
  Tan: Math.tan,
  Tanh: Math.tanh,
};

/**
 * The same for the binary kernels.
 * @type {Record<string, (a: number, b: number) => number>}
 */
export const APPROXIMATED_BINARY = {
  Atan2: Math.atan2,
  Xlog1py: (x, y) => (x === 0 ? 0 : x * Math.log1p(y)),
  Xlogy: (x, y) => (x === 0 ? 0 : x * Math.log(y)),
};

const double = new Float64Array(1);
const doubleWords = new Uint32Array(double.buffer);

/**
 * The distance between neighbouring float32 numbers at a finite x.
 * @param {number} x
 */
export function ulpAt(x) {
  double[0] = Math.max(Math.abs(x), MIN_NORMAL);
  doubleWords[0] = 0;
  doubleWords[1] &= 0x7ff00000;
  return double[0] / 2 ** 23;
}

/**
 * The error of a float32 result in ULPs. A wrong NaN, infinity or sign of zero counts as Infinity. A result that
 * should be subnormal may be flushed to zero.
 * @type {(actual: number, exact: number) => number}
 */
export function ulpError(actual, exact) {
  const rounded = Math.fround(exact);
  if (exact === 0 || !Number.isFinite(rounded) || !Number.isFinite(actual)) {
    return Object.is(actual, rounded) ? 0 : Infinity;
  }
  if (actual === 0 && Math.abs(exact) < MIN_NORMAL) return 0;
  return Math.abs(actual - exact) / ulpAt(exact);
}
