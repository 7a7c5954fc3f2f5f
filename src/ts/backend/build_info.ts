// Facts about this build, which the bundler substitutes.
import type { DataType } from '@tensorflow/tfjs-core';
import type { KernelSpec } from './kernel_spec';

declare const BUILD_VERSION: string;
declare const BUILD_STAMP: string;
declare const BUILD_DTYPES: DataType[];
declare const BUILD_KERNELS: KernelSpec[];

export const VERSION: string = BUILD_VERSION;
/** Every binary of this build carries it. */
export const STAMP: string = BUILD_STAMP;
/** In the order of their bits. */
export const DTYPES: DataType[] = BUILD_DTYPES;
/** In the order of the C table. */
export const KERNELS: KernelSpec[] = BUILD_KERNELS;
