// The kernels that work along one axis.
import assert from 'node:assert/strict';
import { build, sizeOf } from '../../support/plain.mjs';

const DTYPES = ['float32', 'float32', 'int32', 'bool'];

/** Replaces each line along `axis` with f(line), which has `length` elements. */
function mapLines({ shape, values }, axis, dtype, length, f) {
  axis = (axis + shape.length) % shape.length;
  const [outer, inner] = [sizeOf(shape.slice(0, axis)), sizeOf(shape.slice(axis + 1))];
  const result = new Array(outer * length * inner);
  for (let i = 0; i < outer * inner; i++) {
    const [block, column] = [Math.floor(i / inner), i % inner];
    const line = Array.from({ length: shape[axis] }, (_, j) => values[(block * shape[axis] + j) * inner + column]);
    f(line).forEach((value, j) => (result[(block * length + j) * inner + column] = value));
  }
  return { dtype, shape: shape.with(axis, length), values: result };
}

const drawAxis = (draw, shape) => draw.int(-shape.length, shape.length - 1);

/** Often with ties, NaN and extremes. */
function drawContenders(draw, shape) {
  const x = draw.tensor(shape, draw.pick(...DTYPES), { special: draw.chance(0.3), max: draw.pick(-2, 4, 1000) });
  return draw.chance(0.3) ? { ...x, values: x.values.map(Math.round) } : x;
}

const argExtremum = (sign) => ({
  call(draw) {
    const shape = draw.shape({ minRank: 1 });
    const axis = drawAxis(draw, shape);
    return { inputs: { x: drawContenders(draw, shape.with(axis, shape.at(axis) || 1)) }, attrs: { axis } };
  },
  reference({ x }, { axis }) {
    const positions = mapLines(x, axis, 'int32', 1, (line) => {
      const scores = line.map((value) => (Number.isNaN(value) ? -Infinity : sign * value));
      return [scores.indexOf(Math.max(...scores))];
    });
    return { ...positions, shape: x.shape.toSpliced(axis, 1) };
  },
});

const scan = (identity, floatStep, intStep, floats) => ({
  call(draw) {
    const [shape, dtype] = [draw.shape({ minRank: 1 }), draw.pick(...DTYPES)];
    const x = draw.tensor(shape, dtype, dtype === 'float32' ? floats : { min: 1, special: true });
    return { inputs: { x }, attrs: { axis: drawAxis(draw, shape), exclusive: draw.chance(), reverse: draw.chance() } };
  },
  reference({ x }, { axis, exclusive, reverse }) {
    const [dtype, step] = x.dtype === 'float32' ? ['float32', floatStep] : ['int32', intStep];
    const inOrder = (line) => (reverse ? line.toReversed() : line);
    return mapLines(x, axis, dtype, x.shape.at(axis), (line) => {
      const totals = [identity];
      for (const value of inOrder(line)) totals.push(step(totals.at(-1), value));
      return inOrder(exclusive ? totals.slice(0, -1) : totals.slice(1));
    });
  },
});

function softmax(line) {
  const maximum = Math.max(...line);
  const powers = line.map((value) => Math.exp(value - maximum));
  const sum = powers.reduce((a, b) => a + b, 0);
  return powers.map((power) => power / sum);
}

function drawNormalization(draw, names) {
  const shape = draw.shape({ rank: 4, maxSize: 600 });
  const attrs = {
    depthRadius: draw.pick(0, 1, 2, 5, 40),
    bias: draw.pick(1, 2),
    alpha: draw.pick(1, 0.01),
    beta: draw.pick(0, 0.5, 0.75, 1, 1.3, 2),
  };
  return { inputs: Object.fromEntries(names.map((name) => [name, draw.tensor(shape)])), attrs };
}

export default {
  ArgMax: argExtremum(1),
  ArgMin: argExtremum(-1),
  Cumprod: scan(1, (a, b) => a * b, Math.imul, { min: 0.9, max: 1.1 }),
  Cumsum: scan(
    0,
    (a, b) => a + b,
    (a, b) => (a + b) | 0,
    {},
  ),
  LRN: { call: (draw) => drawNormalization(draw, ['x']), tolerance: 1e-5 },
  LRNGrad: { call: (draw) => drawNormalization(draw, ['x', 'y', 'dy']), tolerance: 1e-4 },
  Multinomial: {
    call(draw) {
      const normalized = draw.chance();
      const shape = [draw.length(9), draw.length(67, { empty: false })];
      const possible = (row, outcome) => outcome % 3 === row % Math.min(3, shape[1]);
      const weight = (...position) => (possible(...position) ? 1 / shape[1] : 0);
      const logits = build('float32', shape, normalized ? weight : (...position) => Math.log(weight(...position)));
      const inputs = draw.chance(0.3) ? { logits, seed: draw.tensor([2], 'int32', { special: true }) } : { logits };
      return {
        inputs,
        attrs: { numSamples: draw.length(), seed: draw.pick(draw.int(0, 999) / 7, 'text'), normalized },
      };
    },
    check([{ dtype, shape, values }], { inputs: { logits }, attrs: { numSamples } }) {
      const [rows, outcomes] = logits.shape;
      assert.deepEqual([dtype, shape], ['int32', [rows, numSamples]]);
      values.forEach((outcome, i) => {
        assert.ok(outcome >= 0 && outcome < outcomes, `there is no outcome ${outcome}`);
        assert.equal(outcome % 3, Math.floor(i / numSamples) % Math.min(3, outcomes), 'an impossible outcome');
      });
    },
  },
  Softmax: {
    call(draw) {
      const options = { special: draw.chance(0.2), max: draw.pick(4, 200) };
      return { inputs: { logits: draw.tensor(draw.shape({ minRank: 1 }), 'float32', options) }, attrs: { dim: -1 } };
    },
    reference: ({ logits }) => mapLines(logits, -1, 'float32', logits.shape.at(-1), softmax),
    tolerance: 1e-6,
  },
  TopK: {
    call(draw) {
      const shape = [...draw.shape({ maxRank: 2, maxSize: 4 }), draw.length(1031)];
      const k = draw.int(0, Math.min(shape.at(-1), draw.pick(3, 20, Infinity)));
      return { inputs: { x: drawContenders(draw, shape) }, attrs: { k, sorted: draw.chance() } };
    },
    reference({ x }, { k }) {
      const descending = (a, b) => Number.isNaN(b) - Number.isNaN(a) || (b > a) - (b < a);
      const top = (line) => [...line.keys()].sort((i, j) => descending(line[i], line[j])).slice(0, k);
      return [mapLines(x, -1, x.dtype, k, (line) => top(line).map((i) => line[i])), mapLines(x, -1, 'int32', k, top)];
    },
  },
};
