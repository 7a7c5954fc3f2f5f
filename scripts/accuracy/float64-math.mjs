// The float64 functions that JavaScript's Math lacks.

/**
 * 2 / sqrt(pi) * exp(-x^2) * (x + 2 x^3 / 3 + 4 x^5 / 15 + ...), whose terms all have one sign.
 * @param {number} x
 */
export function erf(x) {
  if (Math.abs(x) > 6) return Math.sign(x);
  let sum = x;
  for (let k = 1, term = x; Math.abs(term) > Math.abs(sum) * Number.EPSILON; k++) sum += term *= (x * x) / (k + 0.5);
  return (sum * 2 * Math.exp(-x * x)) / Math.sqrt(Math.PI);
}

/**
 * From 1 on, by Laplace's continued fraction.
 * @param {number} x
 */
export function erfc(x) {
  if (!(x > 1)) return 1 - erf(x);
  let fraction = x;
  for (let k = Math.ceil(10 + 250 / x); k > 0; k--) fraction = x + k / 2 / fraction;
  return Math.exp(-x * x) / Math.sqrt(Math.PI) / fraction;
}

/** B(2), B(4), ... */
const BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730];
/** Stirling's series has converged to float64 from here on. */
const STIRLING_FROM = 16;

/** @type {(x: number) => boolean} */
const isPole = (x) => x <= 0 && Math.floor(x) === x;

/**
 * lgamma(z + h) - lgamma(z), with an error in proportion to h.
 * @type {(z: number, h: number) => number}
 */
function lgammaRise(z, h) {
  const growth = Math.log1p(h / z);
  if (z < STIRLING_FROM) return lgammaRise(z + 1, h) - growth;
  const series = BERNOULLI.reduce((sum, b, i) => {
    const power = 2 * i + 1;
    return sum + (b / (power * (power + 1) * z ** power)) * Math.expm1(-power * growth);
  }, 0);
  return (z - 0.5) * growth + h * (Math.log(z + h) - 1) + series;
}

/**
 * The logarithm of |gamma(x)|. It is measured from the nearer of its zeros, 1 and 2.
 * @param {number} x
 * @returns {number}
 */
export function lgamma(x) {
  if (isPole(x) || x === Infinity) return Infinity;
  if (x < 0) return Math.log(Math.PI / Math.abs(Math.sin(Math.PI * (x - Math.round(x))))) - lgamma(1 - x);
  if (x < 0.5) return lgammaRise(1, x) - Math.log(x);
  return x < 1.5 ? lgammaRise(1, x - 1) : lgammaRise(2, x - 2);
}

/**
 * @param {number} x
 * @returns {number}
 */
export function digamma(x) {
  if (isPole(x)) return NaN;
  if (x < 0) return digamma(1 - x) - (x % 1 === -0.5 ? 0 : Math.PI / Math.tan(Math.PI * (x - Math.round(x))));
  if (x < STIRLING_FROM) return digamma(x + 1) - 1 / x;
  return BERNOULLI.reduce((sum, b, i) => sum - b / (2 * (i + 1) * x ** (2 * (i + 1))), -0.5 / x) + Math.log(x);
}
