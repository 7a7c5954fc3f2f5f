/** Point k of the transform of a row of interleaved values, by its definition and in float64. */
export function fourierPoint(row, k, inverse = false) {
  const n = row.length / 2;
  const [stepRe, stepIm] = [Math.cos((2 * Math.PI * k) / n), (inverse ? 1 : -1) * Math.sin((2 * Math.PI * k) / n)];
  let [re, im] = [0, 0];
  for (let j = n - 1; j >= 0; j--) {
    const nextRe = re * stepRe - im * stepIm + row[2 * j];
    im = re * stepIm + im * stepRe + row[2 * j + 1];
    re = nextRe;
  }
  return inverse ? [re / n, im / n] : [re, im];
}

/** The transform of a plain complex tensor along its last axis. */
export function fourier({ shape, values }, inverse = false) {
  const n = shape.at(-1);
  const result = [];
  for (let first = 0; first < values.length; first += 2 * n) {
    const row = values.slice(first, first + 2 * n);
    for (let k = 0; k < n; k++) result.push(...fourierPoint(row, k, inverse));
  }
  return { dtype: 'complex64', shape, values: result };
}
