// Which sparse weights stay sparse, and that a layer gives the same results either way.
import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';
import { expectTensor, footprint, sizeOf, toPlain, toTensor } from '../support/plain.mjs';
import { CALLS, expectRefusedFile, runHere, withModel } from './tflite/run.mjs';
import { as, byte, f32, holding, int, noise, weights, writeModel } from './tflite/write.mjs';

const [SAME, VALID, RELU6, YES] = [byte(0), byte(1), byte(3), byte(1)];

/** One matrix as [dense, sparse], in blocks of `block` places. Its values fit float16. */
function matrices(shape, density, block = 1) {
  const length = shape.at(-1) / block;
  const kept = noise(sizeOf(shape) / block, 0, 1, 1).map((chance) => chance < density);
  const dense = noise(sizeOf(shape), -8, 8, 2).map((value, i) =>
    kept[Math.floor(i / block)] ? Math.round(value) / 16 : 0,
  );
  const [segments, indices] = [[0], []];
  kept.forEach((isKept, i) => {
    if (isKept) indices.push(i % length);
    if ((i + 1) % length === 0) segments.push(indices.length);
  });
  const levels = [...shape.slice(0, -1), [segments, indices], ...(block > 1 ? [block] : [])];
  const sparsity = { order: [...levels.keys()], blockMap: block > 1 ? [shape.length - 1] : [], levels };
  const stored = dense.filter((_, i) => kept[Math.floor(i / block)]);
  return [holding(f32(...shape), dense), { ...holding(f32(...shape), stored), sparsity }];
}

/** The nodes of `before` lead from the stored weights to the layer. */
function fileOf({ op, x, y, options, before = [] }, stored, bias) {
  const nodes = before.map((name, i) => ({
    op: name,
    outputs: [as(before[i + 1] ? stored.type : 'float32', f32(...stored.shape))],
  }));
  nodes.forEach((node, i) => (node.inputs = i ? nodes[i - 1].outputs : [stored]));
  const inputs = [x, nodes.at(-1)?.outputs[0] ?? stored, bias];
  return writeModel({ inputs: [x], outputs: [y], nodes: [...nodes, { op, inputs, outputs: [y], options }] });
}

const conv = (x, y, [down, across] = [1, 1], pad = SAME) => ({
  op: 'CONV_2D',
  x: f32(...x),
  y: f32(...y),
  options: [1, pad, int(across), int(down), RELU6],
  before: ['DENSIFY'],
});
const connected = (x, y, ...more) => ({
  op: 'FULLY_CONNECTED',
  x: f32(...x),
  y: f32(...y),
  options: [8, RELU6, byte(0), ...more],
});

const POINTWISE = conv([2, 9, 7, 140], [2, 9, 7, 50]);

// prettier-ignore
const LAYERS = [
  ['a 1 x 1 convolution', true, POINTWISE, [[50, 1, 1, 140], 0.25]],
  ['one in float16', true, { ...POINTWISE, type: 'float16', before: ['DENSIFY', 'DEQUANTIZE'] }, [[50, 1, 1, 140], 0.25]],
  ['one with strides', true, conv([1, 19, 20, 64], [1, 10, 7, 48], [2, 3]), [[48, 1, 1, 64], 0.2]],
  ['one with strides and no padding', true, conv([1, 20, 19, 64], [1, 7, 10, 48], [3, 2], VALID), [[48, 1, 1, 64], 0.2]],
  ['one with no weight at all', true, POINTWISE, [[50, 1, 1, 140], 0]],
  ['a fully connected layer in blocks', true, connected([5, 8, 2, 40], [40, 60]), [[60, 80], 0.2, 4]],
  ['one that keeps its axes', true, connected([5, 8, 80], [5, 8, 60], YES), [[60, 80], 0.2]],
  ['one row and very few weights', true, connected([1, 300], [1, 200]), [[200, 300], 0.03]],
  ['one row and more weights', false, connected([1, 300], [1, 200]), [[200, 300], 0.25]],
  ['a convolution with few zeros', false, POINTWISE, [[50, 1, 1, 140], 0.8]],
  ['one with few channels', false, conv([1, 20, 20, 8], [1, 20, 20, 8]), [[8, 1, 1, 8], 0.25]],
  ['one with several taps', false, conv([1, 9, 9, 64], [1, 9, 9, 48]), [[48, 3, 1, 64], 0.1]],
  ['one with groups', false, conv([1, 9, 9, 128], [1, 9, 9, 48]), [[48, 1, 1, 64], 0.1]],
];

describe('sparse TFLite weights', () => {
  for (const [name, staysSparse, layer, matrix] of LAYERS) {
    it(`${staysSparse ? 'stay sparse' : 'become dense'} for ${name}`, async () => {
      const [dense, sparse] = matrices(...matrix);
      const bias = weights(dense.shape[0]);
      const { shape } = layer.x;
      const calls = Array.from({ length: CALLS }, (_, i) => [
        { dtype: 'float32', shape, values: noise(sizeOf(shape), -3, 3, i) },
      ]);
      const expected = await runHere(fileOf({ ...layer, before: [] }, dense, bias), calls);
      const before = tf.memory().numBytes;
      await withModel(fileOf(layer, as(layer.type ?? 'float32', sparse), bias), (model) => {
        assert.equal(tf.memory().numBytes - before < 2 * dense.values.length, staysSparse);
        calls.forEach(([x], i) => expectTensor(toPlain(model.execute(toTensor(x))), expected[i][0], 1e-5));
        assert.equal(model.explain().reason, null);
      });
    });
  }

  it('take under half the heap of one dense copy, once compiled too', async () => {
    const [dense, sparse] = matrices([400, 1, 1, 300], 0.1);
    const before = footprint().bytes;
    await withModel(fileOf(conv([1, 7, 7, 300], [1, 7, 7, 400]), sparse), (model) => {
      for (let i = 0; i < CALLS; i++) tf.tidy(() => void model.execute(tf.ones([1, 7, 7, 300])));
      assert.ok(footprint().bytes - before < 2 * dense.values.length);
    });
  });

  it('are refused with a bad index, too few values or a bad stride', async () => {
    const spoil = (change, layer = POINTWISE) => {
      const [, sparse] = matrices([50, 1, 1, 140], 0.25);
      change(sparse);
      return fileOf(layer, sparse);
    };
    await expectRefusedFile(
      spoil(({ sparsity }) => (sparsity.levels[3][1][9] = 140)),
      /sparse tensor .* not in \[0, 140\)/,
    );
    await expectRefusedFile(
      spoil(({ values }) => values.pop()),
      /a tensor of float32 has the shape \[\d+\], but \d+ bytes/,
    );
    await expectRefusedFile(
      spoil(() => {}, conv([2, 9, 7, 140], [2, 9, 7, 50], [-1, 1])),
      /CONV_2D with the strides -1 and 1/,
    );
  });
});
