// Weights of 2, 4 or 8 bits, packed into bytes in blocks that each have a scale and a zero point.
import type { Tensor } from '@tensorflow/tfjs-core';
import { uploadWords } from '../../weights';
import {
  binary,
  cast,
  concat,
  multiply,
  padAlong,
  positions,
  reshape,
  sliceAlong,
  subtract,
  transpose,
} from '../kernels';
import { plain, plainIfAny } from '../layout';
import { NUMBER, operator, required, typeOfInput, unsupported, type Attributes, type Operators } from '../operator';
import { ensure } from '../values';
import { matrixTransposed } from './products';

const ATTRIBUTES = { K: required(NUMBER), N: required(NUMBER), bits: [4, 2, 8], block_size: required(NUMBER) } as const;
export type BlockAttributes = Attributes<typeof ATTRIBUTES>;

/** The first `count` numbers of each of `rows` runs of bytes, with the low bits first. */
function unpacked(bytes: Tensor, bits: number, rows: number, count: number): Tensor {
  const shifted = binary('RightShift')(reshape(bytes, [bytes.size, 1]), positions(8 / bits, 0, 1, bits));
  return sliceAlong(reshape(binary('BitwiseAnd')(shifted, 2 ** bits - 1), [rows, -1]), 1, 0, count);
}

/** As float32, for each block. A file may pack them as it packs the weights. */
const zeroPointsOf = (given: Tensor, { K, N, bits, block_size }: BlockAttributes): Tensor =>
  given.dtype === 'float32' ? given : cast(unpacked(given, bits, N, Math.ceil(K / block_size)), 'float32');

/** As float32, with a row for each of the N columns of the product. */
function dequantizeBlocks([bytes, scales, zeroPoints]: (Tensor | undefined)[], how: BlockAttributes): Tensor {
  const { K, N, bits, block_size } = how;
  const blocks = Math.ceil(K / block_size);
  ensure(
    bytes!.size * 8 === N * blocks * block_size * bits,
    `B of shape [${bytes!.shape}] does not fit K, N, bits and block_size`,
  );
  const perBlock = (x: Tensor): Tensor => reshape(cast(x, 'float32'), [N, blocks, 1]);
  const zeros = zeroPoints ? perBlock(zeroPointsOf(zeroPoints, how)) : 2 ** (bits - 1);
  const steps = reshape(cast(unpacked(bytes!, bits, N, blocks * block_size), 'float32'), [N, blocks, block_size]);
  return sliceAlong(reshape(multiply(subtract(steps, zeros), perBlock(scales!)), [N, blocks * block_size]), 1, 0, K);
}

/** [N, blocks, count] as NibbleMatMul takes it: [panels, blocks, count, 8]. */
function inPanels(x: Tensor, { K, N, block_size }: BlockAttributes): Tensor {
  const panels = Math.ceil(N / 8);
  const padded = padAlong(reshape(x, [N, x.size / N]), 0, 0, 8 * panels - N);
  return transpose(reshape(padded, [panels, 8, Math.ceil(K / block_size), -1]), [0, 2, 3, 1]);
}

export const nibblePanels = (bytes: Uint8Array, how: BlockAttributes): Tensor => inPanels(uploadWords(bytes), how);

export function scalePanels([scales, zeroPoints]: (Tensor | undefined)[], how: BlockAttributes): Tensor {
  const parts = zeroPoints ? [scales!, zeroPointsOf(zeroPoints, how)] : [scales!];
  return concat(
    parts.map((part) => inPanels(part, how)),
    2,
  );
}

export const DEQUANTIZE_BLOCKS = operator({
  inputs: [2, 3],
  attributes: ATTRIBUTES,
  types: typeOfInput(1),
  folds: true,
  run: (inputs, how) => plain(matrixTransposed(dequantizeBlocks(inputs.map(plainIfAny), how))),
});

export const BLOCK_WEIGHTS: Operators = {
  'com.microsoft.MatMulNBits': operator({
    inputs: [3, 6],
    // accuracy_level only allows a lower precision.
    attributes: { ...ATTRIBUTES, accuracy_level: NUMBER },
    expand([a, b, scales, zeroPoints, groupIndices, bias], { K, N, bits, block_size }, emit) {
      if (groupIndices) return emit(unsupported('g_idx'), []);
      const result = emit('MatMul', [
        a,
        ...emit(DEQUANTIZE_BLOCKS, [b, scales, zeroPoints], { K, N, bits, block_size }),
      ]);
      return bias ? emit('Add', [...result, bias]) : result;
    },
  }),
};
