// What tensor lists and tensor arrays share: the shapes of their items, and the ways between items and one tensor.
import type { DataType } from '@tensorflow/tfjs-core';
import {
  fits,
  numbersOf,
  tf,
  zeros,
  type Computation,
  type Executor,
  type Family,
  type PartialShape,
  type Tensor,
} from './node';

/** An item is undefined until it is set. */
export type Item = Tensor | undefined;

/** What is known of every item. */
export interface ItemType {
  dtype: DataType;
  shape: PartialShape;
}

const isKnown = (shape: PartialShape): shape is number[] => shape !== undefined && shape.every((length) => length >= 0);

/** The shape that is both `a` and `b`. */
export function merge(a: PartialShape, b: PartialShape): PartialShape {
  if (!a || !b) return a ?? b;
  if (!fits(a, b)) throw new Error(`the element shapes [${a}] and [${b}] do not match`);
  return a.map((length, i) => Math.max(length, b[i]));
}

/** The whole shape that is all of these. */
export function commonShape(shapes: PartialShape[]): number[] {
  const shape = shapes.reduce(merge, undefined);
  if (!isKnown(shape)) {
    throw new Error(`no item is set that tells the element shape, ${shape ? `[${shape}]` : 'whose rank is unknown'}`);
  }
  return shape;
}

export function expectDtype({ dtype }: ItemType, given: DataType | undefined): void {
  if (given !== undefined && given !== dtype) throw new Error(`the items have dtype ${dtype}, not ${given}`);
}

export function expectItem(type: ItemType, item: Tensor): void {
  expectDtype(type, item.dtype);
  merge(type.shape, item.shape);
}

export function expectIndex(index: number, length: number): void {
  if (!(index >= 0 && index < length)) throw new Error(`index ${index} is out of range for ${length} items`);
}

/** A list or array holds clones, so that the graph may dispose of what it gave. */
export const hold = (item: Tensor): Tensor => tf.keep(tf.clone(item));

export function unstackItems(tensor: Tensor): Tensor[] {
  if (tensor.rank === 0) throw new Error('the tensor must not be a scalar');
  return tensor.shape[0] ? tf.unstack(tensor) : [];
}

/** Each row of `tensor`, with its index. */
export function scatterItems(tensor: Tensor, indices: Tensor): [number, Tensor][] {
  const [rows, places] = [unstackItems(tensor), numbersOf(indices)];
  if (places.length !== rows.length) throw new Error(`there are ${places.length} indices for ${rows.length} rows`);
  return rows.map((row, i) => [places[i], row]);
}

export function splitItems(tensor: Tensor, lengthsInput: Tensor): Tensor[] {
  const lengths = numbersOf(lengthsInput);
  if (lengths.some((length) => length < 0) || lengths.reduce((a, b) => a + b, 0) !== tensor.shape[0]) {
    throw new Error(`the lengths [${lengths}] do not split a tensor of shape [${tensor.shape}]`);
  }
  return lengths.length ? tf.split(tensor, lengths) : [];
}

/** An unset item counts as zeros. */
export function stackItems(items: Item[], { dtype, shape: declared }: ItemType): Tensor {
  const shape = commonShape([declared, ...items.map((item) => item?.shape)]);
  if (!items.some(Boolean)) return zeros([items.length, ...shape], dtype);
  const blank = items.includes(undefined) ? zeros(shape, dtype) : undefined;
  return tf.stack(items.map((item) => item ?? blank!));
}

/**
 * Joins items along their first axis, and also gives their lengths. An unset item counts as zeros. It is as long as the
 * type says, or as all set items are, or else as its entry of `unsetLengths`.
 */
export function concatItems(items: Item[], { dtype, shape }: ItemType, unsetLengths: number[] = []): Tensor[] {
  const shapes = [shape, ...items.map((item) => item && merge(shape, item.shape))].filter(
    (known) => known !== undefined,
  );
  if (shapes.some((known) => known.length === 0)) throw new Error('scalars cannot be concatenated');
  const rowShape = commonShape(shapes.map((known) => known.slice(1)));
  const knownLengths = [...new Set(shapes.map(([length]) => length).filter((length) => length >= 0))];
  const parts = items.map((item, i) => {
    const length = knownLengths.length === 1 ? knownLengths[0] : unsetLengths[i];
    if (!item && !(length >= 0)) throw new Error(`item ${i} is not set, and its length is unknown`);
    return item ?? zeros([length, ...rowShape], dtype);
  });
  const lengths = parts.map((part) => part.shape[0]);
  return [parts.length ? tf.concat(parts) : zeros([0, ...rowShape], dtype), tf.tensor1d(lengths, 'int32')];
}

/** Marks nodes as having state. An error in one frees the call's lists and arrays, which the converter would not. */
export function withState(nodes: Record<string, Computation | Executor>): Family {
  const family: Family = {};
  for (const [op, given] of Object.entries(nodes)) {
    const definition = typeof given === 'function' ? { execute: given } : given;
    const execute: Executor = (inputs, attrs, call) => {
      try {
        return definition.execute(inputs, attrs, call);
      } catch (error) {
        const { tensorArrayMap, tensorListMap } = call.context;
        for (const resource of Object.values({ ...tensorArrayMap, ...tensorListMap })) resource.clearAndClose();
        throw error;
      }
    };
    family[op] = { ...definition, execute, hasState: () => true };
  }
  return family;
}
