// Winograd against the direct algorithm, at the edges of its tiles, strips and groups.
import assert from 'node:assert/strict';
import { tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { expectTensor, toPlain, toTensor } from '../../support/plain.mjs';
import { ACTIVATIONS } from './reference.mjs';

const random = (seed, shape) => seededTensor(seed, shape, 'float32', { min: -1, max: 1 });

function direct(f) {
  tf.env().set('WASM_USE_WINOGRAD', false);
  try {
    return f();
  } finally {
    tf.env().set('WASM_USE_WINOGRAD', true);
  }
}

/** The bound of docs/accuracy.md, as a share of the largest output. */
const ERROR = 1e-5;

function expectCloseToDirect(convolve, scaleOf = convolve) {
  const [fast, exact] = [toPlain(convolve()), toPlain(direct(convolve))];
  assert.notDeepEqual(fast.values, exact.values, 'the fast path was not taken');
  const scale = direct(() => tf.max(tf.abs(scaleOf())).arraySync());
  assert.deepEqual(fast.shape, exact.shape);
  fast.values.forEach((value, i) => assert.ok(Math.abs(value - exact.values[i]) <= ERROR * scale, `element ${i}`));
}

describe('Winograd convolution', () => {
  const SHAPES = [
    { image: [1, 61, 67, 33], taps: [3, 3], channels: 35 },
    { image: [3, 13, 9, 67], taps: [3, 3], channels: 41 },
    { image: [1, 10, 9, 256], taps: [3, 3], channels: 256 },
    { image: [1, 4, 131, 48], taps: [3, 3], channels: 24 },
    { image: [1, 37, 31, 64], taps: [3, 3], channels: 5 },
    { image: [2, 19, 23, 29], taps: [5, 5], channels: 31 },
    { image: [1, 23, 19, 32], taps: [3, 5], channels: 32 },
    { image: [1, 17, 17, 97], taps: [1, 7], channels: 99 },
    { image: [1, 17, 17, 97], taps: [7, 1], channels: 99 },
    { image: [1, 29, 31, 96], taps: [1, 3], channels: 96 },
  ];
  for (const { image, taps, channels, strides = 1 } of SHAPES) {
    it(`agrees on [${image}] with a ${taps.join('x')} filter of stride ${strides}, under every padding`, () => {
      const [x, filter] = [toTensor(random(1, image)), toTensor(random(2, [...taps, image[3], channels]))];
      for (const pad of [
        'same',
        'valid',
        [
          [0, 0],
          [7, 0],
          [2, 9],
          [0, 0],
        ],
      ]) {
        expectCloseToDirect(() => tf.conv2d(x, filter, strides, pad));
      }
    });
  }

  it('applies the bias and every activation', () => {
    const [x, filter, bias] = [[1, 18, 21, 32], [3, 3, 32, 30], [30]].map((shape, i) => toTensor(random(i, shape)));
    for (const activation of Object.keys(ACTIVATIONS)) {
      const options = { x, filter, bias, strides: 1, pad: 'same', preluActivationWeights: bias, leakyreluAlpha: 0.1 };
      expectCloseToDirect(
        () => tf.fused.conv2d({ ...options, activation }),
        () => tf.fused.conv2d(options),
      );
    }
  });

  it('lets a value that is not finite, or nearly so, reach only the outputs that it should', () => {
    const filter = toTensor(random(2, [3, 3, 32, 32]));
    for (const special of [NaN, Infinity, -Infinity, 3e38]) {
      for (const pixel of [0, 5 * 18 + 6, 18 * 18 - 1]) {
        const x = random(1, [1, 18, 18, 32]);
        x.values[32 * pixel + 31] = special;
        const convolve = () =>
          tf.fused.conv2d({ x: toTensor(x), filter, strides: 1, pad: 'same', activation: 'relu6' });
        // Rows of tiles that the value does not reach keep Winograd's rounding.
        expectTensor(convolve(), toPlain(direct(convolve)), 6 * ERROR);
      }
    }
  });

  it('keeps the other examples of a batch as they are when one holds a NaN', () => {
    const [x, filter] = [random(1, [3, 18, 18, 32]), toTensor(random(2, [3, 3, 32, 32]))];
    const others = () => toPlain(tf.gather(tf.conv2d(toTensor(x), filter, 1, 'same'), [0, 2]));
    const clean = others();
    x.values.fill(NaN, 18 * 18 * 32, 2 * 18 * 18 * 32);
    expectTensor(others(), clean);
  });
});
