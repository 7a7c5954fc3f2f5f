// Typed functions for the kernels that TensorFlow has and tfjs-core has no function for.
import type { Tensor } from '@tensorflow/tfjs-core';
import { run, type Operand } from './run';

/** The regularised lower incomplete gamma function P(a, x), in float32. NaN unless a > 0 and x >= 0. Broadcasts. */
export function igamma<T extends Tensor>(a: Operand, x: Operand): T {
  return run('Igamma', { a, b: x });
}

/** The regularised upper incomplete gamma function Q(a, x) = 1 - P(a, x), accurate in small tails. Broadcasts. */
export function igammac<T extends Tensor>(a: Operand, x: Operand): T {
  return run('Igammac', { a, b: x });
}

/** a / b, rounded toward zero. Two int32 operands give int32, and 0 where b is 0. Broadcasts. */
export function truncateDiv<T extends Tensor>(a: Operand, b: Operand): T {
  return run('TruncateDiv', { a, b });
}

/** a / b, and 0 where b is 0. Two int32 operands are rounded down, as by `tf.div`. Broadcasts. */
export function divNoNan<T extends Tensor>(a: Operand, b: Operand): T {
  return run('DivNoNan', { a, b });
}

/** b * a^(b - 1), the derivative of a^b by a. Broadcasts. */
export function powDerivative<T extends Tensor>(a: Operand, b: Operand): T {
  return run('PowDerivative', { a, b });
}

export interface ConfusionMatrixOptions {
  /** What each example adds to its cell, in place of 1. */
  weights?: Operand;
  /** The result's dtype. By default that of the weights, or else int32. */
  dtype?: 'float32' | 'int32';
}

/** A [numClasses, numClasses] matrix that counts the examples by label (row) and by prediction (column). */
export function confusionMatrix<T extends Tensor>(
  labels: Operand,
  predictions: Operand,
  numClasses: number,
  { weights, dtype }: ConfusionMatrixOptions = {},
): T {
  const operands = { labels, predictions, ...(weights == null ? {} : { weights }) };
  return run('ConfusionMatrix', operands, { numClasses, dtype });
}
