// The choices that a generator makes. They go through fast-check, which can then shrink a failing call.
import fc from 'fast-check';
import { sizeOf } from './plain.mjs';

/** Around the widths of vectors and tiles, with primes among them. */
const LENGTHS = [1, 1, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 31, 37, 64, 67, 131, 257, 1031, 4099];
const SPECIAL_FLOATS = [NaN, Infinity, -Infinity, 0, -0, 2 ** -149, 3e38, -3e38];
const SPECIAL_INTS = [0, -1, 2 ** 24 + 1, -(2 ** 24) - 1, 2 ** 31 - 1, -(2 ** 31)];
const WORDS = ['', 'a', 'ab', 'b', 'a b', 'Z', 'é', 'tensor'];

/** Uniform in [0, 1). */
export function randomFrom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** A plain tensor of seeded values. See Draw.tensor for the options. */
export function seededTensor(seed, shape, dtype = 'float32', { min = -4, max = 4, special = false } = {}) {
  const random = randomFrom(seed);
  const oneOf = (list) => list[Math.floor(random() * list.length)];
  const float = () => Math.fround(special && random() < 0.1 ? oneOf(SPECIAL_FLOATS) : min + (max - min) * random());
  const next = {
    bool: () => Number(random() < 0.5),
    complex64: float,
    float32: float,
    int32: () => (special && random() < 0.2 ? oneOf(SPECIAL_INTS) : min + Math.floor((max - min + 1) * random())),
    string: () => oneOf(WORDS),
  }[dtype];
  return { dtype, shape, values: Array.from({ length: sizeOf(shape) * (dtype === 'complex64' ? 2 : 1) }, next) };
}

const uniformInteger = (min, max) => fc.noBias(fc.integer({ min, max }));

export class Draw {
  constructor(gen) {
    this.gen = gen;
  }

  /** From `min` to `max`, both included. */
  int(min, max) {
    return this.gen(uniformInteger, min, max);
  }

  chance(probability = 0.5) {
    return this.int(0, 999) >= 1000 * (1 - probability);
  }

  pick(...choices) {
    return choices[this.int(0, choices.length - 1)];
  }

  list(count, f) {
    return Array.from({ length: count }, (_, i) => f(i));
  }

  permutation(count) {
    const rest = this.list(count, (i) => i);
    return this.list(count, () => rest.splice(this.int(0, rest.length - 1), 1)[0]);
  }

  /** An axis length up to `max`; now and then 0, unless `empty` is false. */
  length(max = 67, { empty = true } = {}) {
    return empty && this.chance(0.03) ? 0 : this.pick(...LENGTHS.filter((length) => length <= Math.max(1, max)));
  }

  /** A shape of at most `maxSize` elements, whose long axes may lie anywhere. */
  shape({ rank, minRank = 0, maxRank = 5, maxSize = 6000, empty = true } = {}) {
    const order = this.permutation(rank ?? this.int(minRank, maxRank));
    const shape = [];
    for (const axis of order) {
      shape[axis] = this.length(maxSize, { empty });
      maxSize /= Math.max(1, shape[axis]);
    }
    return shape;
  }

  /** A shape that broadcasts to `shape`. */
  broadcastable(shape) {
    return shape.slice(this.chance() ? this.int(0, shape.length) : 0).map((length) => (this.chance(0.3) ? 1 : length));
  }

  /** Values lie from `min` to `max`. With `special`, some are NaN, infinite, zero, or extreme integers. */
  tensor(shape, dtype = 'float32', options = {}) {
    return seededTensor(this.int(0, 9999), shape, dtype, options);
  }
}
