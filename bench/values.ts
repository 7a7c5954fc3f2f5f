// Seeded inputs, which are the same for every entrant.

/** tfjs is passed around, since each entrant loads a copy of its own. */
export type Tf = typeof import('@tensorflow/tfjs-core');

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
