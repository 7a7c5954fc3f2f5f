// What the nodes' executors share: their form, and the attributes of TensorFlow's windows.
import * as tf from '@tensorflow/tfjs-core';
import type { Tensor } from '@tensorflow/tfjs-core';
import { BackendWasm } from '../../backend/backend';
import type { AttrName, Attrs } from './attrs';
import type { NodeCall } from './converter';

// One import for all families, since a bundler names each import anew.
export { tf, type Attrs, type Tensor };

/** The inputs are followed by the node's control inputs. An executor runs inside a tidy. */
export type Executor = (inputs: Tensor[], attrs: Attrs, call: NodeCall) => Tensor | Tensor[];

interface Declaration {
  /** The attributes that the node honours. Any other that could change the result is refused. */
  attrs?: AttrName[];
  /** TensorFlow's names for the outputs, if there are several. */
  outputs?: string[];
}

export interface Computation extends Declaration {
  execute: Executor;
  /** Whether the node depends on more than its inputs, or changes something. If so, it is never compiled. */
  hasState?: (attrs: Attrs) => boolean;
}

/** It may give a promise, so it runs outside a tidy. */
interface FunctionCall extends Declaration {
  callsFunction: (call: NodeCall) => Tensor[] | Promise<Tensor[]>;
}

export type Definition = Computation | FunctionCall;

/** A bare executor is a node with nothing to declare. */
export type Family = Record<string, Definition | Executor>;

/** Other backends lack some kernels, and ignore the attributes that tfjs does not define. */
export const isOurs = (): boolean => tf.backend() instanceof BackendWasm;

/** tfjs types its ops by rank, which a graph does not promise. The ops check it themselves. */
export const anyRank = <T = never>(value: unknown): T => value as T;

/** The values of an input that gives sizes, axes or thresholds. No executor reads any other. */
export const numbersOf = (constant: Tensor): number[] => Array.from(constant.dataSync());

export function numberOf(constant: Tensor, name: string): number {
  if (constant.size !== 1) throw new Error(`${name} must be one number, but has shape [${constant.shape}]`);
  return numbersOf(constant)[0];
}

/** -1 stands for an unknown length, and undefined for an unknown rank. */
export type PartialShape = number[] | undefined;

/** Whether one tensor could have both shapes. */
export const fits = (a: PartialShape, b: PartialShape): boolean =>
  !a || !b || (a.length === b.length && a.every((length, i) => length < 0 || b[i] < 0 || length === b[i]));

export const int = (value: number): Tensor => tf.scalar(value, 'int32');

export const zeros = (shape: number[], dtype: tf.DataType): Tensor =>
  dtype === 'string' ? tf.fill(shape, '') : tf.zeros(shape, dtype);

export const isChannelsFirst = (attrs: Attrs): boolean => attrs.data_format?.[1] === 'c';

/** A list with an entry for each axis, in the order of channels-last. */
export function channelsLast<T>(list: T[], attrs: Attrs): T[] {
  return isChannelsFirst(attrs) ? [list[0], ...list.slice(2), list[1]] : list;
}

/** The spatial entries of an attribute that has one for each axis. They are all 1 when it is absent. */
export function spatial(name: 'dilations' | 'ksize' | 'ksizes' | 'rates' | 'strides', attrs: Attrs): number[] {
  const list = attrs[name];
  if (!list) return anyRank(1);
  const [batch, ...rest] = channelsLast(list, attrs);
  if (batch !== 1 || rest.pop() !== 1) {
    throw new Error(`${name} must be 1 along the batch and the channels, but is [${list}]`);
  }
  return rest;
}

/** tfjs's `pad`. Explicit amounts are in the node's own order of axes, or else in that of channels-last. */
export function padOf(attrs: Attrs, ownOrder = false): 'same' {
  const { padding, explicit_paddings: amounts = [] } = attrs;
  if (padding !== 'explicit') return anyRank(padding);
  const pairs = [0, 2, 4, 6].map((i) => amounts.slice(i, i + 2));
  const ordered = channelsLast(pairs, attrs);
  if (amounts.length !== 8 || [...ordered[0], ...ordered[3]].some(Boolean)) {
    throw new Error(`explicit_paddings must be four pairs, with 0 for the batch and the channels, but is [${amounts}]`);
  }
  return anyRank(ownOrder ? pairs : ordered);
}

/** Applies an op that wants channels last to `x`, which has the node's format. */
export function withChannelsLast(x: Tensor, attrs: Attrs, op: (x: never) => Tensor): Tensor {
  if (!isChannelsFirst(attrs)) return op(anyRank(x));
  const order = channelsLast([...x.shape.keys()], attrs);
  return tf.transpose(op(anyRank(tf.transpose(x, order))), tf.backend_util.getUndoAxesPermutation(order));
}

/** Gives a vector of one value for each channel the shape that broadcasts against a tensor of this rank. */
export function perChannel(values: Tensor, rank: number, attrs: Attrs): Tensor {
  if (!isChannelsFirst(attrs) || values.rank !== 1 || rank < 3) return values;
  return tf.reshape(values, [values.size, ...new Array(rank - 2).fill(1)]);
}
