// What all copies of tfjs-core in one realm share, such as the table of kernels.
import type { KernelConfig, Tensor } from '@tensorflow/tfjs-core';

interface TfGlobals {
  kernelRegistry: Map<string, KernelConfig>;
  /** The class of the copy that made the engine, and so of every tensor. */
  Tensor: typeof Tensor;
}

export function tfGlobal<Name extends keyof TfGlobals>(name: Name): TfGlobals[Name] | undefined {
  return (globalThis as { _tfGlobals?: Map<Name, TfGlobals[Name]> })._tfGlobals?.get(name);
}
