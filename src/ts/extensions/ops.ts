// Typed functions for the kernels that TensorFlow has and tfjs-core has no function for.
import { engine, tensor, tidy, type NamedAttrMap, type Tensor, type TensorLike } from '@tensorflow/tfjs-core';

type Operand = Tensor | TensorLike;

/** Not by `instanceof`, since an application may hold two copies of tfjs-core. */
const isTensor = (value: Operand): value is Tensor => (value as Tensor).dataId !== undefined;

function toTensor(kernel: string, name: string, value: Operand): Tensor {
  if (value == null) throw new Error(`${kernel}: ${name} must be a tensor or tensor-like, but is ${value}`);
  if (isTensor(value)) return value;
  try {
    return tensor(value);
  } catch (error) {
    throw new Error(`${kernel}: ${name} must be a tensor or tensor-like: ${(error as Error).message}`);
  }
}

function run<T extends Tensor>(kernel: string, operands: Record<string, Operand>, attrs: object = {}): T {
  return tidy(() => {
    const inputs = Object.entries(operands).map(([name, value]) => [name, toTensor(kernel, name, value)]);
    return engine().runKernel<T>(kernel, Object.fromEntries(inputs), attrs as NamedAttrMap);
  });
}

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

/** The part of `@tensorflow/tfjs-converter`, or of `@tensorflow/tfjs`, that `registerGraphOps` uses. */
export interface GraphOpRegistry {
  registerOp(name: string, executor: (node: { inputs: Tensor[] }) => Tensor): void;
}

/** Lets converted TensorFlow graphs hold Igamma, Igammac, Inv and TruncateDiv nodes. Call it before loading one. */
export function registerGraphOps(converter: GraphOpRegistry): void {
  if (typeof converter?.registerOp !== 'function') {
    throw new Error('registerGraphOps: expected the module @tensorflow/tfjs-converter, which has registerOp');
  }
  for (const kernel of ['Igamma', 'Igammac', 'TruncateDiv']) {
    converter.registerOp(kernel, ({ inputs: [a, b] }) => run(kernel, { a, b }));
  }
  converter.registerOp('Inv', ({ inputs: [x] }) => run('Inv', { x }));
}
