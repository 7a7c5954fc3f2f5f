import assert from 'node:assert/strict';
import { seededTensor } from '../../support/draw.mjs';
import { expectRefusal, expectTensor, runKernel } from '../../support/plain.mjs';
import { fourier, fourierPoint } from './fourier.mjs';

const transform = (name, input) => runKernel(name, { inputs: { input } })[0];

describe('fft', () => {
  it('gives the spectrum of four points exactly', () => {
    const spectrum = transform('FFT', { dtype: 'complex64', shape: [4], values: [1, 0, 2, 0, 3, 0, 4, 0] });
    assert.deepEqual(Array.from(spectrum.values), [10, 0, -2, 2, -2, 0, -2, -2]);
  });

  it('agrees with the definition at every length up to 300', () => {
    for (let length = 1; length <= 300; length++) {
      const x = seededTensor(length, [length], 'complex64');
      expectTensor(transform('IFFT', x), fourier(x, true), 2e-6);
    }
  });

  // A power of two, one with a lone 2, odd radices, the largest radix, a prime, and four times a prime.
  for (const length of [2 ** 20, 2 ** 15, 3 ** 4 * 5 ** 2 * 7 ** 2, 4 * 59 * 61, 200003, 4 * 1009]) {
    it(`is accurate to 1e-6 of the typical size on ${length} points, and ifft undoes it`, () => {
      const x = seededTensor(1, [length], 'complex64', { min: -1, max: 1 });
      const spectrum = transform('FFT', x);
      for (const k of [0, 1, 777, length >> 2, length >> 1, length - 1]) {
        const [re, im] = fourierPoint(x.values, k);
        const error = Math.hypot(spectrum.values[2 * k] - re, spectrum.values[2 * k + 1] - im);
        assert.ok(error < 1e-6 * Math.sqrt(length), `point ${k} is off by ${error}`);
      }
      expectTensor(transform('IFFT', spectrum), x, 3e-6);
    });
  }

  it('keeps a NaN within its row', () => {
    for (const length of [7, 64, 67]) {
      const x = seededTensor(1, [3, length], 'complex64');
      x.values.fill(NaN, 2 * length, 2 * length + 2);
      const { values } = transform('FFT', x);
      values.forEach((value, i) => assert.equal(Number.isNaN(value), i >= 2 * length && i < 4 * length));
    }
  });

  it('refuses a real input', () => {
    expectRefusal(() => transform('FFT', seededTensor(1, [4])), /FFT: input has dtype float32/);
  });
});
