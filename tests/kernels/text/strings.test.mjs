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

describe('many strings', () => {
  const words = Array.from({ length: 5000 }, (_, i) => (i % 7 ? `w${(i * 31) % 1000}` : ''));
  const bools = (values) => ({ dtype: 'bool', shape: [values.length], values });

  it('are moved rightly before and after they are compared, with their handles cached', () => {
    const x = tf.tensor(words);
    for (let round = 0; round < 3; round++) {
      expectTensor(tf.slice(x, 4997, 3), strings(words.slice(4997)));
      expectTensor(tf.concat([x, tf.tensor(['z']), x]), strings([...words, 'z', ...words]));
      expectTensor(tf.less(x, 'w5'), bools(words.map((word) => word < 'w5')));
      expectTensor(tf.unique(x).values, strings([...new Set(words)]));
    }
  });

  it('compare with as many others', () => {
    const others = words.toReversed();
    expectTensor(tf.greaterEqual(words, others), bools(words.map((word, i) => word >= others[i])));
  });
});
