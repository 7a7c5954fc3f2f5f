// The operators that reduce, scan or normalise along axes.
import { div, exp, log, max, maximum, mul, sqrt, square, sub, sum, type Tensor } from '@tensorflow/tfjs-core';
import { define, type Operator, type Operators } from '../operator';
import { choice, flag, float, moot } from '../options';
import { axisOf, integer, kernel, numberOf, numbersOf } from '../tensors';

/** The interpreter divides by no smaller norm. */
const LEAST_NORM = 1e-6;

type Reduce = (x: Tensor, axis: number[], keepDims: boolean) => Tensor;

const byKernel =
  (name: string): Reduce =>
  (x, axis, keepDims) =>
    kernel(name, { x }, name === 'Max' ? { reductionIndices: axis, keepDims } : { axis, keepDims });

/** The mean of integers is truncated. */
const mean: Reduce = (x, axis, keepDims) => {
  if (x.dtype !== 'int32') return byKernel('Mean')(x, axis, keepDims);
  const count = axis.reduce((product, i) => product * x.shape[i], 1);
  return kernel('TruncateDiv', { a: byKernel('Sum')(x, axis, keepDims), b: integer(count || 1) });
};

const reduction = (reduce: Reduce, keepsRange = false): Operator =>
  define({
    inputs: 2,
    options: { keep_dims: flag },
    keepsRange,
    run([x, listed], { keep_dims }) {
      // An axis may be listed twice, and a scalar takes any.
      const axes = x.rank === 0 ? [] : [...new Set(numbersOf(listed).map((axis) => axisOf(axis, x.rank)))];
      return axes.length === 0 ? x : reduce(x, axes, keep_dims);
    },
  });

const argExtremum = (name: string): Operator => ({
  inputs: 2,
  options: { output_type: moot },
  run: ([x, axis]) => kernel(name, { x }, { axis: numberOf(axis) }),
});

export const REDUCTIONS: Operators = {
  ARG_MAX: argExtremum('ArgMax'),
  ARG_MIN: argExtremum('ArgMin'),
  CUMSUM: {
    inputs: 2,
    options: { exclusive: flag, reverse: flag },
    run: ([x, axis], options) => kernel('Cumsum', { x }, { ...options, axis: numberOf(axis) }),
  },
  L2_NORMALIZATION: {
    inputs: 1,
    options: { fused_activation_function: choice(['NONE'], ['RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH', 'SIGN_BIT']) },
    run: ([x]) => div(x, maximum(sqrt(sum(square(x), -1, true)), LEAST_NORM)),
  },
  LOG_SOFTMAX: {
    inputs: 1,
    run([x]) {
      const shifted = sub(x, max(x, -1, true));
      return sub(shifted, log(sum(exp(shifted), -1, true)));
    },
  },
  MEAN: reduction(mean, true),
  REDUCE_ALL: reduction(byKernel('All')),
  REDUCE_ANY: reduction(byKernel('Any')),
  REDUCE_MAX: reduction(byKernel('Max'), true),
  REDUCE_MIN: reduction(byKernel('Min'), true),
  REDUCE_PROD: reduction(byKernel('Prod')),
  SOFTMAX: define({
    inputs: 1,
    options: { beta: float },
    run: ([x], { beta }) => kernel('Softmax', { logits: beta === 1 ? x : mul(x, beta) }, { dim: -1 }),
  }),
  SUM: reduction(byKernel('Sum')),
  TOPK_V2: { inputs: 2, outputs: 2, run: ([x, k]) => kernel<Tensor[]>('TopK', { x }, { k: numberOf(k) }) },
};
