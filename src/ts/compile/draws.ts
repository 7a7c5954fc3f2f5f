// Recognises what a trace does with each result of Math.random. tfjs seeds one tensor with it, or passes it to
// Multinomial, and a replay can do both with a new one. Any other use of it cannot be seen.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend/backend';
import { KERNELS } from '../backend/build_info';
import { callKernel } from '../backend/call';
import type { Patches } from './patches';
import { kernelNamed } from './values';

export const UNSEEN_DRAW =
  'it draws random numbers in JavaScript. To compile it, take them from tf.randomUniform(shape) or ' +
  'tf.randomNormal(shape) with their default ranges, and scale those with ops';

/** More characters than any number's text has. */
export const SEED_LENGTH = 32;

/** The fields of tfjs's private classes UniformRandom and MPRandGauss. */
export type RandomGenerator = Partial<Record<'min' | 'range' | 'mean' | 'stdDev' | 'truncated', unknown>>;

/** Both classes assign their field `random` right after their call of Math.random, which is the only way to get at them. */
export function watchForGenerators(patches: Patches, onGenerator: (generator: RandomGenerator) => void): void {
  patches.add(Object.prototype, 'random', {
    set(this: RandomGenerator, value: unknown): void {
      Object.defineProperty(this, 'random', { value, writable: true, enumerable: true, configurable: true });
      onGenerator(this);
    },
  });
}

/** Its values alone would not tell: a truncated normal often starts like a plain one. */
function kernelLike({ min, range, mean, stdDev, truncated }: RandomGenerator): number | undefined {
  if (min === 0 && range === 1) return kernelNamed('AleaUniform');
  return mean === 0 && stdDev === 1 && !truncated ? kernelNamed('AleaNormal') : undefined;
}

/** As the generators take it. */
export function seedText(draw: number): Int32Array {
  const codes = new Int32Array(SEED_LENGTH);
  const text = String(draw);
  for (let i = 0; i < text.length; i++) codes[i] = text.charCodeAt(i);
  return codes;
}

/** As Multinomial takes it. */
export const seedWords = (draw: number): Int32Array => new Int32Array(Float64Array.of(draw).buffer);

/** The kernel that does what the generator does, if there is one and it makes the same tensor from the draw. */
export function findKernel(
  backend: BackendWasm,
  tensor: Tensor,
  draw: number,
  generator: RandomGenerator,
): number | undefined {
  const kernel = kernelLike(generator);
  if (kernel === undefined || tensor.dtype !== 'float32') return undefined;
  const seed = { dataId: backend.write(seedText(draw), [SEED_LENGTH], 'int32'), shape: [SEED_LENGTH], dtype: 'int32' };
  try {
    const made = callKernel(backend, KERNELS[kernel], kernel, { seed } as never, { shape: tensor.shape }) as Tensor;
    const [ours, theirs] = [made, tensor].map(({ dataId }) => backend.storageOf(dataId).address);
    const isSame = backend.runtime.exports.blocks_equal(ours, theirs);
    backend.disposeData(made.dataId);
    return isSame ? kernel : undefined;
  } finally {
    backend.disposeData(seed.dataId);
  }
}

/** Runs `work` while Math.random first gives `draws` again, which a replay took before it gave up. */
export function withDraws<T>(draws: number[], work: () => T): T {
  if (draws.length === 0) return work();
  const { random } = Math;
  const left = [...draws];
  Math.random = (): number => left.shift() ?? random();
  try {
    return work();
  } finally {
    Math.random = random;
  }
}
