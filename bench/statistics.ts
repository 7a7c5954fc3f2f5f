// The arithmetic of the method.

export function quantile(values: number[], q: number): number {
  return [...values].sort((a, b) => a - b)[Math.round(q * (values.length - 1))];
}

/**
 * The median, over the rounds that both took part in, of the ratio of their best times in that round. A shared machine
 * slows both sides of a round alike, where a ratio of best times rewards whoever met a quiet moment.
 */
export function pairedRatio(rounds: number[], others: number[]): number {
  return quantile(
    rounds.slice(0, others.length).map((ms, round) => ms / others[round]),
    0.5,
  );
}

/** The largest difference, as a share of the largest expected value of its output. Infinite if they cannot be compared. */
export function differenceOf(actual: Float32Array[], expected: Float32Array[]): number {
  if (actual.map(({ length }) => length).join() !== expected.map(({ length }) => length).join()) return Infinity;
  let worst = 0;
  for (const [k, wanted] of expected.entries()) {
    const scale = wanted.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most), 0);
    wanted.forEach((value, i) => {
      if (value !== actual[k][i] && !Object.is(value, actual[k][i]))
        worst = Math.max(worst, Math.abs(value - actual[k][i]) / scale || Infinity);
    });
  }
  return worst;
}
