// The gradients of the Fourier transforms, and of the ops between real and complex numbers. The tape casts each
// gradient to its input's dtype.
import { tf, type Tensor } from './core';
import { byParts, conjugate, define, only } from './rule';

const lastLength = (x: Tensor): number => x.shape[x.rank - 1];

/** z / |z| times dy, and 0 where z is 0. */
function byModulus(dy: Tensor, z: Tensor): Tensor {
  const modulus = tf.abs(z);
  const divisor = tf.add(modulus, tf.equal(modulus, 0));
  const masked = only(tf.notEqual(modulus, 0), dy);
  return byParts(z, (part) => tf.mul(masked, tf.div(part, divisor)));
}

export function defineSignals(): void {
  define('Abs ComplexAbs', 'x', (dy, [x]) => ({
    x: () => (x.dtype === 'complex64' ? byModulus(dy, x) : tf.mul(dy, tf.step(conjugate(x), -1))),
  }));
  define('Complex', '', (dy) => ({ real: () => tf.real(dy), imag: () => tf.imag(dy) }));
  define('FFT', '', (dy) => ({ input: () => byParts(tf.ifft(dy), (part) => tf.mul(part, lastLength(dy))) }));
  define('IFFT', '', (dy) => ({ input: () => byParts(tf.fft(dy), (part) => tf.div(part, lastLength(dy))) }));
  define('Imag', '', (dy) => ({ input: () => tf.complex(tf.zerosLike(dy), dy) }));
  define('Real', '', (dy) => ({ input: () => dy }));
}
