import assert from 'node:assert/strict';
import { onCpu, tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { expectRefusal, expectTensor, runKernel, toTensor } from '../../support/plain.mjs';
import { floats } from './images.mjs';

const row = (values, dtype) => tf.tensor(values, [1, 1, values.length, 1], dtype);

describe('resizing', () => {
  it('moves int32 pixels exactly', () => {
    const [a, b] = [2 ** 31 - 1, -(2 ** 24) - 1];
    const resized = tf.image.resizeNearestNeighbor(row([a, b], 'int32'), [1, 4]);
    expectTensor(resized, { dtype: 'int32', shape: [1, 1, 4, 1], values: [a, a, b, b] });
  });

  it('keeps a flat image flat', () => {
    const resized = tf.image.resizeBilinear(
      toTensor(floats([1, 3, 7, 3], new Array(63).fill(255))),
      [11, 5],
      false,
      true,
    );
    assert.deepEqual(new Set(resized.dataSync()), new Set([255]));
  });

  it('does not spread NaN to a sample that hits its neighbour', () => {
    expectTensor(tf.image.resizeBilinear(row([1, NaN, 3, NaN]), [1, 2]), floats([1, 1, 2, 1], [1, 3]));
  });

  it('keeps infinities when the size stays', () => {
    expectTensor(tf.image.resizeBilinear(row([Infinity, 1]), [1, 2]), floats([1, 1, 2, 1], [Infinity, 1]));
  });

  for (const [from, to] of [
    [
      [1, 120, 161, 3],
      [64, 67],
    ],
    [
      [2, 17, 23, 21],
      [67, 50],
    ],
    [
      [2, 3001, 2, 2],
      [5003, 3],
    ],
    [
      [1, 1, 70001, 1],
      [2, 50021],
    ],
  ]) {
    it(`agrees with the cpu backend from [${from}] to [${to}]`, () => {
      const call = { inputs: { images: seededTensor(1, from) }, attrs: { size: to, halfPixelCenters: true } };
      expectTensor(runKernel('ResizeBilinear', call)[0], onCpu(() => runKernel('ResizeBilinear', call))[0], 2e-6);
    });
  }

  it('refuses to make pixels from none', () => {
    const call = { inputs: { images: floats([1, 0, 2, 1], []) }, attrs: { size: [2, 2] } };
    expectRefusal(() => runKernel('ResizeBilinear', call), /ResizeBilinear: .* from empty ones/);
  });

  for (const name of ['ResizeBilinear', 'ResizeNearestNeighbor']) {
    it(`${name}Grad agrees with finite differences, on a batch of non-square images with half-pixel centres`, () => {
      const attrs = { size: [5, 3], halfPixelCenters: true };
      const images = seededTensor(2, [2, 3, 4, 2]);
      const dy = seededTensor(3, [2, 5, 3, 2]);
      const loss = (values) => {
        const [y] = runKernel(name, { inputs: { images: { ...images, values } }, attrs });
        return y.values.reduce((sum, value, i) => sum + value * dy.values[i], 0);
      };
      const differences = images.values.map((x, i) => loss(images.values.with(i, x + 1)) - loss(images.values));
      const [dx] = runKernel(`${name}Grad`, { inputs: { images, dy }, attrs });
      expectTensor(dx, floats(images.shape, differences), 1e-4);
    });
  }
});

describe('cropAndResize', () => {
  it('keeps the last pixel of a box that ends on the edge', () => {
    // In doubles, 25 * (7 / 25) is above 7.
    const crop = tf.image.cropAndResize(row([1, 2, 3, 4, 5, 6, 7, 8]), [[0, 0, 1, 1]], [0], [1, 26], 'bilinear', -1);
    assert.equal(crop.dataSync()[25], 8);
  });

  it('extrapolates where a position is not finite', () => {
    const boxes = [
      [0, NaN, 1, 1],
      [0, -Infinity, 1, Infinity],
    ];
    const crop = tf.image.cropAndResize(row([1, 2]), boxes, [0, 0], [1, 2], 'bilinear', 9);
    expectTensor(crop, floats([2, 1, 2, 1], [9, 9, 9, 9]));
  });

  it('extrapolates at huge positions', () => {
    const crop = tf.image.cropAndResize(row([1, 2]), [[0, 0, 1, 3e38]], [0], [1, 3], 'nearest', 9);
    expectTensor(crop, floats([1, 1, 3, 1], [1, 9, 9]));
  });

  it('refuses a box on an image that is not there', () => {
    for (const image of [-1, 1]) {
      expectRefusal(() => tf.image.cropAndResize(row([1, 2]), [[0, 0, 1, 1]], [image], [1, 2]), /boxInd\[0\] is -?1/);
    }
  });
});

describe('nearest sampling at a tie', () => {
  const ramp = (length) => row(Array.from({ length }, (_, i) => i));
  const picks = (image, begin, end) => Array.from(image.dataSync().slice(begin, end));

  // The expected pixels are TensorFlow 2.19's.
  it('rounds as float32 does, along either axis', () => {
    assert.deepEqual(picks(tf.image.resizeNearestNeighbor(ramp(1920), [1, 416]), 12, 15), [55, 60, 64]);
    const column = tf.reshape(ramp(1920), [1, 1920, 1, 1]);
    assert.deepEqual(picks(tf.image.resizeNearestNeighbor(column, [416, 9]), 117, 118), [60]);
  });

  it('sends the gradient to the pixel that was picked', () => {
    const inputs = { images: ramp(1920), dy: tf.ones([1, 1, 416, 1]) };
    assert.deepEqual(picks(tf.engine().runKernel('ResizeNearestNeighborGrad', inputs, {}), 59, 61), [0, 1]);
  });
});

describe('resampling rows longer than a strip', () => {
  for (const dtype of ['float32', 'bool']) {
    it(`crops ${dtype} with part of each row outside the image`, () => {
      const boxes = floats([2, 4], [0, -0.61, 1.3, 1.2, 1, 1.1, 0, 0.3]);
      const boxInd = { dtype: 'int32', shape: [2], values: [1, 0] };
      const inputs = { image: seededTensor(1, [2, 3, 900, 2], dtype), boxes, boxInd };
      const call = { inputs, attrs: { cropSize: [4, 4500], method: 'bilinear', extrapolationValue: 9 } };
      expectTensor(runKernel('CropAndResize', call)[0], onCpu(() => runKernel('CropAndResize', call))[0], 2e-6);
    });
  }
});
