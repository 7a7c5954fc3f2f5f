// Dynamic quantisation, and the products of integers that follow it.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { Edge } from '../graph';
import {
  along,
  cast,
  clamp,
  divide,
  equal,
  maximum,
  minimum,
  negate,
  reduce,
  round,
  select,
  subtract,
} from '../kernels';
import { elementwise, orderOf, permuted, reshaped, tensorIn } from '../layout';
import { NUMBER, operator, required, typed, type Emit, type Operators } from '../operator';
import { codeOfType } from '../stored';
import { axisIn, rankOf, shapeOf, sizeOf, span } from '../values';
import { CONV_ATTRIBUTES } from './convolutions';
import { quantize } from './quantized';

/** Integers less their zero point, which is one number, or one for each slice along an axis. */
const CENTER = operator({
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

/** The range is widened to hold 0, and spread over the 255 steps of a uint8. */
function quantizeByRange(x: Tensor): Tensor[] {
  const all = span(0, x.rank);
  const least = minimum(reduce('Min', x, all), 0);
  const range = subtract(maximum(reduce('Max', x, all), 0), least);
  const scale = select(equal(range, 0), 1, divide(range, 255));
  const zeroPoint = round(clamp(divide(negate(least), scale), 0, 255));
  return [cast(quantize(x, scale, zeroPoint, 'uint8'), 'int32'), scale, cast(zeroPoint, 'int32')];
}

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
    types: typed('uint8', 'float32', 'uint8'),
    run([x]) {
      const [y, scale, zeroPoint] = quantizeByRange(tensorIn(x));
      return [permuted(y, orderOf(x)), scale, zeroPoint];
    },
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
