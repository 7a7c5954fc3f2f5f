// The kernels that read text or draw, and so cannot be C.
import type { KernelFunc } from '@tensorflow/tfjs-core';

export const SCRIPT_KERNELS: Record<string, KernelFunc> = {};
