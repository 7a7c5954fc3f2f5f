import { tf } from '../../support/backend.mjs';
import { expectRefusal, expectTensor } from '../../support/plain.mjs';
import { floats } from './images.mjs';

const shift = (x) => [1, 0, x, 0, 1, 0, 0, 0];

describe('transform', () => {
  it('transforms every image of a batch', () => {
    const images = tf.tensor([1, 2, 3, 4, 5, 6], [2, 1, 3, 1]);
    expectTensor(tf.image.transform(images, [shift(1), shift(-1)]), floats([2, 1, 3, 1], [2, 3, 0, 0, 4, 5]));
  });

  it('fills where a position is NaN, in every mode', () => {
    for (const interpolation of ['nearest', 'bilinear']) {
      for (const mode of ['constant', 'nearest', 'reflect', 'wrap']) {
        const result = tf.image.transform(tf.tensor([1, 2], [1, 1, 2, 1]), [shift(NaN)], interpolation, mode, 7);
        expectTensor(result, floats([1, 1, 2, 1], [7, 7]));
      }
    }
  });

  it('stays in bounds at huge positions', () => {
    const images = tf.tensor([1, 2, 3, 4], [2, 1, 2, 1]);
    const far = (mode) => tf.image.transform(images, [shift(3e38), shift(-(2 ** 32))], 'bilinear', mode, 7);
    expectTensor(far('constant'), floats([2, 1, 2, 1], [7, 7, 7, 7]));
    expectTensor(far('nearest'), floats([2, 1, 2, 1], [2, 2, 3, 3]));
  });

  it('keeps an infinite fill out of the pixels that it hits', () => {
    const result = tf.image.transform(
      tf.tensor([1, 2, 3, 4], [1, 1, 2, 2]),
      [shift(1)],
      'bilinear',
      'constant',
      -Infinity,
    );
    expectTensor(result, floats([1, 1, 2, 2], [3, 4, -Infinity, -Infinity]));
  });

  it('gives the fill for an image with no pixels', () => {
    const result = tf.image.transform(tf.tensor([], [1, 0, 2, 1]), [shift(0)], 'bilinear', 'reflect', 7, [1, 2]);
    expectTensor(result, floats([1, 1, 2, 1], [7, 7]));
  });
});

describe('rotateWithOffset', () => {
  it('rounds down a position that is one ulp below a half', () => {
    const column = tf.tensor([1, 2, 3, 4, 5, 6, 7, 8], [1, 8, 1, 1]);
    expectTensor(tf.image.rotateWithOffset(column, Math.PI / 2), floats([1, 8, 1, 1], [0, 0, 0, 0, 5, 5, 0, 0]));
  });

  it('refuses a fill colour that misses a channel', () => {
    expectRefusal(
      () => tf.image.rotateWithOffset(tf.tensor([1, 2, 3], [1, 1, 1, 3]), 1, [0, 0]),
      /fillValue has 2 numbers/,
    );
  });
});
