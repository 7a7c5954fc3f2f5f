import { cwasm, tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { expectTensor, toPlain, toTensor } from '../../support/plain.mjs';

const random = (seed, shape) => toTensor(seededTensor(seed, shape));

function expectSameBits(f) {
  const [short, tall] = ['short', 'tall'].map((tile) => {
    cwasm.setDebugOptions({ poison: true, tile });
    return f();
  });
  expectTensor(tall, toPlain(short));
}

describe('the short and the tall tile of products', () => {
  afterEach(() => tf.env().set('WASM_ALLOW_REDUCED_PRECISION', false));

  it('give the same bits for every count of rows', () => {
    for (const rows of [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 99, 263]) {
      for (const columns of [5, 24, 70]) {
        const [a, b, bias] = [random(1, [rows, 27]), random(2, [27, columns]), random(3, [columns])];
        expectSameBits(() => tf.matMul(a, b));
        for (const activation of ['relu6', 'elu']) expectSameBits(() => tf.fused.matMul({ a, b, bias, activation }));
      }
    }
  });

  it('give the same bits with reduced precision', () => {
    tf.env().set('WASM_ALLOW_REDUCED_PRECISION', true);
    for (const rows of [4, 5, 6, 7, 9, 11, 13, 99, 263]) {
      for (const depth of [72, 1700]) {
        const [a, b, bias] = [random(1, [rows, depth]), random(2, [depth, 70]), random(3, [70])];
        expectSameBits(() => tf.fused.matMul({ a, b, bias, activation: 'relu6' }));
      }
    }
  });

  it('give the same bits in a convolution', () => {
    const [x, filter] = [random(1, [2, 19, 23, 17]), random(2, [3, 3, 17, 21])];
    for (const strides of [1, 2]) expectSameBits(() => tf.conv2d(x, filter, strides, 'same'));
  });

  it('give a row the same bits wherever it lies among the others', () => {
    const [a, b] = [random(1, [13, 50]), random(2, [50, 64])];
    const reversed = tf.reverse(tf.matMul(tf.reverse(a, 0), b), 0);
    expectTensor(reversed, toPlain(tf.matMul(a, b)));
  });
});
