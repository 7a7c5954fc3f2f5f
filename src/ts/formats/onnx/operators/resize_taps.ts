// Which positions along one axis each result of a Resize reads, and with what weights. They follow from shapes alone.
import { LIST, FLAG, type Attributes } from '../operator';
import { listOf } from '../values';

export const RESIZE_ATTRIBUTES = {
  antialias: FLAG,
  axes: LIST,
  coordinate_transformation_mode: [
    'half_pixel',
    'align_corners',
    'asymmetric',
    'half_pixel_symmetric',
    'pytorch_half_pixel',
    'tf_crop_and_resize',
    'tf_half_pixel_for_nn',
  ],
  cubic_coeff_a: -0.75,
  exclude_outside: FLAG,
  extrapolation_value: 0,
  keep_aspect_ratio_policy: ['stretch', 'not_larger', 'not_smaller'],
  mode: ['nearest', 'linear', 'cubic'],
  nearest_mode: ['round_prefer_floor', 'ceil', 'floor', 'round_prefer_ceil'],
} as const;

export type Resizing = Attributes<typeof RESIZE_ATTRIBUTES>;

export interface ResizedAxis {
  axis: number;
  from: number;
  to: number;
  scale: number;
  /** The part that tf_crop_and_resize takes, as fractions. */
  region: [start: number, end: number];
}

/** The position in the input of each result. */
export function sourcesOf({ from, to, scale, region: [start, end] }: ResizedAxis, how: Resizing): number[] {
  // A scale may ask for a length that is not whole.
  const exact = Math.abs(from * scale - to) < 1e-6 * to ? to : from * scale;
  // Such a scale is a rounded float32, so a quotient in float64 would just miss the whole numbers that are meant.
  const ratio = (x: number): number => (exact === to ? (x * from) / to : Math.fround(x / scale));
  const centered = (x: number): number => ratio(x + 0.5) - 0.5;
  const sourceOf = {
    align_corners: (x: number) => (exact > 1 ? (x * (from - 1)) / (exact - 1) : 0),
    asymmetric: ratio,
    half_pixel: centered,
    half_pixel_symmetric: (x: number) => (from / 2) * (1 - to / exact) + centered(x),
    pytorch_half_pixel: (x: number) => (to > 1 ? centered(x) : 0),
    tf_crop_and_resize: (x: number) => (start + (end - start) * (exact > 1 ? x / (exact - 1) : 0.5)) * (from - 1),
    tf_half_pixel_for_nn: (x: number) => ratio(x + 0.5),
  }[how.coordinate_transformation_mode];
  return listOf(to, sourceOf);
}

const inside = (position: number, length: number): number => Math.max(0, Math.min(position, length - 1));

/** Before opset 11 there is no nearest_mode. */
export function nearestTaps(resized: ResizedAxis, how: Resizing): number[] {
  const rounded = {
    ceil: Math.ceil,
    floor: Math.floor,
    round_prefer_ceil: (x: number) => Math.floor(x + 0.5),
    round_prefer_floor: (x: number) => Math.ceil(x - 0.5),
  }[how.nearest_mode ?? (resized.scale < 1 ? 'ceil' : 'floor')];
  return sourcesOf(resized, how).map((x) => inside(rounded(x), resized.from));
}

function weightAt(distance: number, { mode, cubic_coeff_a: a }: Resizing): number {
  if (mode === 'linear') return Math.max(0, 1 - distance);
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/** Each result has `count` positions and weights. Antialiasing widens the filter by as much as the axis shrinks. */
export function weightedTaps(
  resized: ResizedAxis,
  how: Resizing,
): { count: number; places: number[]; weights: number[] } {
  const narrowing = how.antialias ? Math.min(resized.scale, 1) : 1;
  const reach = Math.ceil((how.mode === 'linear' ? 1 : 2) / narrowing);
  const places: number[] = [];
  const weights: number[] = [];
  for (const x of sourcesOf(resized, how)) {
    const taps = listOf(2 * reach, (k) => Math.floor(x) + 1 - reach + k);
    const counts = (tap: number): boolean => !how.exclude_outside || tap === inside(tap, resized.from);
    const shares = taps.map((tap) => (counts(tap) ? weightAt(Math.abs(tap - x) * narrowing, how) : 0));
    const total = shares.reduce((sum, share) => sum + share);
    for (const tap of taps) places.push(inside(tap, resized.from));
    for (const share of shares) weights.push(total && share / total);
  }
  return { count: 2 * reach, places, weights };
}
