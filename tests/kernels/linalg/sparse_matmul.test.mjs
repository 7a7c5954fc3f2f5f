import assert from 'node:assert/strict';
import { agree, disposeCompiled, expectReplayed, expectSame, random } from '../../compile/support.mjs';
import { cwasm, tf } from '../../support/backend.mjs';
import { expectRefusal, expectTensor, toPlain } from '../../support/plain.mjs';

const run = (name, inputs, attrs) => tf.engine().runKernel(name, inputs, attrs);
const pack = (positions, values, sizes) =>
  run('PackSparseMatrix', { positions: tf.tensor1d(positions, 'int32'), values: tf.tensor1d(values) }, sizes);

/** About a quarter of a random matrix, as `dense` weights and as a function that multiplies by them. */
function layer(depth, columns, activation) {
  const all = random([columns, depth], 1);
  const dense = tf.where(tf.greater(random([columns, depth], 2), 0.5), all, tf.zerosLike(all));
  const values = Array.from(dense.dataSync());
  const positions = [...values.keys()].filter((i) => values[i] !== 0);
  const [b, bias] = [pack(positions, values.filter(Boolean), { depth, columns }), random([columns], 3)];
  return { dense, bias, multiply: (a) => run('PackedSparseMatMul', { a, b, bias }, { depth, columns, activation }) };
}

describe('a sparse product', () => {
  afterEach(disposeCompiled);

  it('agrees with the dense one, and has the same bits on every tile', () => {
    for (const depth of [5, 128, 300]) {
      const { dense, bias, multiply } = layer(depth, 70, 'relu6');
      for (const rows of [1, 3, 4, 28, 29, 32, 33, 52, 53, 131]) {
        const a = random([rows, depth], rows);
        // The third use reads XNNPACK's form from the cache.
        const [usual, ...others] = [undefined, 'short', 'tall', 'tall', 'tall'].map((tile) => {
          cwasm.setDebugOptions({ poison: true, tile });
          return multiply(a);
        });
        expectTensor(
          usual,
          toPlain(tf.fused.matMul({ a, b: dense, transposeB: true, bias, activation: 'relu6' })),
          1e-5,
        );
        for (const other of others) expectSame(other, usual);
      }
    }
  });

  it('keeps NaN through its clamp, except where no weight is stored', () => {
    const sizes = { depth: 2, columns: 4 };
    const inputs = { a: tf.tile([[NaN, 2]], [40, 1]), b: pack([0, 3, 6], [1, 5, 0], sizes) };
    const y = run('PackedSparseMatMul', inputs, { ...sizes, activation: 'relu6' });
    assert.deepEqual(y.arraySync(), new Array(40).fill([NaN, 6, 0, NaN]));
  });

  it('refuses positions outside the matrix', () => {
    for (const position of [-1, 6]) {
      expectRefusal(() => pack([0, position], [1, 1], { depth: 2, columns: 3 }), /^PackSparseMatrix: .* \[0, 6\)/);
    }
  });

  it('refuses words that are no matrix of its sizes', () => {
    const multiply = (words, depth) => () =>
      run('PackedSparseMatMul', { a: tf.ones([40, depth]), b: tf.tensor1d(words, 'int32') }, { depth, columns: 1 });
    const ONE = 0x3f800000;
    assert.deepEqual(multiply([0, 1, ONE, 2], 3)().arraySync(), new Array(40).fill([1]));
    // prettier-ignore
    const SPOILED = [
      [3, [0, 1, ONE, 3]], [3, [0, 20, ...new Array(20).fill(ONE), 0, 3, 0, 0, 0]],
      [130, [0, 1, 1, ONE, 128]], [130, [0, 0, 1, ONE, 2]],
      [130, []], [130, [0, 0]], [130, [0, 0, -1]], [130, [1, 1, 1, ONE, 0]], [130, [0, 2, 1, ONE, 0]], [130, [0, 1, 2, ONE, 0]],
    ];
    for (const [depth, words] of SPOILED) {
      expectRefusal(multiply(words, depth), /^PackedSparseMatMul: the indices in b do not fit depth \d+ and 1 columns/);
    }
  });

  it('takes steps, runs in bands and writes into a concat, with the same bits', () => {
    cwasm.setDebugOptions({ poison: true, splitEveryOp: true, tile: process.env.CWASM_TILE });
    const [expand, project, filter] = [layer(18, 150, 'elu'), layer(150, 18), random([3, 3, 150, 1])];
    const block = (x) => tf.add(project.multiply(tf.depthwiseConv2d(expand.multiply(x), filter, 1, 'same')), x);
    const joined = (x) => tf.concat([tf.tanh(expand.multiply(x)), x], 3);
    const [banded, placed] = [block, joined].map((f) => expectReplayed(agree(f, (i) => [random([2, 17, 13, 18], i)])));
    assert.deepEqual(banded.optimizations, { fuse_into_epilogue: 1, run_in_bands: 3 });
    assert.deepEqual(placed.optimizations, { fuse_into_epilogue: 1, write_into_concat: 1 });
  });

  it('lets the event loop run inside it', async () => {
    const { multiply } = layer(500, 500);
    const a = random([2000, 500]);
    const f = agree(multiply, () => [a], 3);
    let [turns, pending] = [0, true];
    const turn = () => pending && (turns++, setImmediate(turn));
    setImmediate(turn);
    const result = await f.async(a).finally(() => (pending = false));
    assert.ok(turns > 1);
    expectSame(result, multiply(a));
  });
});
