// Winograd against the direct algorithm, at the edges of its tiles, strips and groups.
import assert from 'node:assert/strict';
import { cwasm, resetOptions, tf, withoutWinograd } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { build, expectTensor, footprint, toPlain, toTensor } from '../../support/plain.mjs';
import { ACTIVATIONS } from './reference.mjs';

const MiB = 2 ** 20;
const random = (seed, shape) => seededTensor(seed, shape, 'float32', { min: -1, max: 1 });

/** The bound of docs/accuracy.md, as a share of the largest output. */
const ERROR = 1e-5;

function expectCloseToDirect(convolve, scaleOf = convolve) {
  const [fast, exact] = [toPlain(convolve()), toPlain(withoutWinograd(convolve))];
  assert.notDeepEqual(fast.values, exact.values, 'the fast path was not taken');
  const scale = withoutWinograd(() => tf.max(tf.abs(scaleOf())).arraySync());
  assert.deepEqual(fast.shape, exact.shape);
  fast.values.forEach((value, i) => assert.ok(Math.abs(value - exact.values[i]) <= ERROR * scale, `element ${i}`));
}

describe('Winograd convolution', () => {
  afterEach(resetOptions);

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
    { image: [4, 4, 4, 64], taps: [3, 3], channels: 64 },
    { image: [1, 30, 29, 70], taps: [3, 3], channels: 3 },
    { image: [2, 31, 40, 67], taps: [3, 3], channels: 70, strides: 2 },
    { image: [1, 31, 30, 48], taps: [3, 3], channels: 48, strides: [1, 2] },
    { image: [1, 75, 70, 3], taps: [7, 7], channels: 37, strides: 2 },
    { image: [2, 61, 64, 5], taps: [5, 6], channels: 24, strides: 2 },
    { image: [1, 99, 101, 3], taps: [11, 11], channels: 32, strides: 4 },
    { image: [1, 43, 90, 8], taps: [3, 39], channels: 16 },
    { image: [2, 33, 29, 13], taps: [7, 7], channels: 45 },
    { image: [1, 41, 75, 7], taps: [3, 21], channels: 40, strides: [1, 2] },
    { image: [1, 64, 75, 5], taps: [6, 21], channels: 40, strides: 2 },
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
        expectTensor(convolve(), toPlain(withoutWinograd(convolve)), 6 * ERROR);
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

  it('keeps a NaN to its windows under a stride too', () => {
    for (const [taps, channels] of [
      [3, 64],
      [7, 3],
    ]) {
      const filter = toTensor(random(2, [taps, taps, channels, 64]));
      for (let pixel = 0; pixel < 9 * 32; pixel += pixel % 32 < 8 ? 1 : 24) {
        const x = random(1, [1, 32, 32, channels]);
        x.values[channels * pixel] = NaN;
        const nans = () => toPlain(tf.tidy(() => tf.isNaN(tf.conv2d(toTensor(x), filter, 2, 'same'))));
        expectTensor(nans(), withoutWinograd(nans));
      }
    }
  });

  const filterOf = (f) => toTensor(build('float32', [3, 3, 16, 16], f));
  const trained = random(2, [3, 3, 16, 16]).values;
  const weight = (i, j, c, k) => trained[((i * 3 + j) * 16 + c) * 16 + k] / 8;

  for (const [name, f] of Object.entries({
    ones: () => 1,
    'a box': () => 1 / 144,
    'a ramp of whole numbers': (i, j, c, k) => ((i * 3 + j) * 16 + c) * 16 + k,
    'binary fractions': (...at) => Math.round(weight(...at) * 1024) / 256,
    'a Gaussian for each channel': (i, j, c, k) => (c === k ? Math.exp(-((i - 1) ** 2 + (j - 1) ** 2) / 1.7) : 0),
  })) {
    it(`leaves a filter of ${name} to the direct algorithm, on every call`, () => {
      const [x, filter] = [toTensor(random(1, [1, 32, 32, 16])), filterOf(f)];
      const convolve = () => toPlain(tf.conv2d(x, filter, 1, 'same'));
      for (let call = 0; call < 3; call++) expectTensor(convolve(), withoutWinograd(convolve));
    });
  }

  for (const [name, round] of Object.entries({
    'a byte': (w) => Math.round(w * 1021) / 1021,
    '8 significant bits': (w) =>
      new Float32Array(new Int32Array(Float32Array.of(w).buffer).map((bits) => bits & ~0xffff).buffer)[0],
  })) {
    it(`takes trained weights that were rounded to ${name}`, () => {
      const [x, filter] = [toTensor(random(1, [1, 32, 32, 16])), filterOf((...at) => round(weight(...at)))];
      expectCloseToDirect(() => tf.conv2d(x, filter, 1, 'same'));
    });
  }

  it('keeps one copy of a filter for images of all sizes, and gives the same bits with it and without', () => {
    const filter = toTensor(random(2, [3, 3, 128, 131]));
    const images = [
      [4, 4],
      [4, 8],
      [8, 4],
      [8, 8],
      [16, 16],
    ].map((size) => toTensor(random(1, [1, ...size, 128])));
    const fresh = images.map((x) => toPlain(tf.conv2d(x, tf.add(filter, 0), 1, 'same')));
    const cached = () => tf.memory().heapBytesInCaches;
    const empty = cached();
    const convolve = (i) => expectTensor(tf.conv2d(images[i], filter, 1, 'same'), fresh[i]);
    images.forEach((_, i) => [i, i, i].forEach(convolve));
    const full = cached();
    assert.ok(full - empty > 4 * 4 * filter.size && full - empty < 4.3 * 4 * filter.size);
    for (const i of [0, 4, 1, 3, 2]) {
      convolve(i);
      assert.equal(cached(), full);
    }
  });

  it('streams a huge filter past four tiles, with the bits of a first call', () => {
    const [x, filter] = [toTensor(random(1, [1, 8, 7, 251])), toTensor(random(2, [3, 3, 251, 275]))];
    const convolve = () => tf.conv2d(x, filter, 1, 'same');
    const cached = () => tf.memory().heapBytesInCaches;
    const [empty, first] = [cached(), toPlain(convolve())];
    for (let call = 0; call < 2; call++) expectTensor(convolve(), first);
    assert.ok(cached() - empty > 8 * MiB);
    expectCloseToDirect(convolve);
  });

  it('gives way to the direct algorithm when its filter does not fit the heap', () => {
    const [x, filter] = [toTensor(random(1, [1, 64, 64, 256])), toTensor(random(2, [3, 3, 256, 256]))];
    const convolve = () => tf.conv2d(x, filter, 1, 'same');
    const expected = toPlain(withoutWinograd(convolve));
    tf.zeros([8 * MiB]).dispose(); // under a cap the heap cannot grow
    cwasm.setHeapLimit(footprint().bytes + 8 * MiB); // the result takes 4 MiB, and Winograd's filter 9
    expectTensor(convolve(), expected);
  });
});

describe("Winograd's gradient of a convolution's filter", () => {
  const gradient =
    (x, dy, taps, strides = 1, pad = 'same') =>
    () =>
      tf
        .engine()
        .runKernel(
          'Conv2DBackpropFilter',
          { x, dy },
          { strides, pad, filterShape: [...taps, x.shape[3], dy.shape[3]] },
        );

  for (const [image, taps, slopes, strides, pad] of [
    [
      [5, 17, 19, 33],
      [3, 3],
      [5, 17, 19, 35],
    ],
    [
      [40, 4, 4, 64],
      [3, 3],
      [40, 4, 4, 64],
    ],
    [[1, 9, 303, 13], [3, 3], [1, 7, 301, 18], 1, 'valid'],
    [[3, 32, 31, 64], [3, 3], [3, 16, 16, 67], 2],
    [
      [4, 20, 21, 24],
      [5, 5],
      [4, 20, 21, 31],
    ],
    [
      [3, 29, 31, 96],
      [1, 3],
      [3, 29, 31, 96],
    ],
  ]) {
    it(`agrees on [${image}] with a ${taps.join('x')} filter`, () => {
      expectCloseToDirect(gradient(toTensor(random(1, image)), toTensor(random(2, slopes)), taps, strides, pad));
    });
  }

  it('gives way when dy is hand-made or a value is not finite', () => {
    const shape = [4, 16, 16, 32];
    const [x, dy] = [random(1, shape), random(2, shape)];
    const spoiled = { ...x, values: x.values.with(1234, Infinity) };
    for (const f of [
      gradient(toTensor(x), tf.ones(shape), [3, 3]),
      gradient(toTensor(spoiled), toTensor(dy), [3, 3]),
    ]) {
      expectTensor(f(), toPlain(withoutWinograd(f)));
    }
  });
});
