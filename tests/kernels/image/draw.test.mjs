import assert from 'node:assert/strict';
import { tf } from '../../support/backend.mjs';
import { expectRefusal, footprint } from '../../support/plain.mjs';

function mockCanvas() {
  const canvas = {
    getContext: () => ({
      createImageData: (width, height) => ({ data: new Uint8ClampedArray(4 * width * height) }),
      putImageData: ({ data }) => (canvas.pixels = [...data]),
    }),
  };
  return canvas;
}

function drawn(image, options) {
  const canvas = mockCanvas();
  const before = footprint();
  tf.browser.draw(image, canvas, options);
  assert.deepEqual(footprint(), before);
  return [canvas.height, canvas.width, canvas.pixels];
}

describe('draw', () => {
  it('scales float32 grey to opaque RGBA', () => {
    assert.deepEqual(drawn(tf.tensor([[0.5, 1]])), [1, 2, [128, 128, 128, 255, 255, 255, 255, 255]]);
  });

  it('gives three channels the alpha of the options, zero included', () => {
    const image = tf.tensor([1, 2, 3], [1, 1, 3], 'int32');
    assert.deepEqual(drawn(image, { imageOptions: { alpha: 0.5 } }), [1, 1, [1, 2, 3, 128]]);
    assert.deepEqual(drawn(image, { imageOptions: { alpha: 0 } }), [1, 1, [1, 2, 3, 0]]);
  });

  it('takes alpha from a fourth channel', () => {
    assert.deepEqual(drawn(tf.tensor([1, 2, 3, 4], [1, 1, 4], 'int32')), [1, 1, [1, 2, 3, 4]]);
  });

  it('refuses a value out of range, and leaves the canvas alone', () => {
    const canvas = mockCanvas();
    expectRefusal(() => tf.browser.draw(tf.tensor([[1.5]]), canvas), /Draw: float32 values must be in \[0, 1\]/);
    assert.equal(canvas.width, undefined);
  });

  it('refuses what gives no 2d context', () => {
    const image = tf.tensor([[1]]);
    expectRefusal(() => tf.browser.draw(image, {}), /must be a canvas/);
    expectRefusal(() => tf.browser.draw(image, { getContext: () => null }), /no '2d' context/);
    expectRefusal(
      () => tf.browser.draw(image, mockCanvas(), { contextOptions: { contextType: 'webgl' } }),
      /must be '2d'/,
    );
  });
});
