// Why a kernel, or one of its inputs, has no gradient after registerGradients(). docs/kernels.md shows these, and
// tests/gradients/ fails for a gap that is not here.

const CLASSES = 'they are classes';
const QUANTISED = 'it serves the quantised weights of a file, which are not trained';
const SEARCH = 'its results come from a greedy search';
const NO_INPUT = 'it takes no tensor';
const NOT_IMPLEMENTED = 'not implemented';
const PACKED = 'it serves the packed weights of a file';
const SEED_ONLY = 'its only input is a seed';
const TEXT = 'it works on strings';
const NO_CLOSED_FORM = 'it has no closed form';

/** @type {Record<string, string>} */
export const WITHOUT_GRADIENT = {
  AleaNormal: SEED_ONLY,
  AleaUniform: SEED_ONLY,
  Bitcast: 'it works on bits',
  ByteMatMul: QUANTISED,
  ByteRange: QUANTISED,
  ChildPositions: 'it works on indices',
  CombinedNonMaxSuppression: SEARCH,
  DecodeElements: 'it takes the bytes of a file',
  Draw: 'it has no result',
  Fill: NO_INPUT,
  FromPixels: NO_INPUT,
  GridSample: NOT_IMPLEMENTED,
  LayerNorm: NOT_IMPLEMENTED,
  LinSpace: NO_INPUT,
  LstmCell: NOT_IMPLEMENTED,
  NibbleMatMul: QUANTISED,
  NonMaxSuppressionV5: SEARCH,
  PackBytes: QUANTISED,
  PackSparseMatrix: PACKED,
  PackedSparseMatMul: PACKED,
  RaggedRange: "its inputs' values set its length",
  Range: NO_INPUT,
  StaticRegexReplace: TEXT,
  StringNGrams: TEXT,
  StringSplit: TEXT,
  StringToHashBucketFast: TEXT,
  TensorScatterReduce: NOT_IMPLEMENTED,
  Unique: 'its length jumps wherever two values are equal',
};

/** @type {Record<string, Record<string, string>>} */
export const INPUTS_WITHOUT_GRADIENT = {
  ConfusionMatrix: { labels: CLASSES, predictions: CLASSES },
  CropAndResize: { boxes: NOT_IMPLEMENTED },
  Igamma: { a: NO_CLOSED_FORM },
  Igammac: { a: NO_CLOSED_FORM },
  Transform: { transforms: NOT_IMPLEMENTED },
};
