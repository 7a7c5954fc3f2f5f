import assert from 'node:assert/strict';
import { tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { at, build, expectTensor, toPlain, toTensor } from '../../support/plain.mjs';
import { convolve } from '../conv/reference.mjs';
import { matMul } from './matmul.generators.mjs';

const FLAG = 'WASM_ALLOW_REDUCED_PRECISION';
const ROUNDS = process.arch === 'x64';

/** Values in (-1, 1), each passed through change(value, ...position). */
function noise(seed, shape, change = (value) => value) {
  const plain = seededTensor(seed, shape, 'float32', { min: -1, max: 1 });
  return build('float32', shape, (...position) => Math.fround(change(at(plain, ...position), ...position)));
}

/** f's result under the flag, which must be the same before and after its weights are cached. */
function reduced(f) {
  tf.env().set(FLAG, true);
  try {
    const [first, ...later] = [0, 1, 2].map(() => toPlain(f()));
    for (const result of later) expectTensor(result, first);
    return first;
  } finally {
    tf.env().set(FLAG, false);
  }
}

/** Checks the bound for a bilinear op, whose `reference` also gives the squared lengths of its rows and columns. */
function expectBounded(op, reference, left, right) {
  const mapped = (plain, f) => ({ ...plain, values: plain.values.map(f) });
  const [square, one] = [(value) => value * value, () => 1];
  const exact = reference(left, right).values;
  const rows = reference(mapped(left, square), mapped(right, one)).values;
  const columns = reference(mapped(left, one), mapped(right, square)).values;
  const tensors = [left, right].map(toTensor);
  const { values } = reduced(() => op(...tensors));
  exact.forEach((wanted, i) => {
    const bound = Math.sqrt(rows[i] * columns[i]) / 1024;
    assert.ok(Math.abs(values[i] - wanted) <= bound, `element ${i} is ${values[i]}, not ${wanted} +- ${bound}`);
  });
  const plain = op(...tensors).dataSync();
  assert.equal(
    values.some((value, i) => value !== plain[i]),
    ROUNDS,
    'whether the operands were rounded',
  );
}

const expectBoundedProduct = (a, b, transposeB = false) =>
  expectBounded(
    (p, q) => tf.matMul(p, q, false, transposeB),
    (p, q) => matMul({ a: p, b: q }, { transposeB }),
    a,
    b,
  );

describe('products of reduced precision', () => {
  for (const [rows, depth, columns] of [
    [1, 300, 259],
    [2, 1700, 70],
    [49, 61, 77],
    [141, 64, 96],
    [6, 3100, 93],
    [5, 9001, 40],
  ]) {
    it(`keep their bound for ${rows} x ${depth} x ${columns}, whatever the sizes of rows and columns`, () => {
      const a = noise(1, [rows, depth], (value, i) => value * 10 ** ((i % 21) - 10));
      expectBoundedProduct(
        a,
        noise(2, [depth, columns], (value, k, j) => value * 7 ** ((j % 9) - 4)),
      );
      expectBoundedProduct(a, noise(2, [columns, depth]), true);
    });
  }

  it('keep their bound when all rounding errors have one sign, or one value dominates', () => {
    for (const depth of [1500, 1521, 1530, 1536, 4096]) {
      const a = noise(1, [8, depth], (value, i, k) => (k === 0 ? 1.3 ** (2 * i) : 0.7));
      expectBoundedProduct(
        a,
        noise(2, [depth, 48], (value, k, j) => (k === j % 2 ? -(1.2 ** j) : -1.3)),
      );
    }
  });

  for (const [name, shape, filter, attrs] of [
    ['strided', [2, 9, 11, 40], [3, 3, 40, 70], { strides: 2 }],
    ['deep', [1, 6, 6, 190], [3, 3, 190, 64], { strides: 2 }],
    ['grouped', [1, 9, 9, 128], [3, 3, 64, 140], { strides: 2, groups: 2 }],
  ]) {
    it(`keep their bound in a ${name} convolution`, () => {
      const all = { ...attrs, pad: 'same', dilations: 1, dataFormat: 'NHWC' };
      const x = noise(1, shape, (value, image, y) => value * 30 ** (y - 4));
      expectBounded(
        (p, q) => tf.engine().runKernel('Conv2D', { x: p, filter: q }, all),
        (p, q) => convolve({ x: p, filter: q }, all),
        x,
        noise(2, filter),
      );
    });
  }

  it('add the bias once and activate last, over several slices', () => {
    const [a, b, bias] = [noise(1, [9, 3300]), noise(2, [3300, 75]), noise(3, [75], (value) => 9 * value)].map(
      toTensor,
    );
    for (const activation of ['relu6', 'elu']) {
      const f = () => tf.fused.matMul({ a, b, bias, activation });
      expectTensor(reduced(f), toPlain(f()), 0.05);
    }
  });

  it('give what float32 gives in rows of zeros, NaN, infinities and extremes, and leave the others alone', () => {
    const ordinary = noise(1, [24, 2000]);
    const changes = [
      () => 0,
      (v, k) => (k === 7 ? NaN : v),
      (v, k) => (k === 1999 ? -Infinity : v),
      (v) => v * 1e30,
      (v) => v * 1e-30,
    ];
    const odd = noise(1, [24, 2000], (value, i, k) => changes[i]?.(value, k) ?? value);
    const b = toTensor(noise(2, [2000, 70]));
    const run = (a) => tf.matMul(toTensor(a), b);
    const cut = changes.length * 70;
    const values = [...run(odd).dataSync().slice(0, cut), ...reduced(() => run(ordinary)).values.slice(cut)];
    expectTensor(
      reduced(() => run(odd)),
      { dtype: 'float32', shape: [24, 70], values },
    );
  });

  it('give way to float32 for weights with NaN, infinities or extremes', () => {
    const a = toTensor(noise(1, [24, 256]));
    for (const factor of [NaN, Infinity, 1e30, 1e-30]) {
      const b = toTensor(noise(2, [256, 96], (value, k, j) => (j === 91 ? value * factor : value)));
      expectTensor(
        reduced(() => tf.matMul(a, b)),
        toPlain(tf.matMul(a, b)),
      );
    }
  });

  it('leave int32 exact', () => {
    const [a, b] = [
      [24, 256],
      [256, 96],
    ].map((shape) => toTensor(seededTensor(1, shape, 'int32', { special: true })));
    expectTensor(
      reduced(() => tf.matMul(a, b)),
      toPlain(tf.matMul(a, b)),
    );
  });

  it('pack their weights into half the memory', () => {
    const [a, b] = [tf.ones([24, 512]), tf.ones([512, 256])];
    const before = tf.memory().heapBytesInCaches;
    reduced(() => tf.matMul(a, b));
    assert.equal(((tf.memory().heapBytesInCaches - before) / (4 * b.size)).toFixed(1), ROUNDS ? '0.5' : '1.0');
  });
});
