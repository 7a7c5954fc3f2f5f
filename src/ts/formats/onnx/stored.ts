// A tensor as a file holds it: its type, and its bytes from whichever field has them.
import { integerRange, type Range } from '../quantization';
import { BITS, type StoredType } from '../weights';
import type { TensorProto } from './messages';
import { saturate } from './values';

/** By their numbers in TensorProto.DataType. */
const TYPE_NAMES = (
  'undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64 ' +
  'complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2'
).split(' ');

export const nameOfType = (code: number): string => TYPE_NAMES[code] ?? `number ${code}`;
export const codeOfType = (type: StoredType): number => TYPE_NAMES.indexOf(type);

/** Undefined for a type that is not supported. */
export const typeOfCode = (code = 0): StoredType | undefined =>
  nameOfType(code) in BITS ? (nameOfType(code) as StoredType) : undefined;

/** Undefined unless the type is an integer of fewer than 32 bits. */
export const narrowRange = (type: StoredType | undefined): Range | undefined =>
  type?.includes('int') && BITS[type] < 32 ? integerRange(type) : undefined;

export interface StoredTensor {
  name: string;
  shape: number[];
  /** That of the bytes, which for a list of 64-bit integers is int32. */
  type: StoredType;
  /** A view of the file, which is let go of when loading ends. */
  bytes: Uint8Array;
  external?: { path: string; offset: number; length: number | undefined };
}

export const NO_BYTES = new Uint8Array();
const EXTERNAL = 1;

export function storedNumbers(numbers: number[], shape: number[], type: 'float32' | 'int32'): StoredTensor {
  const elements = type === 'float32' ? Float32Array.from(numbers) : Int32Array.from(numbers, saturate);
  return { name: '', shape, type, bytes: new Uint8Array(elements.buffer) };
}

function joined(pieces: Uint8Array[]): Uint8Array {
  if (pieces.length === 1) return pieces[0];
  const bytes = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    bytes.set(piece, at);
    at += piece.length;
  }
  return bytes;
}

export function storedTensor(proto: TensorProto, type: StoredType): StoredTensor {
  const { name = '', dims: shape = [], rawData, floatData, integerData } = proto;
  if (proto.dataLocation === EXTERNAL) {
    const entry = (wanted: string): string | undefined => proto.externalData?.find(({ key }) => key === wanted)?.value;
    const length = entry('length') ? Number(entry('length')) : undefined;
    const external = { path: entry('location') ?? '', offset: Number(entry('offset') ?? 0), length };
    return { name, shape, type, bytes: NO_BYTES, external };
  }
  if (rawData?.length || !integerData) {
    return { name, shape, type, bytes: rawData?.length ? rawData : joined(floatData ?? []) };
  }
  if (BITS[type] >= 32) return { ...storedNumbers(integerData, shape, 'int32'), name };
  // A number holds the bits of a 16-bit float, or two 4-bit integers.
  const elements = BITS[type] === 16 ? Uint16Array.from(integerData) : Uint8Array.from(integerData);
  return { name, shape, type, bytes: new Uint8Array(elements.buffer) };
}
