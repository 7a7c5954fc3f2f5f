// Which quantised weights stay bytes, and that a layer is then as near to float32 as on LiteRT.js.
import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';
import { footprint, sizeOf, toTensor } from '../support/plain.mjs';
import { CALLS, runHere, runOnLiteRt, withModel } from './tflite/run.mjs';
import { as, byte, f32, holding, i32, int, noise, oneNode, weights, writeModel } from './tflite/write.mjs';

const [SAME, NONE, RELU6, YES] = [byte(0), byte(0), byte(3), byte(1)];
const [DEPTH, COLUMNS] = [203, 150];
const X_SCALE = 1 / 64;

function stored(type, shape, scale, zeroPoint = 0) {
  const [low, high] = type === 'uint8' ? [0, 255] : [-127, 127];
  return holding(as(type, f32(...shape), { scale, zeroPoint }), noise(sizeOf(shape), low, high).map(Math.round));
}

function realOf({ shape, values, scale, zeroPoint = 0 }) {
  const rowLength = values.length / shape[0];
  const real = (value, i) => (value - zeroPoint) * (scale[Math.floor(i / rowLength)] ?? scale);
  return holding(f32(...shape), values.map(real));
}

const SCALES = noise(COLUMNS, 0.001, 0.002);
const connected = { op: 'FULLY_CONNECTED', rows: [2, 9], taps: [], options: [8, NONE, byte(0), YES, YES] };
const conv = { op: 'CONV_2D', rows: [1, 5, 6], taps: [1, 1], options: [1, SAME, int(1), int(1), RELU6] };
const batched = (shape, adjY) => ({ op: 'BATCH_MATMUL', rows: [2, 9], shape, options: [101, byte(0), adjY, YES] });

/** The file, and the same layer in float32. A static one has `activations`, which it quantises at its edges. */
function filesOf(
  { op, rows, outRows = rows, taps, options, shape = [COLUMNS, ...taps, DEPTH] },
  { type = 'int8', scale, zeroPoint, activations },
) {
  const [x, y] = [f32(...rows, DEPTH), f32(...outRows, COLUMNS)];
  const matrix = stored(type, shape, scale, zeroPoint);
  const layer = (...operands) => ({ op, inputs: operands.slice(1), outputs: [operands[0]], options });
  const fileOf = (...nodes) => writeModel({ inputs: [x], outputs: [y], nodes });
  if (!activations) {
    const bias = op === 'BATCH_MATMUL' ? [] : [weights(COLUMNS)];
    return [matrix, realOf(matrix)].map((each) => fileOf(layer(y, x, each, ...bias)));
  }
  const biasScale = Array.isArray(scale) ? scale.map((each) => each * X_SCALE) : scale * X_SCALE;
  const bias = stored('int32', [COLUMNS], biasScale);
  const middle = type === 'uint8' ? 128 : 0;
  const input = as(type, x, { scale: X_SCALE, zeroPoint: middle - 5 });
  const output = as(type, y, { scale: 1 / 8, zeroPoint: middle });
  const edges = [{ op: 'QUANTIZE', inputs: [x], outputs: [input] }, { op: 'DEQUANTIZE', inputs: [output], outputs: [y] }]; // prettier-ignore
  return [
    fileOf(edges[0], layer(output, input, matrix, bias), edges[1]),
    fileOf(layer(y, x, realOf(matrix), realOf(bias))),
  ];
}

const distance = (a, b) => Math.sqrt(a.reduce((sum, value, i) => sum + (value - b[i]) ** 2, 0));

/** The kernels of a call, and the bytes that the loaded model holds. */
function inspect(bytes, inputs) {
  const before = footprint().bytes;
  return withModel(bytes, async (model) => {
    const held = footprint().bytes - before;
    const { kernelNames } = await tf.profile(() => model.execute(inputs.map(toTensor)));
    return { held, kernelNames };
  });
}

const inputFor = (rows, seed) => ({ dtype: 'float32', shape: [...rows, DEPTH], values: noise(sizeOf(rows) * DEPTH, -1, 1.5, seed) }); // prettier-ignore

describe('8-bit weights stay bytes, no further from float32 than on LiteRT.js, in', () => {
  const strided = { ...conv, outRows: [1, 3, 2], options: [1, SAME, int(3), int(2), NONE] };
  for (const [name, layer, how] of [
    ['a dynamic-range layer', connected, { scale: 0.002 }],
    ['one with a scale for each column', connected, { scale: SCALES }],
    ['a dynamic-range convolution', conv, { scale: SCALES }],
    ['a batch product', batched([DEPTH, COLUMNS], byte(0)), { scale: 0.002 }],
    ['one with transposed weights', batched([COLUMNS, DEPTH], YES), { scale: 0.002 }],
    ['a static layer', connected, { scale: 0.002, activations: true }],
    ['a static convolution with strides', strided, { scale: SCALES, activations: true }],
    ['a static convolution of uint8', conv, { type: 'uint8', scale: 0.002, zeroPoint: 125, activations: true }],
  ]) {
    it(name, async () => {
      const [bytes, floatBytes] = filesOf(layer, how);
      const calls = Array.from({ length: CALLS }, (_, call) => [inputFor(layer.rows, call + 1)]);
      const all = (results) => results.flatMap(([y]) => [...(y.dtype ? y.values : y)]);
      const exact = all(await runOnLiteRt(floatBytes, calls));
      const [ours, theirs] = [all(await runHere(bytes, calls)), all(await runOnLiteRt(bytes, calls))];
      // Where both round alike, the errors differ by float32's rounding alone.
      assert.ok(distance(ours, exact) <= 1.001 * distance(theirs, exact), `${distance(ours, exact)} and ${distance(theirs, exact)}`); // prettier-ignore
      const { held, kernelNames } = await inspect(bytes, calls[0]);
      assert.ok(kernelNames.includes('ByteMatMul') && held < 1.3 * DEPTH * COLUMNS, `${kernelNames} on ${held} bytes`);
    });
  }
});

describe('a TFLite file', () => {
  it('multiplies in float32 by 8-bit weights that it dequantises itself', async () => {
    const [x, matrix, y] = [f32(2, DEPTH), f32(COLUMNS, DEPTH), f32(2, COLUMNS)];
    const nodes = [
      { op: 'DEQUANTIZE', inputs: [stored('int8', matrix.shape, 0.002)], outputs: [matrix] },
      { op: 'FULLY_CONNECTED', inputs: [x, matrix], outputs: [y], options: [8, NONE] },
    ];
    const { kernelNames } = await inspect(writeModel({ inputs: [x], outputs: [y], nodes }), [inputFor([2], 1)]);
    assert.deepEqual(kernelNames, ['_FusedMatMul']);
  });

  for (const [op, scale, zeroPoint] of [
    ['EMBEDDING_LOOKUP', SCALES],
    ['GATHER', 0.25, 3],
  ]) {
    // prettier-ignore
    it(`keeps the table of ${op} in bytes`, async () => {
      const table = stored('int8', [COLUMNS, 200], scale, zeroPoint);
      const isLookup = op === 'EMBEDDING_LOOKUP';
      const y = isLookup ? f32(3, 200) : as('int8', f32(3, 200), { scale, zeroPoint });
      const bytes = writeModel(oneNode(op, isLookup ? [i32(3), table] : [table, i32(3)], y));
      const rows = { dtype: 'int32', shape: [3], values: [149, 0, 77] };
      const { values } = isLookup ? realOf(table) : table;
      const [[gathered]] = await runHere(bytes, [[rows]]);
      const expected = rows.values.flatMap((row) => values.slice(200 * row, 200 * row + 200));
      assert.equal(distance(expected.map(Math.fround), gathered.values), 0);
      assert.ok((await inspect(bytes, [rows])).held < 1.1 * table.values.length);
    });
  }
});
