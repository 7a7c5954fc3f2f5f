// Quantised products in plain loops, and their operands in the forms that the kernels take.
import { at, build, runKernel } from '../../support/plain.mjs';

const { fround } = Math;
const scalar = (value) => ({ dtype: 'float32', shape: [], values: [value] });
const roundToEven = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

/** As ONNX defines DynamicQuantizeLinear. */
export function rangeOf(values) {
  const [low, high] = [Math.min, Math.max].map((pick) => Array.from(values).reduce((a, b) => pick(a, b), 0));
  const scale = fround(fround(high - low) / 255) || 1;
  return [scale, roundToEven(fround((0 - low) / scale))];
}

/** The call of PackBytes for `integers`, a plain matrix of [depth, columns]. */
export function packing({ integers, scales = scalar(1), zeroPoints = scalar(0), unsigned, transposed }) {
  const [depth, columns] = integers.shape;
  const stored = transposed ? build('int32', [columns, depth], (n, k) => at(integers, k, n)) : integers;
  const bytes = new Uint8Array(4 * Math.ceil((depth * columns) / 4)).fill(0xa5);
  bytes.set(stored.values);
  const words = { dtype: 'int32', shape: [bytes.length / 4], values: [...new Int32Array(bytes.buffer)] };
  return { inputs: { words, scales, zeroPoints }, attrs: { depth, columns, unsigned, transposed } };
}

export function packed(weights) {
  const [b] = runKernel('PackBytes', packing(weights));
  return { ...b, values: [...b.values] };
}

/** Without a range, each row has its own. */
export function byteProduct(a, { integers, scales = scalar(1), zeroPoints = scalar(0) }, range) {
  const [depth, columns] = integers.shape;
  const values = [];
  for (let first = 0; first < a.values.length; first += depth) {
    const row = a.values.slice(first, first + depth);
    const [scale, zeroPoint] = range?.values ?? rangeOf(row);
    const steps = row.map((x) => Math.max(-zeroPoint, Math.min(roundToEven(fround(x / scale)), 255 - zeroPoint)));
    for (let n = 0; n < columns; n++) {
      const offset = at(zeroPoints, n);
      const sum = steps.reduce((total, step, k) => total + step * (integers.values[k * columns + n] - offset), 0);
      values.push(sum * scale * at(scales, n));
    }
  }
  return { dtype: 'float32', shape: [...a.shape.slice(0, -1), columns], values };
}

export function nibbleProduct({ a, b, scales }, { depth, columns }) {
  const sectionDepth = 8 * b.shape[2];
  const { values: weights } = build('float32', [columns, depth], (n, k) => {
    const [panel, section] = [n >> 3, Math.floor(k / sectionDepth)];
    const nibble = (at(b, panel, section, (k % sectionDepth) >> 3, n % 8) >>> (4 * (k % 8))) & 15;
    const zeroPoint = scales.shape[2] === 2 ? at(scales, panel, section, 1, n % 8) : 8;
    return (nibble - zeroPoint) * at(scales, panel, section, 0, n % 8);
  });
  const values = [];
  for (let first = 0; first < a.values.length; first += depth) {
    const row = a.values.slice(first, first + depth);
    for (let n = 0; n < columns; n++) values.push(row.reduce((sum, x, k) => sum + x * weights[n * depth + k], 0));
  }
  return { dtype: 'float32', shape: [...a.shape.slice(0, -1), columns], values };
}

export const ANY_WORD = { min: -(2 ** 31), max: 2 ** 31 - 1 };
