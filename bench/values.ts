// Seeded inputs, which are the same for every entrant.
import type { Tensor } from '@tensorflow/tfjs-core';

/** tfjs is passed around, since each entrant loads a copy of its own. */
export type Tf = typeof import('@tensorflow/tfjs-core');

export interface Tfjs {
  tf: Tf;
  layers: typeof import('@tensorflow/tfjs-layers');
  converter: typeof import('@tensorflow/tfjs-converter');
}

export function sizeOf(shape: number[]): number {
  return shape.reduce((a, b) => a * b, 1);
}

export function seededValues(seed: number, count: number, low: number, high: number): Float32Array<ArrayBuffer> {
  const values = new Float32Array(count);
  for (let i = 0, state = Math.imul(seed + 1, 0x9e3779b1); i < count; i++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    values[i] = low + ((high - low) * state) / 2 ** 32;
  }
  return values;
}

/** A shape, or a shape with the range of its values. A range of `int` gives int32. */
export type Input = number[] | { shape: number[]; range: [number, number]; int?: boolean };

export function makeInput(tf: Tf, input: Input, seed: number): Tensor {
  const { shape, range, int } = Array.isArray(input) ? { shape: input, range: [-2, 2], int: false } : input;
  const values = seededValues(seed, sizeOf(shape), range[0], range[1]);
  return tf.tensor(int ? Int32Array.from(values) : values, shape);
}
