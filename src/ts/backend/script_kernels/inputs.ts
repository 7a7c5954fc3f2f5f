// The dtypes that each input of a TypeScript kernel accepts, separated by spaces. The docs' kernel table reads
// this file too, so it imports nothing.
export const SCRIPT_KERNEL_INPUTS: Record<string, Record<string, string>> = {
  Draw: { image: 'float32 int32' },
  FromPixels: { pixels: 'pixels' },
  StaticRegexReplace: { x: 'string' },
  StringNGrams: { data: 'string', dataSplits: 'int32' },
  StringSplit: { input: 'string', delimiter: 'string' },
  StringToHashBucketFast: { input: 'string' },
};
