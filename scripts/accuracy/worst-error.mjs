// Finds the worst error of an op on a run of adjacent float32 inputs, with few calls of the float64 function.
// A cheap estimate of that function passes over the results that are clearly better than the worst so far. Every
// other result is measured against the function itself.
import { MIN_NORMAL, ulpAt, ulpError } from './accuracy.mjs';

/** How far off an estimate may be, in ULPs. */
const SLACK = 0.01;
/** A run this short is not worth estimating. */
const SHORT_RUN = 16;
/** From here on a sine turns too much between adjacent inputs for a parabola to follow it far. */
const WIDE_ANGLE = 256;
const ROTATIONS = 1024;

/**
 * The first index from `i` on at which `ys` may be further than `distance` from a + b i + c i^2.
 * @type {(ys: Float32Array, i: number, a: number, b: number, c: number, distance: number) => number}
 */
function nextAway(ys, i, a, b, c, distance) {
  // By differences, four at a time. The rounding that gathers is far below SLACK.
  let estimate = a + i * (b + i * c);
  let step = b + (2 * i + 1) * c;
  for (const end = ys.length - 3; i < end; i += 4, estimate += 4 * step + 12 * c, step += 8 * c) {
    if (!(Math.abs(estimate - ys[i]) <= distance)) return i;
    if (!(Math.abs(estimate + step - ys[i + 1]) <= distance)) return i + 1;
    if (!(Math.abs(estimate + 2 * (step + c) - ys[i + 2]) <= distance)) return i + 2;
    if (!(Math.abs(estimate + 3 * (step + 2 * c) - ys[i + 3]) <= distance)) return i + 3;
  }
  return i;
}

/**
 * Whether all of `ys` are NaN, or all have the bits of the first.
 * @param {Float32Array} ys
 */
function isUniform(ys) {
  const bits = new Int32Array(ys.buffer, ys.byteOffset, ys.length);
  let i = 0;
  if (Number.isNaN(ys[0])) while (i < bits.length && (bits[i] & 0x7fffffff) > 0x7f800000) i++;
  else for (const first = bits[0]; i < bits.length && bits[i] === first;) i++;
  return i === bits.length;
}

export class WorstError {
  error = 0;
  input = 0;

  /** @param {(x: number) => number} f */
  constructor(f) {
    this.f = f;
  }

  /**
   * Takes in the results `ys` for evenly spaced inputs `xs`, whose number is a power of two from 1024 up.
   * @type {(xs: Float32Array, ys: Float32Array) => void}
   */
  scan(xs, ys) {
    const periodic = [Math.sin, Math.cos, Math.tan].includes(this.f);
    if (periodic && Math.abs(xs[0]) >= WIDE_ANGLE && Number.isFinite(xs[0])) this.scanByRotation(xs, ys);
    else this.scanByHalves(xs, ys, 0, xs.length);
  }

  /** @type {(x: number, y: number) => void} */
  measure(x, y) {
    const error = ulpError(y, this.f(x));
    if (error > this.error) [this.error, this.input] = [error, x];
  }

  /** @type {(xs: Float32Array, ys: Float32Array, begin: number, count: number) => void} */
  scanByHalves(xs, ys, begin, count) {
    if (count <= SHORT_RUN) {
      for (let i = begin; i < begin + count; i++) this.measure(xs[i], ys[i]);
    } else if (!this.scanByParabola(xs, ys, begin, count)) {
      this.scanByHalves(xs, ys, begin, count / 2);
      this.scanByHalves(xs, ys, begin + count / 2, count / 2);
    }
  }

  /**
   * Fits a parabola to the ends and the middle, and declines unless it also meets the function in between.
   * @type {(xs: Float32Array, ys: Float32Array, begin: number, count: number) => boolean}
   */
  scanByParabola(xs, ys, begin, count) {
    const [middle, last] = [count / 2, count - 1];
    const nodes = [0, count / 4, middle, (3 * count) / 4, last];
    const values = nodes.map((i) => this.f(xs[begin + i]));
    const flat = Math.fround(values[0]);
    if ((flat === 0 || !Number.isFinite(flat)) && values.every((value) => Object.is(Math.fround(value), flat))) {
      this.measure(xs[begin], ys[begin]);
      return isUniform(ys.subarray(begin, begin + count));
    }

    const start = values[0];
    const slope = (values[2] - start) / middle;
    const bend = ((values[4] - start) / last - slope) / (last - middle);
    const ulp = ulpAt(Math.min(Math.abs(start), Math.abs(values[4])));
    const fits = nodes.every(
      (i, n) => Math.abs(start + i * (slope + (i - middle) * bend) - values[n]) < (ulp * SLACK) / 2,
    );
    if (!fits || !(start * values[4] > 0) || !values.every((value) => Number.isFinite(Math.fround(value))))
      return false;

    const flushable = Math.max(Math.abs(start), Math.abs(values[4])) < MIN_NORMAL;
    const run = ys.subarray(begin, begin + count);
    for (
      let i = 0;
      (i = nextAway(run, i, start, slope - middle * bend, bend, (this.error - SLACK) * ulp)) < count;
      i++
    ) {
      if (!(flushable && run[i] === 0)) this.measure(xs[begin + i], run[i]);
    }
    return true;
  }

  /**
   * Estimates sin, cos or tan by the addition theorems, which serve wherever neither sin nor cos is tiny.
   * @type {(xs: Float32Array, ys: Float32Array) => void}
   */
  scanByRotation(xs, ys) {
    const turns = Float64Array.from({ length: ROTATIONS }, (_, i) => i * (xs[1] - xs[0]));
    const [sines, cosines] = [turns.map(Math.sin), turns.map(Math.cos)];
    const [isSine, isCosine] = [this.f === Math.sin, this.f === Math.cos];
    for (let begin = 0; begin < xs.length; begin += ROTATIONS) {
      const [sine, cosine] = [Math.sin(xs[begin]), Math.cos(xs[begin])];
      for (let i = 0; i < ROTATIONS; i++) {
        const s = sine * cosines[i] + cosine * sines[i];
        const c = cosine * cosines[i] - sine * sines[i];
        const estimate = isSine ? s : isCosine ? c : s / c;
        // A ULP is more than 2^-24 of the value, which settles most results without finding it.
        const distance = Math.abs(s * c) > 1e-4 ? Math.abs(estimate - ys[begin + i]) : Infinity;
        if (
          distance <= (this.error - SLACK) * 2 ** -24 * Math.abs(estimate) ||
          distance <= (this.error - SLACK) * ulpAt(estimate)
        )
          continue;
        this.measure(xs[begin + i], ys[begin + i]);
      }
    }
  }
}
