import { tf } from '../../support/backend.mjs';
import { expectRefusal, expectTensor } from '../../support/plain.mjs';

const strings = (values) => ({ dtype: 'string', shape: [values.length], values });

describe('text kernels', () => {
  it('replace in text beyond ASCII', () => {
    expectTensor(tf.string.staticRegexReplace(['żółć żółć', ''], 'ó.', '<$&>'), strings(['ż<ół>ć ż<ół>ć', '']));
  });

  it('refuse a pattern that does not compile', () => {
    expectRefusal(() => tf.string.staticRegexReplace(['a'], '(', ''), /^StaticRegexReplace: /);
  });

  it('refuse n-grams that would exhaust memory', () => {
    const splits = tf.tensor([0, 1], [2], 'int32');
    expectRefusal(() => tf.string.stringNGrams(['a'], splits, '|', [1e6], '<', '>', -1, false), /above the limit/);
  });

  it('refuse a fractional number of buckets', () => {
    expectRefusal(() => tf.string.stringToHashBucketFast(['a'], 2.5), /numBuckets must be a whole number/);
  });
});
