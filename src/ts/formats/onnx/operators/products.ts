// Products of matrices. A transpose of an operand's last two axes costs nothing, since the kernel reads either way.
import type { Tensor } from '@tensorflow/tfjs-core';
import { addIfAny, kernel, scaled } from '../kernels';
import { arranged, orderOf, plain, plainIfAny, reshaped, transposed } from '../layout';
import { FLAG, NUMBER, operator, type Operators } from '../operator';
import { rankOf, shapeOf, shapeOfRank, span, type Value } from '../values';

/** What a fused kernel does to its result, in that kernel's attributes. */
export interface Activation {
  activation: 'leakyrelu' | 'relu' | 'relu6';
  leakyreluAlpha?: number;
}

/** The same as an op of its own, where no fused kernel serves. */
export function activated(x: Tensor, ending: Activation | undefined): Tensor {
  if (!ending) return x;
  const name = { leakyrelu: 'LeakyRelu', relu: 'Relu', relu6: 'Relu6' }[ending.activation];
  return kernel(name, { x }, { alpha: ending.leakyreluAlpha });
}

export const lastTwoSwapped = (rank: number): number[] =>
  rank < 2 ? span(0, rank) : [...span(0, rank - 2), rank - 1, rank - 2];
export const matrixTransposed = (x: Value): Value => transposed(x, lastTwoSwapped(rankOf(x)));

function matricesOf(x: Value): [Tensor, isTransposed: boolean] {
  const order = orderOf(x);
  const rank = order.length;
  const isTransposed = order[rank - 1] === rank - 2 && shapeOf(x)[rank - 2] > 1;
  return [isTransposed ? arranged(x, lastTwoSwapped(rank)) : plain(x), isTransposed];
}

/** Of operands of rank 2 or more. */
export function product(left: Value, right: Value, bias?: Tensor, ending?: Activation): Tensor {
  const [[a, transposeA], [b, transposeB]] = [matricesOf(left), matricesOf(right)];
  return kernel(bias || ending ? '_FusedMatMul' : 'BatchMatMul', { a, b, bias }, { transposeA, transposeB, ...ending });
}

function matMul(a: Value, b: Value, bias?: Tensor, ending?: Activation): Value {
  const [isRow, isColumn] = [rankOf(a) === 1, rankOf(b) === 1];
  const result = product(
    isRow ? reshaped(a, [1, shapeOf(a)[0]]) : a,
    isColumn ? reshaped(b, [shapeOf(b)[0], 1]) : b,
    bias,
    ending,
  );
  const { shape, rank } = result;
  return reshaped(
    result,
    shape.filter((_, axis) => !(isRow && axis === rank - 2) && !(isColumn && axis === rank - 1)),
  );
}

const GEMM_ATTRIBUTES = { alpha: 1, beta: 1, transA: FLAG, transB: FLAG };

export const PRODUCTS: Operators = {
  Gemm: operator({
    inputs: [2, 3],
    attributes: GEMM_ATTRIBUTES,
    run([a, b, c], { alpha, beta, transA, transB }, { ending }) {
      shapeOfRank(a, 2, 'A');
      shapeOfRank(b, 2, 'B');
      const [left, right] = [transA ? matrixTransposed(a) : a, transB ? matrixTransposed(b) : b];
      const bias = c && beta !== 0 ? scaled(plain(c), beta) : undefined;
      if (alpha === 1) return product(left, right, bias, ending);
      return activated(addIfAny(scaled(product(left, right), alpha), bias), ending);
    },
  }),
  // Fusion may give it a bias as a third input.
  MatMul: { inputs: 2, run: ([a, b, bias], _, { ending }) => matMul(a, b, plainIfAny(bias), ending) },

  'com.microsoft.FusedGemm': operator({
    inputs: [2, 3],
    attributes: {
      ...GEMM_ATTRIBUTES,
      activation: ['Relu', 'HardSigmoid', 'LeakyRelu', 'Sigmoid', 'Tanh'],
      activation_alpha: NUMBER,
      activation_beta: NUMBER,
    },
    expand: (inputs, { activation, activation_alpha: alpha, activation_beta: beta, ...rest }, emit) =>
      emit(activation, emit('Gemm', inputs, rest), { alpha, beta }),
  }),
  'com.microsoft.FusedMatMul': operator({
    inputs: 2,
    attributes: { alpha: 1, transA: FLAG, transB: FLAG, transBatchA: [0], transBatchB: [0] },
    run: ([a, b], { alpha, transA, transB }) =>
      scaled(plain(matMul(transA ? matrixTransposed(a) : a, transB ? matrixTransposed(b) : b)), alpha),
  }),
};
