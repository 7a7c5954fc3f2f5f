// Runs a kernel by name, on tensors or tensor-likes.
import { engine, tensor, tidy, type NamedAttrMap, type Tensor, type TensorLike } from '@tensorflow/tfjs-core';

export type Operand = Tensor | TensorLike;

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

export function run<T extends Tensor>(kernel: string, operands: Record<string, Operand>, attrs: object = {}): T {
  return tidy(() => {
    const inputs = Object.entries(operands).map(([name, value]) => [name, toTensor(kernel, name, value)]);
    return engine().runKernel<T>(kernel, Object.fromEntries(inputs), attrs as NamedAttrMap);
  });
}
