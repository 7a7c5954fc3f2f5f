// Dynamic quantisation, and the products of integers that follow it.
import type { Edge } from '../graph';
import { along, cast, kernel, subtract, unstack } from '../kernels';
import { elementwise, orderOf, permuted, reshaped, tensorIn } from '../layout';
import { NUMBER, operator, required, typed, type Emit, type Operator, type Operators } from '../operator';
import { codeOfType } from '../stored';
import { axisIn, rankOf, shapeOf, sizeOf } from '../values';
import { CONV_ATTRIBUTES } from './convolutions';
import { quantize } from './quantized';

/** Integers less their zero point, which is one number, or one for each slice along an axis. */
export const CENTER = operator({
  inputs: 2,
  attributes: { axis: required(NUMBER) },
  types: typed('int32'),
  folds: ([, zeroPoint]) => rankOf(zeroPoint) <= 1,
  run([x, zeroPoint], { axis }) {
    const [rank, size] = [rankOf(x), sizeOf(shapeOf(zeroPoint))];
    const isVector = rankOf(zeroPoint) === 1 && size > 1;
    return elementwise(
      [x, isVector ? reshaped(zeroPoint, along(axisIn(axis, rank), rank, size)) : zeroPoint],
      subtract,
    );
  },
});

const asType = (emit: Emit, x: Edge[], type: 'float32' | 'int32'): Edge[] => emit('Cast', x, { to: codeOfType(type) });

const centered = (emit: Emit, x: Edge, zeroPoint: Edge | undefined, axis: number): Edge[] =>
  zeroPoint ? emit(CENTER, [x, zeroPoint], { axis }) : asType(emit, [x], 'int32');

function scaledProduct(emit: Emit, [a, b, aScale, bScale, aZero, bZero, bias]: Edge[]): Edge[] {
  const [sums] = asType(emit, emit('MatMulInteger', [a, b, aZero, bZero]), 'float32');
  const result = emit('Mul', [sums, ...emit('Mul', [aScale, bScale])]);
  return bias ? emit('Add', [...result, bias]) : result;
}

/** The scale and zero point that spread the values of x, and 0, over the 255 steps of a uint8. */
const FIND_RANGE: Operator = { run: ([x]) => kernel('ByteRange', { x: tensorIn(x) }) };

export const QUANTIZE_BY_RANGE: Operator = {
  inputs: 2,
  outputs: 3,
  types: typed('uint8', 'float32', 'uint8'),
  run([x, range]) {
    const [scale, zeroPoint] = unstack(tensorIn(range), 0);
    const y = cast(quantize(tensorIn(x), scale, zeroPoint, 'uint8'), 'int32');
    return [permuted(y, orderOf(x)), scale, cast(zeroPoint, 'int32')];
  },
};

export const INTEGER_PRODUCTS: Operators = {
  // The convolution is float32's, whose sums of whole numbers are exact up to 2^24.
  ConvInteger: operator({
    since: 10,
    inputs: [2, 4],
    attributes: CONV_ATTRIBUTES,
    expand([x, w, xZero, wZero], attributes, emit) {
      const operands = [centered(emit, x, xZero, 1), centered(emit, w, wZero, 0)].flatMap((operand) =>
        asType(emit, operand, 'float32'),
      );
      return asType(emit, emit('Round', emit('Conv', operands, attributes)), 'int32');
    },
  }),
  DynamicQuantizeLinear: {
    since: 11,
    outputs: 3,
    expand: ([x], _, emit) => emit(QUANTIZE_BY_RANGE, [x, ...emit(FIND_RANGE, [x])], {}, 3),
  },
  MatMulInteger: {
    since: 10,
    inputs: [2, 4],
    expand: ([a, b, aZero, bZero], _, emit) =>
      emit('MatMul', [...centered(emit, a, aZero, -2), ...centered(emit, b, bZero, -1)]),
  },

  'com.microsoft.DynamicQuantizeMatMul': {
    inputs: [3, 5],
    expand([x, b, bScale, bZero, bias], _, emit) {
      const [a, aScale, aZero] = emit('DynamicQuantizeLinear', [x], {}, 3);
      return scaledProduct(emit, [a, b, aScale, bScale, aZero, bZero, bias]);
    },
  },
  'com.microsoft.MatMulIntegerToFloat': { inputs: [4, 7], expand: (inputs, _, emit) => scaledProduct(emit, inputs) },
};
