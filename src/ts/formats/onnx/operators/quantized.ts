// Static quantisation. A QLinear operator is its float operator, between DequantizeLinear and QuantizeLinear.
import type { Tensor } from '@tensorflow/tfjs-core';
import { roundToQuantized, type Quantization } from '../../quantization';
import type { StoredType } from '../../weights';
import type { Edge, Node } from '../graph';
import { add, along, binary, cast, clamp, divide, gather, multiply, positions, round, subtract } from '../kernels';
import { elementwise, plain, reshaped, transposed, channelsLast } from '../layout';
import {
  FLAG,
  NUMBER,
  operator,
  required,
  typeOfInput,
  type AttributeSpecs,
  type Emit,
  type Operator,
  type Operators,
} from '../operator';
import { narrowRange, typeOfCode } from '../stored';
import { axisIn, ensure, rankOf, shapeOf, sizeOf, span, type Value } from '../values';
import { refusesType } from './casts';
import { CONV_ATTRIBUTES } from './convolutions';
import { POOL_ATTRIBUTES } from './pools';
import { FLAT_SOFTMAX } from './reductions';

interface Granularity {
  axis: number;
  block_size: number;
}

/** Makes a scale or zero point broadcast over x. It has one value, or one for each slice or block along an axis. */
function spread(parameter: Value | undefined, x: Value, { axis: given, block_size }: Granularity): Value {
  if (!parameter) return parameter!;
  const size = sizeOf(shapeOf(parameter));
  if (size === 1) return reshaped(parameter, []);
  const shape = shapeOf(x);
  const axis = axisIn(given, shape.length);
  if (block_size > 0) return gather(plain(parameter), binary('FloorDiv')(positions(shape[axis]), block_size), axis);
  // The products' own operators may give one for each row or column of each matrix.
  if (rankOf(parameter) > 1) return parameter;
  ensure(size === shape[axis], () => `${size} scales do not fit axis ${axis} of the shape [${shape}]`);
  return reshaped(parameter, along(axis, shape.length, size));
}

const withParameters = ([x, scale, zeroPoint]: Value[], how: Granularity): Value[] => [
  x,
  spread(scale, x, how),
  spread(zeroPoint, x, how),
];

const floatOf = (x: Tensor): Tensor => cast(x, 'float32');

/** The whole numbers as float32. */
export function quantize(x: Tensor, scale: Tensor, zeroPoint: Tensor | undefined, type: StoredType): Tensor {
  const steps = round(divide(x, scale));
  return clamp(zeroPoint ? add(steps, floatOf(zeroPoint)) : steps, ...narrowRange(type)!);
}

/** The scales of a block or of a matrix must not outgrow what they scale. */
const hasSmallParameters = ([x, ...parameters]: Value[]): boolean =>
  parameters.every(
    (parameter) =>
      !parameter || rankOf(parameter) <= 1 || shapeOf(parameter).every((length, axis) => length <= shapeOf(x)[axis]),
  );

const QUANTIZE_ATTRIBUTES = { axis: 1, block_size: 0, output_dtype: 0, precision: NUMBER, saturate: FLAG };

const quantizedType = ({ inputs }: Node, { output_dtype }: { output_dtype: number }): StoredType | undefined =>
  inputs[2] ? inputs[2].type : output_dtype ? typeOfCode(output_dtype) : 'uint8';

const quantizeLinear = operator({
  since: 10,
  inputs: [2, 3],
  attributes: QUANTIZE_ATTRIBUTES,
  types: (node, attributes) => [quantizedType(node, attributes)],
  refuses: (node, attributes) =>
    !narrowRange(quantizedType(node, attributes)) && 'a type that is not an integer of 4 to 16 bits',
  folds: hasSmallParameters,
  run: (inputs, how, node) =>
    elementwise(withParameters(inputs, how), (x, scale, zeroPoint) =>
      cast(quantize(x, scale, zeroPoint, quantizedType(node, how)!), 'int32'),
    ),
});

const dequantizeLinear = operator({
  since: 10,
  inputs: [2, 3],
  attributes: { axis: 1, block_size: 0, output_dtype: 0 },
  types: typeOfInput(1),
  refuses: (_, { output_dtype }) => refusesType(output_dtype),
  folds: hasSmallParameters,
  run: (inputs, how) =>
    elementwise(withParameters(inputs, how), (x, scale, zeroPoint) =>
      multiply(floatOf(zeroPoint ? subtract(x, zeroPoint) : x), scale),
    ),
});

/** QuantizeLinear and then DequantizeLinear, with no integers between them. */
export const requantizer = (quantization: Quantization): Operator => ({
  run: ([x]) => elementwise([x], (reals) => roundToQuantized(reals, quantization)),
});

/** `operand` is the integers, their scale and their zero point. */
const real = (emit: Emit, operand: Edge[], axis?: number): Edge => emit('DequantizeLinear', operand, { axis })[0];

/** A zero point that is left out is 0 of the type of `like`. */
const integers = (emit: Emit, [y]: Edge[], [scale, zeroPoint]: Edge[], like: Edge): Edge[] =>
  emit('QuantizeLinear', [y, scale, zeroPoint ?? emit('CastLike', [0, like])[0]]);

/** A bias of int32 has the product of the operands' scales. */
const realBias = (emit: Emit, bias: Edge | undefined, scales: Edge[], axis: number): Edge | undefined =>
  bias && real(emit, [bias, emit('Mul', scales)[0]], axis);

/** Its inputs are `count` operands of three inputs each, and then the result's scale and zero point. */
function qLinear(op: string, count: number, attributes: AttributeSpecs = {}): Operator {
  return {
    inputs: [2, 3 * count + 2],
    attributes,
    expand(inputs, given, emit) {
      const operands = span(0, count).map((i) => real(emit, inputs.slice(3 * i, 3 * i + 3)));
      return integers(emit, emit(op, operands, given), inputs.slice(3 * count), inputs[0]);
    },
  };
}

/** Moves the last axis to the second place, or back. */
const MOVE_CHANNELS = operator({
  attributes: { last: FLAG },
  run: ([x], { last }) => transposed(x, last ? channelsLast(rankOf(x)) : [0, rankOf(x) - 1, ...span(1, rankOf(x) - 1)]),
});

const qLinearPool = (op: string, attributes: AttributeSpecs): Operator => ({
  inputs: [2, 5],
  attributes: { ...attributes, channels_last: FLAG },
  expand(inputs, { channels_last, ...given }, emit) {
    const moved = (x: Edge[], last: number): Edge[] => (channels_last ? emit(MOVE_CHANNELS, x, { last }) : x);
    return integers(
      emit,
      moved(emit(op, moved([real(emit, inputs.slice(0, 3))], 0), given), 1),
      inputs.slice(3),
      inputs[0],
    );
  },
});

export const QUANTIZED: Operators = {
  DequantizeLinear: dequantizeLinear,
  QLinearConv: operator({
    since: 10,
    inputs: [8, 9],
    attributes: CONV_ATTRIBUTES,
    expand(inputs, attributes, emit) {
      const operands = [
        real(emit, inputs.slice(0, 3)),
        real(emit, inputs.slice(3, 6), 0),
        realBias(emit, inputs[8], [inputs[1], inputs[4]], 0),
      ];
      return integers(emit, emit('Conv', operands, attributes), inputs.slice(6, 8), inputs[0]);
    },
  }),
  QLinearMatMul: {
    since: 10,
    inputs: 8,
    expand: (inputs, _, emit) =>
      integers(
        emit,
        emit('MatMul', [real(emit, inputs.slice(0, 3), -2), real(emit, inputs.slice(3, 6), -1)]),
        inputs.slice(6),
        inputs[0],
      ),
  },
  QuantizeLinear: quantizeLinear,

  'com.microsoft.DequantizeLinear': dequantizeLinear,
  'com.microsoft.QGemm': operator({
    inputs: [6, 9],
    attributes: { alpha: 1, transA: FLAG, transB: FLAG },
    expand(inputs, attributes, emit) {
      const operands = [
        real(emit, inputs.slice(0, 3)),
        real(emit, inputs.slice(3, 6), attributes.transB ? 0 : 1),
        realBias(emit, inputs[6], [inputs[1], inputs[4]], -1),
      ];
      const result = emit('Gemm', operands, { ...attributes, beta: attributes.alpha });
      return inputs[7] ? integers(emit, result, inputs.slice(7), inputs[0]) : result;
    },
  }),
  'com.microsoft.QLinearAdd': qLinear('Add', 2),
  'com.microsoft.QLinearAveragePool': qLinearPool('AveragePool', { ...POOL_ATTRIBUTES, count_include_pad: FLAG }),
  'com.microsoft.QLinearConcat': operator({
    inputs: [5, Infinity],
    attributes: { axis: required(NUMBER) },
    expand(inputs, attributes, emit) {
      const parts = span(0, (inputs.length - 2) / 3).map((i) => real(emit, inputs.slice(2 + 3 * i, 5 + 3 * i)));
      return integers(emit, emit('Concat', parts, attributes), inputs, inputs[2]);
    },
  }),
  'com.microsoft.QLinearGlobalAveragePool': qLinearPool('GlobalAveragePool', {}),
  'com.microsoft.QLinearLeakyRelu': qLinear('LeakyRelu', 1, { alpha: 0.01 }),
  'com.microsoft.QLinearMul': qLinear('Mul', 2),
  'com.microsoft.QLinearSigmoid': qLinear('Sigmoid', 1),
  'com.microsoft.QLinearSoftmax': operator({
    inputs: [2, 5],
    attributes: { axis: -1, opset: required(NUMBER) },
    expand: (inputs, { axis, opset }, emit) =>
      integers(
        emit,
        emit(opset < 13 ? FLAT_SOFTMAX : 'Softmax', [real(emit, inputs.slice(0, 3))], { axis }),
        inputs.slice(3),
        inputs[0],
      ),
  }),
  'com.microsoft.QLinearWhere': {
    inputs: 9,
    expand: ([condition, ...rest], _, emit) =>
      integers(
        emit,
        emit('Where', [condition, real(emit, rest.slice(0, 3)), real(emit, rest.slice(3, 6))]),
        rest.slice(6),
        rest[0],
      ),
  },
  'com.microsoft.QuantizeLinear': quantizeLinear,
};
