import { finish, withFusion } from '../conv/reference.mjs';
import { build, sizeOf } from '../../support/plain.mjs';

const SECTION = 128;

const vector = (dtype, values) => ({ dtype, shape: [values.length], values });

/** The layout of src/cc/engines/sparse/matrix.h. */
export function pack({ positions, values }, { depth, columns }) {
  const segments = Array.from({ length: Math.max(1, Math.ceil(depth / SECTION)) * columns }, () => []);
  positions.values.forEach((position, i) => {
    const [column, place] = [Math.floor(position / depth), position % depth];
    segments[Math.floor(place / SECTION) * columns + column].push([values.values[i], place % SECTION]);
  });
  let count = 0;
  const starts = [0, ...segments.map(({ length }) => (count += length))];
  const [weights, places] = [new Float32Array(count), new Uint8Array(4 * Math.ceil(count / 4))];
  segments.flat().forEach((entry, i) => ([weights[i], places[i]] = entry));
  return vector('int32', [...starts, ...new Int32Array(weights.buffer), ...new Int32Array(places.buffer)]);
}

function multiply({ a, b }, { depth, columns }) {
  const sections = Math.max(1, Math.ceil(depth / SECTION));
  const words = Int32Array.from(b.values);
  const weights = new Float32Array(words.buffer, 4 * (sections * columns + 1), words[sections * columns]);
  const places = new Uint8Array(words.buffer, weights.byteOffset + weights.byteLength);
  const rows = a.shape.slice(0, -1);
  const flat = build('float32', [sizeOf(rows), columns], (row, column) => {
    let sum = 0;
    for (let section = 0; section < sections; section++) {
      const segment = section * columns + column;
      for (let i = words[segment]; i < words[segment + 1]; i++) {
        sum += a.values[row * depth + section * SECTION + places[i]] * weights[i];
      }
    }
    return sum;
  });
  return { ...flat, shape: [...rows, columns] };
}

/** The positions are in any order, and may repeat. */
function matrixCall(draw) {
  const [depth, columns] = [draw.chance(0.3) ? draw.int(126, 300) : draw.length(40), draw.length(70)];
  const count = Math.floor(depth * columns * draw.pick(0, 0.02, 0.25, 0.25));
  const positions = draw.list(count, () => draw.int(0, depth * columns - 1));
  const values = draw.tensor([count], 'float32', { min: -1, max: 1 });
  return { inputs: { positions: vector('int32', positions), values }, attrs: { depth, columns } };
}

export default {
  PackSparseMatrix: { call: matrixCall, reference: pack },
  PackedSparseMatMul: {
    call(draw) {
      const { inputs, attrs } = matrixCall(draw);
      const rows = draw.chance() ? [draw.int(1, 120)] : draw.shape({ maxRank: 3, maxSize: 120 });
      const a = draw.tensor([...rows, attrs.depth], 'float32', { min: -1, max: 1 });
      if (a.values.length > 0 && draw.chance(0.2))
        a.values[draw.int(0, a.values.length - 1)] = draw.pick(NaN, Infinity);
      return withFusion(draw, { inputs: { a, b: pack(inputs, attrs) }, attrs }, [...rows, attrs.columns]);
    },
    reference: (inputs, attrs) => finish(multiply(inputs, attrs), inputs, attrs),
    tolerance: 5e-5,
  },
};
