// Tensors and plain values in nested arrays and objects: what a compiled function takes and gives.
import type { Tensor, Variable } from '@tensorflow/tfjs-core';

// Not by `instanceof`, since an application may hold two copies of tfjs-core.
export const isTensor = (value: unknown): value is Tensor => typeof (value as Tensor | null)?.dataSync === 'function';
export const isVariable = (tensor: Tensor): tensor is Variable => 'assign' in tensor;

/** Deeper nesting is taken for a cycle. */
const MAX_DEPTH = 32;
/** A longer array or text is data, which seldom comes again, and would be costly to remember. */
const MAX_LENGTH = 4096;

export function isPlainObject(value: unknown): value is Record<string, unknown> {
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

  /** `identify` may give a text for an object that is known by its identity, which then is not looked into. */
  constructor(
    value: unknown,
    private readonly identify?: (value: object) => string | undefined,
  ) {
    this.text = this.describe(value, 0);
  }

  private describe(value: unknown, depth: number): string {
    if (typeof value === 'string')
      return value.length > MAX_LENGTH ? this.refuse('a long text') : JSON.stringify(value);
    if (Object(value) !== value && typeof value !== 'symbol')
      return `${typeof value} ${Object.is(value, -0) ? '-0' : value}`;
    const identity = this.identify?.(value as object);
    if (identity) return identity;
    if (isTensor(value)) return this.describeTensor(value);
    if (this.stranger || depth === MAX_DEPTH) return this.refuse('a cycle');
    let text = '';
    if (Array.isArray(value)) {
      if (value.length > MAX_LENGTH && !isTensor(value[0])) return this.refuse('a long array');
      for (const item of value) text += `${this.describe(item, depth + 1)},`;
    } else if (isPlainObject(value)) {
      for (const key of Object.keys(value)) text += `${JSON.stringify(key)}:${this.describe(value[key], depth + 1)},`;
    } else {
      return this.refuse(`a ${(value as object).constructor?.name}`);
    }
    if (text.length > 32 * MAX_LENGTH) return this.refuse('a long array');
    return Array.isArray(value) ? `[${text}]` : `{${text}}`;
  }

  private describeTensor(tensor: Tensor): string {
    if (tensor.isDisposed) return this.refuse('a disposed tensor');
    if (isVariable(tensor)) return `variable ${tensor.id}`;
    const index = this.tensors.indexOf(tensor);
    if (index >= 0) return `tensor ${index}`;
    this.tensors.push(tensor);
    return `${tensor.dtype}(${tensor.shape})`;
  }

  private refuse(stranger: string): string {
    this.stranger ||= stranger;
    return '?';
  }
}

const identities = new WeakMap<object, number>();
let identityCount = 0;

/** A number that no other object has. */
export function identityOf(value: object): number {
  if (!identities.has(value)) identities.set(value, identityCount++);
  return identities.get(value)!;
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
  const copy: Record<string, unknown> = { ...value };
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = mapTensors(copy[key], f);
  return copy as T;
}

/** The same, with each of `from` replaced by its counterpart in `to`. */
export function replaceTensors<T>(value: T, from: Tensor[], to: Tensor[]): T {
  return mapTensors(value, (tensor) => to[from.indexOf(tensor)] ?? tensor);
}
