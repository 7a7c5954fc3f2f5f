// What JavaScript's arithmetic makes work on the cpu backend and on tfjs-backend-wasm works here too.
import { tf } from '../support/backend.mjs';
import { expectRefusal, expectTensor, toPlain } from '../support/plain.mjs';

describe('a sloppy attribute', () => {
  const matrix = () => tf.reshape(tf.range(-12, 12), [4, 6]);
  const image = () => tf.reshape(matrix(), [1, 4, 6, 1]);
  const boxes = [[0, 0, 1, 1], [0, 0, 1, 0.9], [2, 2, 3, 3]]; // prettier-ignore
  const CALLS = {
    'a crop that begins at half a pixel': [(begin) => tf.slice(matrix(), begin, [2, 2]), [1.5, 0.5], [1, 0]],
    'a crop that begins just short of a pixel': [(begin) => tf.slice(matrix(), begin, 1), 3 - 2 ** -51, 3],
    'a strided slice between fractions': [(at) => tf.stridedSlice(matrix(), [at[0]], [at[1]], [1]), [0.5, 3], [0, 3]],
    'a size just above whole': [(size) => tf.image.resizeBilinear(image(), [size, 2]), 25 * (7 / 25), 7],
    'a size that went through float32': [(size) => tf.tile(matrix(), [size, 1]), 10 * Math.fround(0.3), 3],
    'a number as text': [(alpha) => tf.leakyRelu(matrix(), alpha), '0.25', 0.25],
    'numbers as text in a list': [(size) => tf.image.resizeBilinear(image(), size), ['3', 5], [3, 5]],
    'a threshold as text': [(iou) => tf.image.nonMaxSuppression(boxes, [0.9, 0.8, 0.7], 3, iou), '0.5', 0.5],
    'a flag as text': [(keepDims) => tf.sum(matrix(), 1, keepDims), 'true', true],
    'a flag as the text 0': [(keepDims) => tf.sum(matrix(), 1, keepDims), '0', true],
    'a flag as empty text': [(keepDims) => tf.sum(matrix(), 1, keepDims), '', false],
    'null for a number that is required': [(low) => tf.clipByValue(matrix(), low, 2), null, 0],
    'null for a number that has a default': [(alpha) => tf.leakyRelu(matrix(), alpha), null, 0],
    'null in a list': [(begin) => tf.slice(matrix(), begin, [2, 2]), [null, 1], [0, 1]],
    'null for all axes': [(axis) => tf.sum(matrix(), axis), null, [0, 1]],
  };
  for (const [name, [call, sloppy, meant]] of Object.entries(CALLS)) {
    it(`is taken as meant: ${name}`, () => expectTensor(call(sloppy), toPlain(call(meant))));
  }

  it('stays text where the dtype is string', () => {
    expectTensor(tf.fill([2], '3.50'), { dtype: 'string', shape: [2], values: ['3.50', '3.50'] });
  });

  it('is refused when it has no meaning, with a fraction shown as one', () => {
    expectRefusal(() => tf.image.resizeBilinear(image(), [7.0001, 2]), /whole numbers, but has 7\.0001/);
    expectRefusal(() => tf.tile(matrix(), [1234567.5, 1]), /whole numbers, but has 1234567\.5/);
    expectRefusal(() => tf.leakyRelu(matrix(), 'steep'), /^LeakyRelu: alpha must be one number/);
  });
});
