// The tensors and variables that live as long as a model, and how they come out of a file's bytes.
import { engine, keep, tidy, variable, type DataType, type Tensor, type Variable } from '@tensorflow/tfjs-core';
import { services } from './services';

/** The bits of each type of element that a file can store, little-endian and with the low half of a byte first. */
export const BITS = {
  bfloat16: 16,
  bool: 8,
  float16: 16,
  float32: 32,
  float64: 64,
  int4: 4,
  int8: 8,
  int16: 16,
  int32: 32,
  int64: 64,
  uint4: 4,
  uint8: 8,
  uint16: 16,
  uint32: 32,
  uint64: 64,
};

export type StoredType = keyof typeof BITS;

/** Every float type is float32, and every integer type int32. */
export const dtypeOf = (type: StoredType): DataType =>
  type === 'bool' ? 'bool' : type.includes('float') ? 'float32' : 'int32';

/** Throws unless `bytes` are exactly a tensor of this type and shape. */
export function checkLength(bytes: Uint8Array, type: StoredType, shape: number[]): void {
  const size = shape.reduce((product, length) => product * length, 1);
  const isShape = shape.every((length) => Number.isInteger(length) && length >= 0);
  if (!isShape || Math.ceil((size * BITS[type]) / 8) !== bytes.length) {
    throw new Error(`a tensor of ${type} has the shape [${shape}], but ${bytes.length} bytes`);
  }
}

/** The bytes as they are, in an int32 vector. */
export const uploadWords = (bytes: Uint8Array): Tensor =>
  services().upload(bytes, [Math.ceil(bytes.length / 4)], 'int32');

/** Whole numbers that do not fit an int32 saturate. */
export function decodeTensor(bytes: Uint8Array, type: StoredType, shape: number[]): Tensor {
  checkLength(bytes, type, shape);
  if (type === 'float32' || type === 'int32') return services().upload(bytes, shape, type);
  return tidy(() => engine().runKernel<Tensor>('DecodeElements', { words: uploadWords(bytes) }, { type, shape }));
}

export class Weights {
  private readonly tensors = new Set<Tensor>();

  /** Runs `make` in a tidy, and keeps its result. */
  keep<T extends Tensor>(make: () => T): T {
    const tensor = keep(tidy(make));
    this.tensors.add(tensor);
    return tensor;
  }

  variable(makeInitial: () => Tensor): Variable {
    return this.keep(() => variable(makeInitial(), false));
  }

  /** For a weight that only served to make another. */
  discard(tensor: Tensor): void {
    if (this.tensors.delete(tensor)) tensor.dispose();
  }

  dispose(): void {
    for (const tensor of this.tensors) this.discard(tensor);
  }
}
