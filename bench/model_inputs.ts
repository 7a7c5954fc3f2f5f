// What a user must say about a model's inputs, and the values that every entrant then gets.
import type { ModelInput } from './protocol';
import { seededValues, sizeOf } from './values';

/** Valid both as pixels and as token ids. */
export const USUAL_RANGE = '0, 1';

const numbersIn = (text: string): number[] =>
  text
    .split(/[\s,x×[\]]+/)
    .filter(Boolean)
    .map(Number);

/** An open batch length is taken as 1, and any other is the user's to fill in. */
export const usualShape = ({ shape }: ModelInput): string =>
  shape?.map((length, axis) => length ?? (axis === 0 ? 1 : '?')).join(', ') ?? '';

export function readShape({ name, shape }: ModelInput, text: string): number[] {
  const lengths = numbersIn(text);
  const fits = !shape
    ? lengths.length > 0
    : lengths.length === shape.length && shape.every((length, axis) => (length ?? lengths[axis]) === lengths[axis]);
  if (fits && lengths.every((length) => Number.isInteger(length) && length > 0)) return lengths;
  const form = shape ? `, in the form ${shape.map((length) => length ?? '?').join(', ')}` : ', one for each axis';
  throw new Error(`Give the shape of ${name} as whole numbers${form}.`);
}

/** One number stands for a range of itself alone. */
export function readRange({ name }: ModelInput, text: string): [number, number] {
  const [low, high = low, ...others] = numbersIn(text);
  if (others.length === 0 && low <= high && [low, high].every((bound) => bound === (bound | 0))) return [low, high];
  throw new Error(`Give the values of ${name} as one whole number, or as the lowest and the highest.`);
}

/** The shape must be complete. Floats lie between 0 and 1. */
export function valuesOf({ shape, dtype, range: [low, high] = [0, 1] }: ModelInput, seed: number): Float32Array {
  const draws = seededValues(seed, sizeOf(shape as number[]), 0, 1);
  return dtype === 'float32' ? draws : draws.map((draw) => Math.min(high, low + Math.floor(draw * (high - low + 1))));
}
