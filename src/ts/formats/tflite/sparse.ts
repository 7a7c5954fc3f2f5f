// Finds the places of a sparse tensor's stored values. The format is TACO's: a tree with one level for each axis, in
// which a dense level has all children of each parent, and a compressed one lists them as CSR does.
import { zeros, type Tensor } from '@tensorflow/tfjs-core';
import { BITS, decodeTensor, type StoredType } from '../weights';
import { itemOf, spoiled, type Table } from './table';
import { kernel, spreadPositions, stridesOf } from './tensors';

const SPARSITY = { traversalOrder: 0, blockMap: 1, levels: 2 };
const LEVEL = { isCompressed: 0, denseSize: 1, segments: 2, indices: 4 };
const INDEX_TYPES: StoredType[] = ['int32', 'uint16', 'uint8'];

function readIndices(level: Table, slot: number): Tensor {
  const type = itemOf(INDEX_TYPES, level.byte(slot) - 1, 'index type');
  const width = BITS[type] / 8;
  const bytes = level.table(slot + 1).bytes(0, width);
  return decodeTensor(bytes, type, [bytes.length / width]);
}

function expandCompressed(parents: Tensor, level: Table, length: number, stride: number): Tensor {
  const [segments, indices] = [readIndices(level, LEVEL.segments), readIndices(level, LEVEL.indices)];
  try {
    return kernel('ChildPositions', { parents, segments, indices }, { length, stride });
  } catch (error) {
    throw new Error(`a sparse tensor cannot be read: ${(error as Error).message}`);
  }
}

/** The flat position of each stored value. */
export function sparsePositions(sparsity: Table, shape: number[]): Tensor {
  const order = sparsity.ints(SPARSITY.traversalOrder);
  const blockMap = sparsity.ints(SPARSITY.blockMap);
  const levels = sparsity.tables(SPARSITY.levels);
  const count = shape.length + blockMap.length;
  const fits = blockMap.length <= shape.length && order.length === count && levels.length === count;
  if (!fits || order.some((_, axis) => !order.includes(axis))) {
    throw spoiled('a sparse tensor does not have one level for each axis');
  }
  // An axis that has blocks counts those, and a further axis runs inside a block.
  const [lengths, strides] = [[...shape], stridesOf(shape)];
  for (const axis of blockMap) {
    const block = levels[order.indexOf(lengths.length)].int(LEVEL.denseSize);
    if (block < 1 || lengths[axis] % block !== 0) throw spoiled("a sparse tensor's blocks do not divide its shape");
    lengths.push(block);
    strides.push(strides[axis]);
    lengths[axis] /= block;
    strides[axis] *= block;
  }
  return levels.reduce(
    (positions, level, i) => {
      const [length, stride] = [lengths[order[i]], strides[order[i]]];
      if (level.byte(LEVEL.isCompressed)) return expandCompressed(positions, level, length, stride);
      if (level.int(LEVEL.denseSize) !== length) throw spoiled("a sparse tensor's levels do not match its shape");
      return spreadPositions(positions, length, stride);
    },
    zeros([1], 'int32') as Tensor,
  );
}
