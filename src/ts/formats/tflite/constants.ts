// Makes a file's constants at load, each once and in the form that its operator takes. Unless its form decodes it, a
// constant becomes dense, and a quantised one float32.
import { add, cast, less, mul, scalar, unstack, type Tensor } from '@tensorflow/tfjs-core';
import { dequantize } from '../quantization';
import { decodeTensor, dtypeOf, type StoredType, type Weights } from '../weights';
import type { FileTensor } from './file';
import { sparsePositions } from './sparse';
import { spoiled } from './table';
import { integer, kernel, reshape } from './tensors';

/** Makes what an operator takes from some of its inputs: at load if those are constants, and else in a node. */
export interface Form {
  (...tensors: Tensor[]): Tensor;
  /** For a form of constants alone: reads each from the file, if not as dense real numbers. */
  decode?(constant: FileTensor): Tensor;
}

export const AS_STORED: Form = (tensor) => tensor;

/** The form that `decode` makes of one constant, straight from the file. */
export const decodedBy = (decode: (constant: FileTensor) => Tensor): Form =>
  Object.assign((decoded: Tensor) => decoded, { decode });

/** Sparse tensors, shared buffers and variables have more elements than bytes in the file, but not without limit. */
export const MAX_ELEMENTS_PER_BYTE = 256;
const MAX_RANK = 16;

function decodeValues({ type, dtype, contents }: FileTensor, shape: number[]): Tensor {
  const halves = (half: StoredType): Tensor[] => unstack(decodeTensor(contents, half, [...shape, 2]), shape.length);
  if (dtype === 'complex64') {
    const [real, imag] = halves(type === 'complex64' ? 'float32' : 'float64');
    return kernel('Complex', { real, imag });
  }
  if (type === 'int64' && dtype === 'float32') {
    // A quantised bias must not saturate. Its low word is read with a sign, which the high word makes up for.
    const [low, high] = halves('int32');
    return add(mul(add(high, cast(less(low, integer(0)), 'int32')), 2 ** 32), low);
  }
  return decodeTensor(contents, type as StoredType, shape);
}

function decodeDense(tensor: FileTensor): Tensor {
  const { sparsity, shape } = tensor;
  if (!sparsity) return decodeValues(tensor, shape);
  const sparseIndices = sparsePositions(sparsity, shape);
  const sparseValues = decodeValues(tensor, sparseIndices.shape);
  const inputs = { sparseIndices, sparseValues, defaultValue: scalar(0, dtypeOf(tensor.type as StoredType)) };
  return reshape(kernel('SparseToDense', inputs, { outputShape: [sizeOf(shape)] }), shape);
}

function decodeReals(tensor: FileTensor): Tensor {
  const { quantization, shape } = tensor;
  const values = decodeDense(tensor);
  if (quantization) return dequantize(values, quantization.scale, quantization.zeroPoint);
  if (!tensor.hasChannelScales) return values;
  const { scales, zeroPoints, axis } = tensor.channelScales;
  const along = shape.map((length, i) => (i === axis ? length : 1));
  const zeroPoint = zeroPoints.some(Boolean) ? decodeTensor(zeroPoints, 'int64', along) : 0;
  return dequantize(values, decodeTensor(scales, 'float32', along), zeroPoint);
}

const sizeOf = (shape: number[]): number => shape.reduce((product, length) => product * length, 1);

export class Constants {
  private elementsLeft: number;

  constructor(
    readonly weights: Weights,
    fileSize: number,
  ) {
    this.elementsLeft = MAX_ELEMENTS_PER_BYTE * fileSize;
  }

  /** Throws unless a file of this size can call for one more tensor of this shape. */
  allow(shape: number[]): void {
    if (shape.length > MAX_RANK || shape.some((length) => length < 0)) throw spoiled('a tensor has an invalid shape');
    // An empty axis must not hide the lengths of the others.
    this.elementsLeft -= sizeOf(shape.map((length) => length || 1));
    if (this.elementsLeft >= 0) return;
    throw spoiled(
      `with one of shape [${shape}], its tensors have over ${MAX_ELEMENTS_PER_BYTE} elements for each byte`,
    );
  }

  /** The one place that decides how a weight is held. */
  make(form: Form, sources: FileTensor[]): Tensor {
    for (const { shape } of sources) this.allow(shape);
    return this.weights.keep(() => form(...sources.map(form.decode ?? decodeReals)));
  }
}
