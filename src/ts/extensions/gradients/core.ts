// The rules share one import of tfjs-core. A bundler names each import anew, and one name compresses better.
export * as tf from '@tensorflow/tfjs-core';
export type { Tensor } from '@tensorflow/tfjs-core';
