// The sources that need a browser are in tests/browser/pixels.test.mjs.
import { tf } from '../../support/backend.mjs';
import { build, expectRefusal, expectTensor } from '../../support/plain.mjs';

describe('fromPixels', () => {
  const bytes = Uint8Array.from({ length: 61 }, (_, i) => 255 - i);

  for (const channels of [1, 2, 3, 4]) {
    it(`takes ${channels} channels of bytes that start anywhere in a buffer`, () => {
      for (const start of [0, 1]) {
        const image = tf.browser.fromPixels({ width: 5, height: 3, data: bytes.subarray(start) }, channels);
        expectTensor(
          image,
          build('int32', [3, 5, channels], (y, x, c) => 255 - start - 20 * y - 4 * x - c),
        );
      }
    });
  }

  it('refuses too few bytes, and no channels', () => {
    expectRefusal(() => tf.browser.fromPixels({ width: 4, height: 4, data: bytes }), /^FromPixels: .* need 64 bytes/);
    expectRefusal(() => tf.browser.fromPixels({ width: 1, height: 1, data: bytes }, 0), /^FromPixels: numChannels/);
  });
});
