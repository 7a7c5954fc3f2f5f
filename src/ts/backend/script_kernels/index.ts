// The kernels that read text or pixels, or draw, and so cannot be all C.
import type { KernelFunc } from '@tensorflow/tfjs-core';
import { draw } from './draw';
import { fromPixels } from './from_pixels';
import { scriptKernel } from './script_kernel';
import { staticRegexReplace, stringNGrams, stringSplit, stringToHashBucketFast } from './strings';

export const SCRIPT_KERNELS: Record<string, KernelFunc> = {
  Draw: scriptKernel('Draw', draw),
  FromPixels: fromPixels,
  StaticRegexReplace: scriptKernel('StaticRegexReplace', staticRegexReplace),
  StringNGrams: scriptKernel('StringNGrams', stringNGrams),
  StringSplit: scriptKernel('StringSplit', stringSplit),
  StringToHashBucketFast: scriptKernel('StringToHashBucketFast', stringToHashBucketFast),
};
