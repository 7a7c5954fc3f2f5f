// Tensors and plain values in nested arrays and objects: what a compiled function takes and gives.
import type { Tensor, Variable } from '@tensorflow/tfjs-core';

// Not by `instanceof`, since an application may hold two copies of tfjs-core.
export const isTensor = (value: unknown): value is Tensor => typeof (value as Tensor | null)?.dataSync === 'function';
export const isVariable = (tensor: Tensor): tensor is Variable => 'assign' in tensor;

/** Deeper nesting is taken for a cycle. */
const MAX_DEPTH = 32;

function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A text that tells a structure from all that differ in more than the values of their tensors. */
export class Signature {
  readonly text: string;
  /** Each distinct tensor, in order. A variable is not among them: the text names it. */
  readonly tensors: Tensor[] = [];
  /** Something in it that the text cannot tell apart. */
  stranger: string | undefined;

  constructor(value: unknown) {
    this.text = this.describe(value, 0);
  }

  private describe(value: unknown, depth: number): string {
    if (isTensor(value)) return this.describeTensor(value);
    if (typeof value === 'string') return JSON.stringify(value);
    if (Object(value) !== value && typeof value !== 'symbol')
      return `${typeof value} ${Object.is(value, -0) ? '-0' : value}`;
    if (depth < MAX_DEPTH && !this.stranger) {
      let text = '';
      if (Array.isArray(value)) {
        for (const item of value) text += `${this.describe(item, depth + 1)},`;
        return `[${text}]`;
      }
      if (isPlainObject(value)) {
        for (const key of Object.keys(value)) text += `${JSON.stringify(key)}:${this.describe(value[key], depth + 1)},`;
        return `{${text}}`;
      }
    }
    this.stranger ||= depth < MAX_DEPTH ? `a ${(value as object).constructor?.name}` : 'a cycle';
    return '?';
  }

  private describeTensor(tensor: Tensor): string {
    if (tensor.isDisposed) this.stranger = 'a disposed tensor';
    if (isVariable(tensor)) return `variable ${tensor.id}`;
    const index = this.tensors.indexOf(tensor);
    if (index >= 0) return `tensor ${index}`;
    this.tensors.push(tensor);
    return `${tensor.dtype}(${tensor.shape})`;
  }
}

export function forEachTensor(value: unknown, visit: (tensor: Tensor) => void): void {
  if (typeof value !== 'object' || value === null) return;
  if (isTensor(value)) visit(value);
  else if (Array.isArray(value)) for (const item of value) forEachTensor(item, visit);
  else if (isPlainObject(value)) for (const key in value) forEachTensor(value[key], visit);
}

/** A copy of a structure that has a Signature, with f(tensor) for each tensor and variable. */
export function mapTensors<T>(value: T, f: (tensor: Tensor) => Tensor): T {
  if (isTensor(value)) return f(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapTensors(item, f)) as T;
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapTensors(item, f)])) as T;
}

/** The same, with each of `from` replaced by its counterpart in `to`. */
export function replaceTensors<T>(value: T, from: Tensor[], to: Tensor[]): T {
  return mapTensors(value, (tensor) => to[from.indexOf(tensor)] ?? tensor);
}
