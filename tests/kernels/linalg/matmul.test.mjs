import assert from 'node:assert/strict';
import { cwasm, tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { at, build, expectTensor, toPlain, toTensor } from '../../support/plain.mjs';
import { matMul } from './matmul.generators.mjs';

const UNIT = { min: -1, max: 1 };
const TRANSPOSITIONS = [false, true].flatMap((transposeA) =>
  [false, true].map((transposeB) => ({ transposeA, transposeB })),
);

describe('matMul', () => {
  // Past one block of columns, one strip of a vector product, one slice of depth, and one group of rows.
  for (const [rows, depth, columns] of [
    [9, 1031, 131],
    [1, 37, 4099],
    [4099, 37, 1],
    [3, 16411, 9],
    [6, 8195, 9],
    [261, 19, 41],
  ]) {
    it(`multiplies ${rows} x ${depth} x ${columns} with every transposition`, () => {
      for (const attrs of TRANSPOSITIONS) {
        const a = seededTensor(1, attrs.transposeA ? [depth, rows] : [rows, depth], 'float32', UNIT);
        const b = seededTensor(2, attrs.transposeB ? [columns, depth] : [depth, columns], 'float32', UNIT);
        const [left, right] = [a, b].map(toTensor);
        const [first, ...cached] = [0, 1, 2].map(() => tf.matMul(left, right, attrs.transposeA, attrs.transposeB));
        expectTensor(first, matMul({ a, b }, attrs), 1e-4);
        for (const later of cached) expectTensor(later, toPlain(first));
      }
    });
  }

  it('keeps a sum of two million terms accurate', () => {
    const product = tf.matMul(tf.fill([2, 2e6], 0.1), tf.ones([2e6, 8]));
    expectTensor(
      product,
      build('float32', [2, 8], () => 2e5),
      2e-5,
    );
  });

  it('packs deep weights once', () => {
    const [a, b] = [tf.ones([5, 9000]), tf.ones([9000, 16])];
    const before = tf.memory().heapBytesInCaches;
    for (let i = 0; i < 2; i++) tf.matMul(a, b);
    assert.ok(tf.memory().heapBytesInCaches - before >= 4 * b.size);
  });

  it('needs no room for a packed copy of its weights', () => {
    const [a, b] = [tf.ones([8, 1024]), tf.ones([1024, 1024])];
    cwasm.setHeapLimit(cwasm.getBackendInfo().heapBytesInUse + b.size / 4);
    expectTensor(
      tf.matMul(a, b),
      build('float32', [8, 1024], () => 1024),
    );
  });

  it('multiplies complex numbers', () => {
    const part = ({ shape, values }, parity) => ({ shape, values: values.filter((_, i) => i % 2 === parity) });
    for (const attrs of TRANSPOSITIONS) {
      const a = seededTensor(1, attrs.transposeA ? [2, 1, 7, 5] : [2, 1, 5, 7], 'complex64', UNIT);
      const b = seededTensor(2, attrs.transposeB ? [3, 9, 7] : [3, 7, 9], 'complex64', UNIT);
      const [rr, ri, ir, ii] = [0, 1].flatMap((p) =>
        [0, 1].map((q) => matMul({ a: part(a, p), b: part(b, q) }, attrs).values),
      );
      const values = rr.flatMap((_, i) => [rr[i] - ii[i], ri[i] + ir[i]]);
      expectTensor(
        tf.matMul(toTensor(a), toTensor(b), attrs.transposeA, attrs.transposeB),
        { dtype: 'complex64', shape: [2, 3, 5, 9], values },
        1e-5,
      );
    }
  });

  it('is exact on int32, and wraps around', () => {
    for (const [rows, depth, columns] of [
      [1, 5, 11],
      [7, 19, 1],
      [6, 9, 13],
    ]) {
      const a = seededTensor(1, [rows, depth], 'int32', { special: true });
      const b = seededTensor(2, [depth, columns], 'int32', { special: true });
      const dot = (i, j) =>
        Array.from({ length: depth }, (_, k) => Math.imul(at(a, i, k), at(b, k, j))).reduce((p, q) => (p + q) | 0);
      for (const { transposeA, transposeB } of TRANSPOSITIONS) {
        const [left, right] = [
          [a, transposeA],
          [b, transposeB],
        ].map(([t, flip]) => (flip ? tf.transpose(toTensor(t)) : toTensor(t)));
        expectTensor(tf.matMul(left, right, transposeA, transposeB), build('int32', [rows, columns], dot));
      }
    }
  });

  it('fuses an int32 bias and relu exactly', () => {
    const ints = (values) => tf.tensor(values, undefined, 'int32');
    const fused = tf.fused.matMul({
      a: ints([[2 ** 24, 1]]),
      b: ints([
        [1, -1],
        [1, 0],
      ]),
      bias: ints([2, 5]),
      activation: 'relu',
    });
    expectTensor(fused, { dtype: 'int32', shape: [1, 2], values: [2 ** 24 + 3, 0] });
  });

  it('takes a bias with as many batch axes as its operands', () => {
    const bias = seededTensor(3, [2, 3, 1, 5]);
    const fused = tf.fused.matMul({ a: tf.ones([2, 3, 4, 7]), b: tf.ones([2, 3, 7, 5]), bias: toTensor(bias) });
    expectTensor(
      fused,
      build('float32', [2, 3, 4, 5], (...p) => 7 + at(bias, ...p)),
      1e-6,
    );
  });
});
