// Fits a polynomial with the least worst error, by Lawson's method: least squares, reweighted by the last errors.

/** @typedef {{ t: number, value: number, weight: number }} Point The error there is (P(t) - value) * weight. */

const ROUNDS = 60;

/** @type {(a: number[], b: number[]) => number} */
const dot = (a, b) => a.reduce((sum, v, i) => sum + v * b[i], 0);

/**
 * The combination of `columns` that is nearest to `target`, by Gram-Schmidt.
 * @type {(columns: number[][], target: number[]) => number[]}
 */
function leastSquares([first, ...others], target) {
  if (!first) return [];
  const norm = dot(first, first);
  const shares = [target, ...others].map((column) => dot(column, first) / norm);
  const [rest, ...reduced] = [target, ...others].map((column, j) => column.map((v, i) => v - shares[j] * first[i]));
  const solution = leastSquares(reduced, rest);
  return [shares[0] - dot(solution, shares.slice(1)), ...solution];
}

/** @type {(coefficients: number[], point: Point) => number} */
const errorAt = (coefficients, { t, value, weight }) =>
  Math.abs((coefficients.reduceRight((sum, c) => sum * t + c, 0) - value) * weight);

/** @type {(points: Point[], terms: number) => number[]} */
function lawson(points, terms) {
  let emphasis = points.map(() => 1);
  for (let round = 1; ; round++) {
    const weights = points.map(({ weight }, i) => weight * Math.sqrt(emphasis[i]));
    const coefficients = leastSquares(
      Array.from({ length: terms }, (_, power) => points.map(({ t }, i) => t ** power * weights[i])),
      points.map(({ value }, i) => value * weights[i]),
    );
    if (round === ROUNDS) return coefficients;
    const raised = points.map((point, i) => emphasis[i] * errorAt(coefficients, point));
    const largest = Math.max(...raised);
    emphasis = raised.map((v) => v / largest);
  }
}

/**
 * The coefficients, lowest first. Each is rounded in turn, and the higher ones make up for that.
 * @param {Point[]} points
 * @param {number} terms
 * @param {(coefficient: number) => number} round
 */
export function minimax(points, terms, round) {
  /** @type {number[]} */
  const coefficients = [];
  for (let rest = points; coefficients.length < terms;) {
    const lowest = round(lawson(rest, terms - coefficients.length)[0]);
    coefficients.push(lowest);
    rest = rest.map(({ t, value, weight }) => ({ t, value: (value - lowest) / t, weight: weight * t }));
  }
  return { coefficients, error: Math.max(...points.map((point) => errorAt(coefficients, point))) };
}
