// The geometry that convolutions and pools share.
import type { Tensor } from '@tensorflow/tfjs-core';
import { add, positions, reshape } from '../kernels';
import { arranged, channelsLast, permuted } from '../layout';
import { LIST, type Attributes } from '../operator';
import { ensure, rankOf, type Value } from '../values';

export const WINDOW_ATTRIBUTES = {
  auto_pad: ['NOTSET', 'SAME_LOWER', 'SAME_UPPER', 'VALID'],
  dilations: LIST,
  kernel_shape: LIST,
  pads: LIST,
  strides: LIST,
} as const;

export type WindowAttributes = Attributes<typeof WINDOW_ATTRIBUTES>;

/** How a window moves along one spatial axis. */
export interface Sweep {
  taps: number;
  stride: number;
  dilation: number;
  /** From the first tap to the last. */
  extent: number;
  before: number;
  after: number;
}

export interface Placed extends Sweep {
  places: number;
  /** How far the last window reaches past the padding, as it may when the number of places is rounded up. */
  overhang: number;
}

/** With the padding that the attribute `pads` gives. */
export function sweepsOf(
  taps: number[],
  rank: number,
  { auto_pad, dilations, pads, strides }: Partial<WindowAttributes>,
): Sweep[] {
  const fits = (list: number[] | undefined, count: number, least: number): boolean =>
    !list?.length || (list.length === count && list.every((n) => n >= least));
  ensure(
    rank > 0 && taps.length === rank && fits(taps, rank, 1),
    () => `a window of [${taps}] does not fit ${rank} spatial axes`,
  );
  ensure(
    fits(dilations, rank, 1) && fits(strides, rank, 1) && fits(pads, 2 * rank, 0),
    `the dilations, strides or pads do not fit ${rank} spatial axes`,
  );
  const amounts = auto_pad === 'VALID' ? undefined : pads;
  return taps.map((count, i) => {
    const dilation = dilations?.[i] ?? 1;
    const extent = (count - 1) * dilation + 1;
    return {
      taps: count,
      stride: strides?.[i] ?? 1,
      dilation,
      extent,
      before: amounts?.[i] ?? 0,
      after: amounts?.[i + rank] ?? 0,
    };
  });
}

/** The part of an automatic padding that comes first. */
export const paddingBefore = (total: number, mode: WindowAttributes['auto_pad']): number =>
  mode === 'SAME_UPPER' ? Math.floor(total / 2) : Math.ceil(total / 2);

export function placeWindows(
  lengths: number[],
  taps: number[],
  attributes: Partial<WindowAttributes> & { ceil_mode?: number },
): Placed[] {
  const { auto_pad, ceil_mode } = attributes;
  return sweepsOf(taps, lengths.length, attributes).map((sweep, i) => {
    const { stride, extent } = sweep;
    let { before, after } = sweep;
    if (auto_pad?.startsWith('SAME')) {
      const total = Math.max(0, (Math.ceil(lengths[i] / stride) - 1) * stride + extent - lengths[i]);
      before = paddingBefore(total, auto_pad);
      after = total - before;
    }
    const room = before + lengths[i] + after - extent;
    let places = (ceil_mode ? Math.ceil(room / stride) : Math.floor(room / stride)) + 1;
    // No window starts in the padding at the end.
    if (ceil_mode && (places - 1) * stride >= before + lengths[i]) places--;
    ensure(places >= 0, `a window of ${extent} does not fit a length of ${lengths[i]}`);
    return { ...sweep, before, after, places, overhang: Math.max(0, (places - 1) * stride - room) };
  });
}

/** The position of each tap of each window in the padded axis, as [places, taps]. */
export const tapPositions = ({ places, taps, stride, dilation }: Placed): Tensor =>
  add(positions(places, 0, 2, stride), positions(taps, 1, 2, dilation));

/** The kernels have two or three spatial axes. A signal is an image of one row. */
export const forKernel = <T>(ofRow: T, list: T[]): T[] => (list.length === 1 ? [ofRow, ...list] : list);

/** One field of each axis, which is 1 for the row of a signal. */
export function lengthsForKernel<Field extends string>(axes: Record<Field, number>[], field: Field): number[] {
  const lengths = axes.map((axis) => axis[field]);
  return forKernel(1, lengths);
}

export const kernelPadding = (amounts: number[][]): number[][] => [[0, 0], ...forKernel([0, 0], amounts), [0, 0]];

export const kernelSteps = (sweeps: Sweep[]): { strides: number[]; dilations: number[] } => ({
  strides: lengthsForKernel(sweeps, 'stride'),
  dilations: lengthsForKernel(sweeps, 'dilation'),
});

/** Applies a function of channels-last images or volumes. */
export function onImages(x: Value, apply: (images: Tensor) => Tensor): Value {
  const order = channelsLast(rankOf(x));
  const tensor = arranged(x, order);
  if (order.length !== 3) return permuted(apply(tensor), order);
  const [batch, length, channels] = tensor.shape;
  const result = apply(reshape(tensor, [batch, 1, length, channels]));
  return permuted(reshape(result, [batch, ...result.shape.slice(2)]), order);
}
