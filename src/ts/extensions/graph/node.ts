// What the nodes' executors share: their form, and the attributes of TensorFlow's windows.
import * as tf from '@tensorflow/tfjs-core';
import type { Tensor } from '@tensorflow/tfjs-core';

// One import for all families, since a bundler names each import anew.
export { tf, type Tensor };

/** A node's attributes, as tfjs-converter decodes them. Texts arrive in lower case, and an empty list as undefined. */
export interface Attrs {
  adj_x?: boolean;
  adj_y?: boolean;
  align_corners?: boolean;
  block_size?: number;
  clip_boxes?: boolean;
  data_format?: string;
  dilations?: number[];
  epsilon?: number;
  explicit_paddings?: number[];
  fused_ops?: string[];
  half_pixel_centers?: boolean;
  ksize?: number[];
  ksizes?: number[];
  leakyrelu_alpha?: number;
  pad_per_class?: boolean;
  padding?: string;
  rates?: number[];
  strides?: number[];
  transpose_a?: boolean;
  transpose_b?: boolean;
}

/** The inputs are followed by the node's control inputs. An executor runs inside a tidy. */
export type Executor = (inputs: Tensor[], attrs: Attrs) => Tensor | Tensor[];
export type Family = Record<string, Executor>;

/** tfjs types its ops by rank, which a graph does not promise. The ops check it themselves. */
export const anyRank = <T = never>(value: unknown): T => value as T;

/** The values of an input that gives sizes, axes or thresholds. No executor reads any other. */
export const numbersOf = (constant: Tensor): number[] => Array.from(constant.dataSync());

export const isChannelsFirst = (attrs: Attrs): boolean => attrs.data_format?.[1] === 'c';

/** A list with an entry for each axis, in the order of channels-last. */
export function channelsLast<T>(list: T[], attrs: Attrs): T[] {
  return isChannelsFirst(attrs) ? [list[0], ...list.slice(2), list[1]] : list;
}

/** The spatial entries of an attribute that has one for each axis. They are all 1 when it is absent. */
export function spatial(list: number[] | undefined, attrs: Attrs): number[] {
  return list ? channelsLast(list, attrs).slice(1, -1) : anyRank(1);
}

/** tfjs's `pad`. Explicit amounts are in the node's own order of axes, or else in that of channels-last. */
export function padOf(attrs: Attrs, ownOrder = false): 'same' {
  const { padding, explicit_paddings: amounts = [] } = attrs;
  if (padding !== 'explicit') return anyRank(padding);
  const pairs = [0, 2, 4, 6].map((i) => amounts.slice(i, i + 2));
  return anyRank(ownOrder ? pairs : channelsLast(pairs, attrs));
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
