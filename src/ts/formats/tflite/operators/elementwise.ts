// The operators that work element by element.
import { add, floor, mul, sigmoid, square, tensor2d, type Tensor } from '@tensorflow/tfjs-core';
import { roundToQuantized } from '../../quantization';
import { BITS, dtypeOf, type StoredType } from '../../weights';
import { clampTo, holdsRangeOf } from '../endings';
import type { FileTensor } from '../file';
import { define, ONE_OR_MORE, type Operator, type Operators } from '../operator';
import { activation, flag, float, floatList, moot, type Fields } from '../options';
import { kernel, reshape, select } from '../tensors';

const unary = (name: string): Operator => ({ inputs: 1, run: ([x]) => kernel(name, { x }) });
const ofComplex = (name: string): Operator => ({ inputs: 1, run: ([input]) => kernel(name, { input }) });
const binary = (name: string, options?: Fields): Operator => ({
  inputs: 2,
  options,
  run: ([a, b]) => kernel(name, { a, b }),
});
const clamp = (low: number, high: number): Operator => ({ inputs: 1, run: ([x]) => clampTo([low, high])(x) });

const ACTIVATED = { fused_activation_function: activation };
const SUMMED = { ...ACTIVATED, pot_scale_int16: moot };

const storedDtypeOf = ({ quantization, dtype }: FileTensor): string | undefined =>
  quantization ? dtypeOf(quantization.type) : dtype;

/** x * P(X < x), where the approximation's (1 + tanh(u)) / 2 is sigmoid(2 * u). */
function gelu(x: Tensor, approximate: boolean): Tensor {
  if (!approximate) return kernel('Gelu', { x });
  const slope = 2 * Math.sqrt(2 / Math.PI);
  return mul(sigmoid(mul(add(mul(square(x), 0.044715 * slope), slope), x)), x);
}

export const ELEMENTWISE: Operators = {
  ABS: unary('Abs'),
  ADD: binary('Add', SUMMED),
  ADD_N: { inputs: ONE_OR_MORE, run: (inputs) => kernel('AddN', inputs) },
  ATAN2: binary('Atan2'),
  BITCAST: {
    inputs: 1,
    takesIntegers: true,
    prepare({ inputs: [from], outputs: [to] }) {
      const [fromBits, toBits] = [from, to].map(({ type }) => BITS[type as StoredType]);
      const areWords = [from, to].every(({ type }) => type === 'float32' || type === 'int32');
      // Narrow integers wrap around to their new type, as any result does.
      const areNarrow = from.dtype === 'int32' && to.dtype === 'int32' && fromBits === toBits && toBits < 32;
      if (!areWords && !areNarrow) throw new Error(`${from.type} to ${to.type}`);
      return ([x]) => kernel('Bitcast', { x }, { dtype: storedDtypeOf(to) });
    },
  },
  BITWISE_XOR: binary('BitwiseXor'),
  BUCKETIZE: define({
    inputs: 1,
    options: { boundaries: floatList },
    run([x], { boundaries }) {
      const inputs = { sortedSequence: tensor2d(boundaries, [1, boundaries.length]), values: reshape(x, [1, x.size]) };
      return reshape(kernel('SearchSorted', inputs, { side: 'right' }), x.shape);
    },
  }),
  CAST: {
    inputs: 1,
    options: { in_data_type: moot, out_data_type: moot },
    takesIntegers: true,
    prepare({ outputs: [to] }) {
      return ([x]) => kernel('Cast', { x }, { dtype: storedDtypeOf(to) });
    },
  },
  CEIL: unary('Ceil'),
  COMPLEX_ABS: unary('ComplexAbs'),
  COS: unary('Cos'),
  // The graph holds every tensor dense and real already.
  DENSIFY: { inputs: 1, run: ([x]) => x },
  DEQUANTIZE: { inputs: 1, run: ([x]) => x },
  DIV: {
    inputs: 2,
    options: ACTIVATED,
    run: ([a, b]) => kernel(a.dtype === 'int32' ? 'TruncateDiv' : 'RealDiv', { a, b }),
  },
  ELU: unary('Elu'),
  EQUAL: binary('Equal'),
  EXP: unary('Exp'),
  FLOOR: unary('Floor'),
  // The kernel FloorDiv gives int32.
  FLOOR_DIV: {
    inputs: 2,
    run: ([a, b]) => (a.dtype === 'int32' ? kernel('FloorDiv', { a, b }) : floor(kernel('RealDiv', { a, b }))),
  },
  FLOOR_MOD: binary('Mod'),
  GELU: define({ inputs: 1, options: { approximate: flag }, run: ([x], { approximate }) => gelu(x, approximate) }),
  GREATER: binary('Greater'),
  GREATER_EQUAL: binary('GreaterEqual'),
  HARD_SWISH: unary('HardSwish'),
  IMAG: ofComplex('Imag'),
  LEAKY_RELU: { inputs: 1, options: { alpha: float }, run: ([x], options) => kernel('LeakyRelu', { x }, options) },
  LESS: binary('Less'),
  LESS_EQUAL: binary('LessEqual'),
  LOG: unary('Log'),
  LOGICAL_AND: binary('LogicalAnd'),
  LOGICAL_NOT: unary('LogicalNot'),
  LOGICAL_OR: binary('LogicalOr'),
  LOGISTIC: unary('Sigmoid'),
  MAXIMUM: { ...binary('Maximum'), keepsRange: true },
  MINIMUM: { ...binary('Minimum'), keepsRange: true },
  MUL: binary('Multiply', ACTIVATED),
  NEG: unary('Neg'),
  NOT_EQUAL: binary('NotEqual'),
  POW: binary('Pow'),
  PRELU: { inputs: 2, run: ([x, alpha]) => kernel('Prelu', { x, alpha }) },
  QUANTIZE: {
    inputs: 1,
    clampsItself: true,
    prepare({ inputs, outputs: [output] }) {
      const { quantization } = output;
      if (!quantization) throw new Error('a result that has no scale');
      // As between uint8 and int8, where only the zero point changes.
      const isSame = inputs[0].quantization?.scale === quantization.scale && holdsRangeOf(inputs, output);
      return ([x]) => (isSame ? x : roundToQuantized(x, quantization));
    },
  },
  REAL: ofComplex('Real'),
  RELU: unary('Relu'),
  RELU6: unary('Relu6'),
  RELU_0_TO_1: clamp(0, 1),
  RELU_N1_TO_1: clamp(-1, 1),
  RIGHT_SHIFT: binary('RightShift'),
  ROUND: unary('Round'),
  RSQRT: unary('Rsqrt'),
  SELECT: { inputs: 3, keepsRange: true, run: ([condition, t, e]) => kernel('Select', { condition, t, e }) },
  SELECT_V2: { inputs: 3, keepsRange: true, run: ([condition, t, e]) => select(condition, t, e) },
  SIGN: unary('Sign'),
  SIN: unary('Sin'),
  SQRT: unary('Sqrt'),
  SQUARE: unary('Square'),
  SQUARED_DIFFERENCE: binary('SquaredDifference'),
  SUB: binary('Sub', SUMMED),
  TANH: unary('Tanh'),
};
