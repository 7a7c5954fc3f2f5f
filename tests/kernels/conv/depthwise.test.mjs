import { cwasm, resetOptions, tf } from '../../support/backend.mjs';
import { build, expectTensor, toTensor } from '../../support/plain.mjs';

describe('depthwiseConv2d', () => {
  afterEach(resetOptions);

  for (const [name, shapeOf] of [
    ['row', (length) => [1, length]],
    ['column', (length) => [length, 1]],
  ]) {
    it(`runs a long filter along a long ${name} in little memory`, () => {
      const [length, taps] = [20011, 601];
      const x = toTensor(build('float32', [1, ...shapeOf(length), 1], (_, row, column) => row + column));
      const filter = tf.ones([...shapeOf(taps), 1, 1]);
      // A pointer for each tap of each output would take 44 MiB.
      cwasm.setHeapLimit(tf.memory().heapBytesInUse + 4 * 2 ** 20);
      const sum = (_, row, column) => taps * (row + column + (taps - 1) / 2);
      const expected = build('float32', [1, ...shapeOf(length - taps + 1), 1], sum);
      expectTensor(tf.depthwiseConv2d(x, filter, 1, 'valid'), expected);
    });
  }
});
