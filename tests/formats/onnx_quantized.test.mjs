// Which quantised weights stay small, and that they give what ONNX Runtime Web does.
import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';
import { footprint, toTensor } from '../support/plain.mjs';
import { expectOutputs, runOnOnnxRuntime, withModel } from './onnx/run.mjs';
import { constant, f32, fed, node, op, scalar, weights, writeModel } from './onnx/write.mjs';

const [DEPTH, COLUMNS] = [203, 150];
const RANGES = { int8: { min: -127, max: 127 }, uint8: { min: 0, max: 255 } };
const stored = (type, shape, range = RANGES[type]) => constant(fed(type, shape, range));
const scales = (...shape) => constant(fed('float32', shape, { min: 0.001, max: 0.002 }));

/** As ONNX Runtime's quantiser writes a product. */
function dynamic(matrix, scale, zeroPoint, x = f32(2, 5, DEPTH)) {
  const [a, aScale, aZero] = node('DynamicQuantizeLinear', [x], {}, 3);
  const sums = op('Cast', [op('MatMulInteger', [a, matrix, aZero, zeroPoint])], { to: 1 });
  return op('Mul', [sums, op('Mul', [aScale, scale])]);
}

function requantized(x, type) {
  const parameters = [0.02, scalar(type === 'uint8' ? 100 : -9, type)];
  return op('DequantizeLinear', [op('QuantizeLinear', [x, ...parameters]), ...parameters]);
}

const dequantized = (shape, axis) => op('DequantizeLinear', [stored('int8', shape), scales(shape.at(axis))], { axis });

function nibbles(rows, zeroPoints) {
  const blocks = Math.ceil(DEPTH / 32);
  const inputs = [f32(rows, DEPTH), stored('uint8', [COLUMNS, blocks, 16]), scales(COLUMNS, blocks), zeroPoints];
  return op('com.microsoft.MatMulNBits', inputs, { K: DEPTH, N: COLUMNS, bits: 4, block_size: 32 });
}

const MATRIX = [DEPTH, COLUMNS];
const shared = [stored('int8', MATRIX), scales(), null];

// Each has the kernel that must serve it, and the most bytes that the model may hold for each weight.
// prettier-ignore
const CASES = [
  ['a dynamic product', dynamic(stored('int8', MATRIX), scales(COLUMNS), stored('int8', [COLUMNS], { min: -3, max: 3 }))],
  ['one of uint8', dynamic(stored('uint8', MATRIX), scales(), scalar(121, 'uint8'))],
  ['one of 7 bits', dynamic(stored('uint8', MATRIX, { min: 0, max: 127 }), scales(), scalar(64, 'uint8'))],
  ['two that share their weights', op('Add', [dynamic(...shared), dynamic(...shared)])],
  ['DynamicQuantizeMatMul', op('com.microsoft.DynamicQuantizeMatMul', [f32(1, DEPTH), stored('int8', MATRIX), scales(COLUMNS), null, weights(COLUMNS)])],
  ['a static MatMul', op('MatMul', [requantized(f32(2, 5, DEPTH), 'uint8'), dequantized(MATRIX, -1)])],
  ['a static Gemm', op('Gemm', [requantized(f32(3, DEPTH), 'int8'), dequantized([COLUMNS, DEPTH], 0), weights(COLUMNS)], { transB: 1 })],
  ['a static pointwise Conv', op('Conv', [requantized(f32(2, DEPTH, 3, 4), 'uint8'), dequantized([COLUMNS, DEPTH, 1, 1], 0), weights(COLUMNS)])],
  ['MatMulNBits of one row', nibbles(1), 'NibbleMatMul', 0.8],
  ['MatMulNBits with zero points', nibbles(9, stored('uint8', [COLUMNS, 4])), 'NibbleMatMul', 0.95],
  ['a table', op('DequantizeLinear', [op('Gather', [stored('uint8', [COLUMNS, 200]), fed('int64', [2, 2], [0, -1, 77, 149])]), 0.1, scalar(7, 'uint8')]), 'DecodeElements', 1.05],
];

function inspect({ bytes, feeds }) {
  const before = footprint().bytes;
  return withModel(bytes, async (model) => {
    const held = footprint().bytes - before;
    return { held, ...(await tf.profile(() => model.execute(feeds.map(toTensor)))) };
  });
}

describe('quantised weights stay small, and agree with ONNX Runtime Web, in', () => {
  for (const [name, output, kernel = 'ByteMatMul', bytesPerWeight = 1.3] of CASES) {
    it(name, async () => {
      const file = writeModel(output);
      await expectOutputs(file, await runOnOnnxRuntime(file), 2e-5);
      const { held, kernelNames } = await inspect(file);
      assert.ok(
        kernelNames.includes(kernel) && held < bytesPerWeight * DEPTH * COLUMNS,
        `${kernelNames} on ${held} bytes`,
      );
    });
  }
});

describe('a static product stays in float32 where', () => {
  const x = () => requantized(f32(3, DEPTH), 'uint8');
  for (const [name, output] of [
    ['its scales lie along the depth', op('MatMul', [requantized(f32(3, 150), 'uint8'), dequantized([150, 150], 0)])],
    ['its rows are not quantised', op('MatMul', [f32(3, DEPTH), dequantized(MATRIX, 1)])],
    ['it has too few columns', op('MatMul', [x(), dequantized([DEPTH, 8], 1)])],
    ['it has a factor', op('Gemm', [x(), dequantized(MATRIX, 1)], { alpha: 0.5 })],
  ]) {
    it(name, async () => {
      const file = writeModel(output);
      await expectOutputs(file, await runOnOnnxRuntime(file), 2e-5);
      assert.ok(!(await inspect(file)).kernelNames.includes('ByteMatMul'));
    });
  }
});
