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
