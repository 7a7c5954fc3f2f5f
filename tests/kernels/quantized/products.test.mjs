// What the generators do not reach: XNNPACK's microkernels, extreme sums, large shapes and compiled programs.
import assert from 'node:assert/strict';
import { agree, disposeCompiled, expectReplayed, expectSame, random } from '../../compile/support.mjs';
import { cwasm, resetOptions, tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { build, expectRefusal, expectTensor, runKernel, toTensor } from '../../support/plain.mjs';
import { ANY_WORD, byteProduct, nibbleProduct, packed } from './reference.mjs';

const vector = (...values) => ({ dtype: 'float32', shape: [values.length], values });
const integers = (shape, min, max) => seededTensor(1, shape, 'int32', { min, max });
const filled = (dtype, shape, value) => build(dtype, shape, () => value);

function multiply(a, weights, range) {
  const [depth, columns] = weights.integers.shape;
  return runKernel('ByteMatMul', { inputs: { a, b: packed(weights), range }, attrs: { depth, columns } })[0];
}

function nibbles(depth, columns) {
  const sections = [Math.ceil(columns / 8), Math.ceil(depth / 32)];
  const scales = seededTensor(3, [...sections, 1, 8], 'float32', { min: -0.02, max: 0.02 });
  return { b: seededTensor(2, [...sections, 4, 8], 'int32', ANY_WORD), scales };
}

describe('products with 8-bit weights', () => {
  afterEach(resetOptions);

  // The two relaxed microkernels get values on which every engine's dot product agrees: their operand's top bit is clear.
  for (const [xnnpack, lowest, highest] of [
    ['dot16x2', 0, 255],
    ['sdot', 128, 255],
    ['usdot', 0, 127],
  ]) {
    it(`give the same bits on XNNPACK's ${xnnpack} microkernels`, () => {
      const formats = new Set();
      for (const [rows, depth, columns] of [
        [1, 1, 1],
        [2, 24, 4],
        [3, 9, 13],
        [6, 100, 37],
        [9, 67, 700],
      ]) {
        // prettier-ignore
        const range = vector(1, 130);
        const a = { ...integers([rows, depth], lowest - 130, highest - 130), dtype: 'float32' };
        const weights = {
          integers: integers([depth, columns], -128, 127),
          scales: seededTensor(2, [columns]),
          zeroPoints: integers([columns], -3, 3),
          transposed: rows % 2 === 0,
        };
        resetOptions();
        const usual = multiply(a, weights, range);
        cwasm.setDebugOptions({ poison: true, xnnpack });
        expectTensor(multiply(a, weights, range), usual);
        expectTensor(usual, byteProduct(a, weights, range), 1e-6);
        formats.add(packed(weights).values[0]);
      }
      const isRelaxed = cwasm.getBackendInfo().binary?.includes('relaxed');
      assert.deepEqual([...formats], [isRelaxed ? { dot16x2: 1, sdot: 3, usdot: 4 }[xnnpack] : 1]);
    });
  }

  // Both read the same panels, and on x86 both are exact for small weights, with or without VNNI.
  it('give the same bits on either of our microkernels on bytes', () => {
    const QUAD_FORMATS = [2, 5];
    const [depth, columns] = [100, 37];
    const [a, weights] = [seededTensor(4, [9, depth]), { integers: integers([depth, columns], -64, 64) }];
    const [usual, b] = [multiply(a, weights), packed(weights)];
    expectTensor(usual, byteProduct(a, weights), 1e-4);
    for (const format of QUAD_FORMATS.includes(b.values[0]) ? QUAD_FORMATS : []) {
      b.values[0] = format;
      expectTensor(runKernel('ByteMatMul', { inputs: { a, b }, attrs: { depth, columns } })[0], usual);
    }
  });

  for (const weight of [-128, -65, -64, 64, 65, 127]) {
    it(`neither saturate nor overflow on 150,001 terms of 255 * ${weight}`, () => {
      const depth = 150_001;
      const y = multiply(filled('float32', [5, depth], 255), { integers: filled('int32', [depth, 2], weight) });
      expectTensor(y, filled('float32', [5, 2], 255 * weight * depth), 1e-6);
    });
  }

  it('cover several groups of rows and blocks of columns', () => {
    const weights = { integers: integers([2100, 131], 0, 255), unsigned: true, scales: vector(0.001), zeroPoints: vector(120) }; // prettier-ignore
    const a = seededTensor(4, [135, 2100]);
    expectTensor(multiply(a, weights), byteProduct(a, weights), 1e-4);
  });

  it('give NaN for just the rows that are not finite', () => {
    const a = { dtype: 'float32', shape: [3, 2], values: [1, NaN, 0, 255, Infinity, 1] };
    const y = multiply(a, { integers: filled('int32', [2, 1], 2) });
    assert.deepEqual([...y.values], [NaN, 510, NaN]);
  });

  it('refuse rows of another depth, and weights that were not packed', () => {
    const b = packed({ integers: integers([5, 3], -9, 9) });
    const attrs = { depth: 5, columns: 3 };
    const call = (a, b) => () => runKernel('ByteMatMul', { inputs: { a, b }, attrs });
    expectRefusal(call(seededTensor(0, [2, 6]), b), /^ByteMatMul: the weights have a depth of 5, but a has shape/);
    expectRefusal(call(seededTensor(0, [2, 5]), filled('int32', b.shape, 99)), /^ByteMatMul: b does not hold packed/);
  });
});

describe('products with 4-bit weights', () => {
  for (const rows of [1, 2, 5, 40]) {
    it(`cover several blocks of columns with ${rows} rows`, () => {
      const attrs = { depth: 1030, columns: 203 };
      const inputs = { a: seededTensor(1, [rows, 1030]), ...nibbles(1030, 203) };
      expectTensor(runKernel('NibbleMatMul', { inputs, attrs })[0], nibbleProduct(inputs, attrs), 5e-5);
    });
  }
});

describe('a compiled quantised product', () => {
  afterEach(() => {
    disposeCompiled();
    resetOptions();
  });

  const attrs = { depth: 70, columns: 45 };
  const run = (name, inputs) => tf.engine().runKernel(name, inputs, attrs);
  const PRODUCTS = {
    'of bytes with a range for each row': ({ bytes }, a) => run('ByteMatMul', { a, b: bytes }),
    'of bytes with one range': ({ bytes }, a) => run('ByteMatMul', { a, b: bytes, range: run('ByteRange', { x: a }) }),
    'of nibbles': ({ b, scales }, a) => run('NibbleMatMul', { a, b, scales }),
  };
  let weights;
  before(() => {
    const { b, scales } = nibbles(70, 45);
    const bytes = packed({ integers: integers([70, 45], -64, 64), scales: vector(0.002) });
    weights = { bytes: toTensor(bytes), b: toTensor(b), scales: toTensor(scales) };
  });
  after(() => tf.dispose(weights));

  for (const [name, product] of Object.entries(PRODUCTS)) {
    for (const rows of [2, 43]) {
      it(`${name} keeps its bits on ${rows} rows, with steps behind it, in bands and in portions`, async () => {
        cwasm.setDebugOptions({ poison: true, splitEveryOp: true });
        const f = (x) => tf.softmax(tf.tanh(tf.mul(product(weights, tf.softmax(x)), 3)));
        const compiled = agree(f, (i) => [random([rows, 70], i)]);
        assert.equal(expectReplayed(compiled).optimizations.fuse_into_epilogue, 2);
        const x = random([rows, 70], 9);
        const results = [await compiled.async(x), tf.tidy(() => f(x))];
        expectSame(...results);
        tf.dispose([x, results]);
      });
    }
  }
});
