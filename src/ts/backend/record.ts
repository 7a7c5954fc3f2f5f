// The record of a call as C reads it: Tensor structs, then Attr structs, then the values of the attributes.
import type { DataType } from '@tensorflow/tfjs-core';
import { DTYPES } from './build_info';
import type { Runtime } from './runtime';

export function dtypeBit(dtype: DataType): number {
  return dtype === DTYPES[0] ? 1 : 1 << DTYPES.indexOf(dtype);
}

export function dtypeOfBit(bit: number): DataType {
  return DTYPES[31 - Math.clz32(bit)];
}

export function writeTensor(
  ints: Int32Array,
  at: number,
  address: number,
  tensor: { dtype: DataType; shape: number[] },
  stored: { dtype: DataType; size: number },
): void {
  const { shape } = tensor;
  if (shape.length > ABI.MAX_RANK)
    throw new Error(`an input has rank ${shape.length}, above the limit of ${ABI.MAX_RANK}`);
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) {
    const length = shape[axis];
    if ((length & 0x7fffffff) !== length) throw new Error(`an input has the invalid or too large shape [${shape}]`);
    ints[at + ABI.TENSOR_DIMS + axis] = length;
    size = length === 0 ? 0 : size * length;
  }
  if (size !== stored.size) throw new Error(`an input has shape [${shape}], but holds ${stored.size} elements`);
  if (size >= 0x7fffffff) throw new Error(`an input of shape [${shape}] is too large`);
  ints[at + ABI.TENSOR_DATA] = address;
  ints[at + ABI.TENSOR_DTYPE] = dtypeBit(tensor.dtype);
  ints[at + ABI.TENSOR_STORED_DTYPE] = dtypeBit(stored.dtype);
  ints[at + ABI.TENSOR_SIZE] = size;
  ints[at + ABI.TENSOR_RANK] = shape.length;
}

export function readShape(ints: Int32Array, at: number): number[] {
  const shape: number[] = [];
  for (let axis = 0, rank = ints[at + ABI.TENSOR_RANK]; axis < rank; axis++)
    shape.push(ints[at + ABI.TENSOR_DIMS + axis]);
  return shape;
}

export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || ArrayBuffer.isView(value);
}

const isNumeric = (text: string): boolean => text.trim() !== '' && !Number.isNaN(Number(text));

/** Numbers that come as text, as from a form, are not texts. */
function textOf(value: unknown): string | undefined {
  const first = Array.isArray(value) ? value[0] : value;
  if (typeof first !== 'string' || isNumeric(first)) return undefined;
  return Array.isArray(value) ? value.join(' ') : first;
}

/** At least the bytes that a value takes, as a multiple of 8. */
function valueBytes(value: unknown): number {
  if (typeof value === 'string') return 8 * (value.length + 1);
  if (!isList(value)) return 8;
  let bytes = 0;
  for (let i = 0; i < value.length; i++) bytes += valueBytes(value[i]);
  return bytes;
}

export function recordBytes(tensors: number, names: string[], attrs: Record<string, unknown>): number {
  let bytes = 4 * (tensors * ABI.TENSOR_WORDS + names.length * ABI.ATTR_WORDS + 1);
  for (const name of names) bytes += valueBytes(textOf(attrs[name]) ?? attrs[name]);
  return bytes;
}

/** Returns the index after the last double written. */
function writeNumbers(doubles: Float64Array, at: number, name: string, value: unknown): number {
  if (isList(value)) {
    for (let i = 0; i < value.length; i++) at = writeNumbers(doubles, at, name, value[i]);
    return at;
  }
  if (
    typeof value === 'string'
      ? !isNumeric(value)
      : typeof value !== 'number' && typeof value !== 'boolean' && value != null
  ) {
    throw new Error(`the attribute ${name} must be a number, a list of numbers or a string`);
  }
  doubles[at] = Number(value);
  return at + 1;
}

/** Returns the number of bytes before the final zero. */
function writeText(bytes: Uint8Array, address: number, text: string): number {
  for (let i = 0; i < text.length; i++) {
    // C only compares texts with ASCII keywords, or hashes them. So one byte for each character is enough.
    const code = text.charCodeAt(i);
    bytes[address + i] = code > 0 && code < 128 ? code : 128 + (code % 127);
  }
  bytes[address + text.length] = 0;
  return text.length;
}

function howGiven(value: unknown): number {
  if (typeof value === 'boolean') return ABI.GIVEN_AS_BOOL;
  return value === null ? ABI.GIVEN_AS_NULL : typeof value === 'string' ? ABI.GIVEN_AS_TEXT : ABI.GIVEN_PLAINLY;
}

/** Writes the attributes from the word `at` on. */
export function writeAttrs(runtime: Runtime, at: number, names: string[], attrs: Record<string, unknown>): void {
  const { ints, doubles, bytes } = runtime;
  let next = (at + names.length * ABI.ATTR_WORDS + 1) >>> 1;
  for (let i = 0; i < names.length; i++, at += ABI.ATTR_WORDS) {
    const value = attrs[names[i]];
    const text = textOf(value);
    ints[at + ABI.ATTR_VALUES] = 8 * next;
    ints[at + ABI.ATTR_GIVEN] = howGiven(value);
    if (value == null) {
      ints[at + ABI.ATTR_KIND] = ABI.ATTR_ABSENT;
      ints[at + ABI.ATTR_COUNT] = 0;
    } else if (text !== undefined) {
      ints[at + ABI.ATTR_KIND] = ABI.ATTR_TEXT;
      ints[at + ABI.ATTR_COUNT] = writeText(bytes, 8 * next, text);
      next += (text.length >>> 3) + 1;
    } else {
      const start = next;
      next = writeNumbers(doubles, start, names[i], value);
      ints[at + ABI.ATTR_KIND] = typeof value === 'object' ? ABI.ATTR_LIST : ABI.ATTR_NUMBER;
      ints[at + ABI.ATTR_COUNT] = next - start;
    }
  }
}
