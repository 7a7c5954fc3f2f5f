// The kernels that read text. Splitting, n-grams and hashing are tfjs-backend-cpu's, behind our validation.
import { stringNGramsImpl } from '@tensorflow/tfjs-backend-cpu/dist/kernels/StringNGrams_impl';
import { stringSplitImpl } from '@tensorflow/tfjs-backend-cpu/dist/kernels/StringSplit_impl';
import { stringToHashBucketFastImpl } from '@tensorflow/tfjs-backend-cpu/dist/kernels/StringToHashBucketFast_impl';
import { util } from '@tensorflow/tfjs-core';
import { ensure, expectRank, textAttr, wholeNumber, type Attrs, type Strings, type Values } from './script_kernel';

const INT32_MAX = 2 ** 31 - 1;
/** Strings are outside the heap and its limit, and a JavaScript engine that runs out of memory cannot throw. */
const MAX_NGRAM_BYTES = 2 ** 31;
/** About what an empty Uint8Array takes. */
const STRING_OVERHEAD_BYTES = 100;

export function staticRegexReplace({ x }: { x: Strings }, attrs: Attrs): Values {
  const pattern = new RegExp(textAttr(attrs, 'pattern'), attrs.replaceGlobal ? 'g' : '');
  const rewrite = textAttr(attrs, 'rewrite');
  return { ...x, values: x.values.map((text) => util.encodeString(util.decodeString(text).replace(pattern, rewrite))) };
}

/** An upper estimate of the memory that the n-grams of one width take. */
function nGramBytes(tokens: Uint8Array[], rows: number, width: number, padWidth: number, glueBytes: number): number {
  const padding = Math.min(padWidth < 0 ? Infinity : padWidth, width - 1);
  const count = Math.max(0, tokens.length + 2 * padding - width + 1) + 2 * padding * Math.max(0, rows - 1);
  const tokenBytes = tokens.reduce((sum, token) => sum + token.length, 0);
  return count * (STRING_OVERHEAD_BYTES + width * (1 + glueBytes)) + Math.min(count, width) * tokenBytes;
}

export function stringNGrams(inputs: { data: Strings; dataSplits: Values<Int32Array> }, attrs: Attrs): Values[] {
  const { data, dataSplits } = inputs;
  expectRank('data', data, 1);
  expectRank('dataSplits', dataSplits, 1);
  const rows = dataSplits.values.length - 1;
  ensure(rows >= 0 || data.values.length === 0, 'dataSplits is empty, but data is not');
  const [separator, leftPad, rightPad] = ['separator', 'leftPad', 'rightPad'].map((name) => textAttr(attrs, name));
  ensure(Array.isArray(attrs.nGramWidths), 'nGramWidths must be a list');
  const widths = attrs.nGramWidths.map((width) => wholeNumber('each of nGramWidths', width, 1, INT32_MAX));
  const padWidth = wholeNumber('padWidth', attrs.padWidth, -INT32_MAX, INT32_MAX);
  const preserveShort = Boolean(attrs.preserveShortSequences);
  ensure(!preserveShort || padWidth >= 0 || widths.length > 0, 'with no nGramWidths, padWidth must be at least 0');

  const glueBytes = util.encodeString(separator + leftPad + rightPad).length;
  let bytes = preserveShort && widths.length === 0 ? 2 * rows * padWidth * (1 + glueBytes) : 0;
  for (const width of widths) bytes += nGramBytes(data.values, rows, width, padWidth, glueBytes);
  ensure(bytes <= MAX_NGRAM_BYTES, `the n-grams would take about ${bytes} bytes, above the limit of 2 GiB`);

  const options = [separator, widths, leftPad, rightPad, padWidth, preserveShort] as const;
  const [nGrams, splits] = stringNGramsImpl(data.values, dataSplits.values, ...options);
  return [
    { dtype: 'string', shape: [nGrams.length], values: nGrams },
    { ...dataSplits, values: splits },
  ];
}

export function stringSplit({ input, delimiter }: { input: Strings; delimiter: Strings }, attrs: Attrs): Values[] {
  expectRank('input', input, 1);
  expectRank('delimiter', delimiter, 0);
  const [indices, tokens, denseShape] = stringSplitImpl(input.values, delimiter.values[0], Boolean(attrs.skipEmpty));
  return [
    { dtype: 'int32', shape: [tokens.length, 2], values: indices },
    { dtype: 'string', shape: [tokens.length], values: tokens },
    { dtype: 'int32', shape: [2], values: Int32Array.from(denseShape) },
  ];
}

export function stringToHashBucketFast({ input }: { input: Strings }, attrs: Attrs): Values {
  // Beyond 2^31 buckets an int32 keeps the low 32 bits, as on the other backends.
  const buckets = wholeNumber('numBuckets', attrs.numBuckets, 1, Infinity);
  return { dtype: 'int32', shape: input.shape, values: stringToHashBucketFastImpl(input.values, buckets) };
}
