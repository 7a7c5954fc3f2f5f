// Activations, and the other functions of one tensor that work element by element.
import type { Tensor } from '@tensorflow/tfjs-core';
import { isConstant } from '../graph';
import { add, binary, cast, clamp, divide, fill, greater, kernel, less, maximum, minimum, multiply } from '../kernels';
import { scaled, select, sigmoid, square, subtract, tanh, unary } from '../kernels';
import { elementwise, numberOf } from '../layout';
import { operator, typed, type Attributes, type AttributeSpecs, type Operator, type Operators } from '../operator';

/** `apply` gets the tensor as it lies. */
function pointwise<const S extends AttributeSpecs>(
  apply: (x: Tensor, attributes: Attributes<S>) => Tensor,
  row: Operator<S> = {},
): Operator {
  return operator<S>({ ...row, folds: true, run: ([x], attributes) => elementwise([x], (t) => apply(t, attributes)) });
}

const ofKernel = (name: string, since?: number): Operator => pointwise(unary(name), { since });

export const leakyRelu = (x: Tensor, alpha: number): Tensor => kernel('LeakyRelu', { x }, { alpha });
export const hardSigmoid = (x: Tensor, alpha: number, beta: number): Tensor =>
  clamp(add(multiply(x, alpha), beta), 0, 1);
export const thresholdedRelu = (x: Tensor, alpha: number): Tensor => select(greater(x, alpha), x, 0);
const swish = (x: Tensor, alpha: number): Tensor => multiply(x, sigmoid(scaled(x, alpha)));

/** The kernel's ELU is negative just where alpha applies. */
export function elu(x: Tensor, alpha: number): Tensor {
  const unit = kernel('Elu', { x });
  return alpha === 1 ? unit : leakyRelu(unit, alpha);
}

/** (1 + tanh(u)) / 2 is sigmoid(2 u). */
function tanhGelu(x: Tensor): Tensor {
  const slope = 2 * Math.sqrt(2 / Math.PI);
  return multiply(x, sigmoid(multiply(x, add(multiply(square(x), slope * 0.044715), slope))));
}

const biasedGelu = (approximate: string, leastInputs: number): Operator => ({
  inputs: [leastInputs, 2],
  expand: ([x, bias], _, emit) => emit('Gelu', bias ? emit('Add', [x, bias]) : [x], { approximate }),
});

export const ACTIVATIONS: Operators = {
  Abs: ofKernel('Abs'),
  Acos: ofKernel('Acos'),
  Acosh: ofKernel('Acosh', 9),
  Asin: ofKernel('Asin'),
  Asinh: ofKernel('Asinh', 9),
  Atan: ofKernel('Atan'),
  Atanh: ofKernel('Atanh', 9),
  Ceil: ofKernel('Ceil'),
  Celu: pointwise((x, { alpha }) => scaled(elu(divide(x, alpha), 1), alpha), {
    since: 12,
    attributes: { alpha: 1 },
    refuses: (_, { alpha }) => alpha <= 0 && 'an alpha that is not positive',
  }),
  Clip: {
    inputs: [1, 3],
    formerAttributes: { min: 1, max: 2 },
    run([x, min, max], _, { inputs }) {
      if (inputs.slice(1).every((bound) => !bound || isConstant(bound))) {
        const high = max ? numberOf(max) : Infinity;
        return elementwise([x], (t) => clamp(t, Math.min(min ? numberOf(min) : -Infinity, high), high));
      }
      const raised = min ? elementwise([x, min], maximum) : x;
      return max ? elementwise([raised, max], minimum) : raised;
    },
  },
  Cos: ofKernel('Cos'),
  Cosh: ofKernel('Cosh', 9),
  Elu: pointwise((x, { alpha }) => elu(x, alpha), { attributes: { alpha: 1 } }),
  Erf: ofKernel('Erf', 9),
  Exp: ofKernel('Exp'),
  Floor: ofKernel('Floor'),
  Gelu: pointwise((x, { approximate }) => (approximate === 'tanh' ? tanhGelu(x) : kernel('Gelu', { x })), {
    since: 20,
    attributes: { approximate: ['none', 'tanh'] },
  }),
  HardSigmoid: pointwise((x, { alpha, beta }) => hardSigmoid(x, alpha, beta), {
    attributes: { alpha: 0.2, beta: 0.5 },
  }),
  HardSwish: ofKernel('HardSwish', 14),
  IsInf: pointwise(
    (x, { detect_negative, detect_positive }) => {
      if (detect_negative && detect_positive) return kernel('IsInf', { x });
      if (!detect_negative && !detect_positive) return fill(x.shape, 0, 'bool');
      return binary('Equal')(x, detect_positive ? Infinity : -Infinity);
    },
    { since: 10, attributes: { detect_negative: 1, detect_positive: 1 }, types: typed('bool') },
  ),
  IsNaN: pointwise(unary('IsNan'), { since: 9, types: typed('bool') }),
  LeakyRelu: pointwise((x, { alpha }) => leakyRelu(x, alpha), { attributes: { alpha: 0.01 } }),
  Log: ofKernel('Log'),
  Mish: pointwise((x) => multiply(x, tanh(kernel('Softplus', { x }))), { since: 18 }),
  PRelu: {
    inputs: 2,
    run: (inputs) =>
      elementwise(inputs, (x, alpha) =>
        x.dtype === 'float32' ? kernel('Prelu', { x, alpha }) : select(less(x, 0), multiply(x, alpha), x),
      ),
  },
  Reciprocal: ofKernel('Reciprocal'),
  Relu: ofKernel('Relu'),
  Round: ofKernel('Round', 11),
  Selu: pointwise((x, { alpha, gamma }) => scaled(elu(x, alpha), gamma), {
    attributes: { alpha: 1.6732632423543772, gamma: 1.0507009873554805 },
  }),
  Shrink: pointwise(
    (input, { bias, lambd }) => {
      const x = cast(input, 'float32');
      return cast(select(less(x, -lambd), add(x, bias), select(greater(x, lambd), subtract(x, bias), 0)), input.dtype);
    },
    { since: 9, attributes: { bias: 0, lambd: 0.5 } },
  ),
  Sigmoid: ofKernel('Sigmoid'),
  Sign: ofKernel('Sign', 9),
  Sin: ofKernel('Sin'),
  Sinh: ofKernel('Sinh', 9),
  Softplus: ofKernel('Softplus'),
  Softsign: ofKernel('Softsign'),
  Sqrt: ofKernel('Sqrt'),
  Swish: pointwise((x, { alpha }) => swish(x, alpha), { since: 24, attributes: { alpha: 1 } }),
  Tan: ofKernel('Tan'),
  Tanh: ofKernel('Tanh'),
  ThresholdedRelu: pointwise((x, { alpha }) => thresholdedRelu(x, alpha), { attributes: { alpha: 1 } }),

  'com.microsoft.BiasGelu': biasedGelu('none', 2),
  'com.microsoft.FastGelu': biasedGelu('tanh', 1),
  'com.microsoft.Gelu': ofKernel('Gelu'),
  'com.microsoft.QuickGelu': pointwise((x, { alpha }) => swish(x, alpha), { attributes: { alpha: 1.702 } }),
};
