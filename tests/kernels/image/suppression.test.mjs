import assert from 'node:assert/strict';
import { onCpu, tf } from '../../support/backend.mjs';
import { randomFrom, seededTensor } from '../../support/draw.mjs';
import { expectTensor, runKernel } from '../../support/plain.mjs';
import { floats } from './images.mjs';

const kept = (...args) => [...tf.image.nonMaxSuppression(...args).dataSync()];

describe('nonMaxSuppression', () => {
  it('keeps a box whose overlap equals the threshold, as a double or as a float32', () => {
    const boxes = [
      [0, 0, 1, 10],
      [0, 0, 1, 7],
    ];
    assert.deepEqual(kept(boxes, [2, 1], 2, 0.7), [0, 1]);
    assert.deepEqual(kept(boxes, [2, 1], 2, Math.fround(0.7)), [0, 1]);
    assert.deepEqual(kept(boxes, [2, 1], 2, 0.6999999), [0]);
  });

  it('drops at threshold 0 only the boxes that overlap', () => {
    const boxes = [0, 1, 5, 5.5].map((x) => [0, x, 1, x + 1]);
    assert.deepEqual(kept(boxes, [4, 3, 2, 1], 4, 0), [0, 1, 2]);
  });

  it('drops a NaN score, and lets a NaN box suppress nothing', () => {
    const boxes = [
      [0, 0, NaN, 1],
      [0, 0, 1, 1],
      [5, 5, 6, 6],
    ];
    assert.deepEqual(kept(boxes, [3, 2, NaN], 3), [0, 1]);
  });

  for (const softNmsSigma of [0, 0.5]) {
    it(`agrees with the cpu backend on a thousand boxes, with sigma ${softNmsSigma}`, () => {
      const random = randomFrom(4);
      const box = (y = random(), x = random()) => [y, x, y + 0.2 * random(), x + 0.2 * random()];
      const boxes = floats([1000, 4], Array.from({ length: 1000 }, () => box()).flat());
      const inputs = { boxes, scores: seededTensor(5, [1000], 'float32', { min: 0, max: 1 }) };
      const call = { inputs, attrs: { maxOutputSize: 1000, iouThreshold: 0.3, scoreThreshold: 0.05, softNmsSigma } };
      const expected = onCpu(() => runKernel('NonMaxSuppressionV5', call));
      runKernel('NonMaxSuppressionV5', call).forEach((output, i) => expectTensor(output, expected[i], 2e-7));
    });
  }
});
