// The derivatives of the gamma functions. They are made of ops, so that they have derivatives too.
import { tf, type Tensor } from './core';
import { kernel } from './rule';

/** From here on, the terms of the series that are left out are below float32's precision. */
const SERIES_FROM = 6;
/** Of 1 / z^7 down to 1 / z, in the asymptotic series of trigamma(z). */
const SERIES = [1 / 42, 0, -1 / 30, 0, 1 / 6, 1 / 2, 1];

export function trigamma(x: Tensor): Tensor {
  const negative = tf.less(x, 0);
  const z = tf.where(negative, tf.sub(1, x), x);
  const shifted = tf.add(z, SERIES_FROM);
  let sum = SERIES.reduce((rest, coefficient) => tf.div(tf.add(rest, coefficient), shifted), tf.zerosLike(z));
  // trigamma(z) = trigamma(z + 1) + 1 / z^2
  for (let k = SERIES_FROM; k--;) sum = tf.add(sum, tf.reciprocal(tf.square(tf.add(z, k))));
  // trigamma(x) + trigamma(1 - x) = (pi / sin(pi x))^2
  const angle = tf.mul(tf.where(negative, tf.sub(x, tf.round(x)), 0.5), Math.PI);
  return tf.where(negative, tf.sub(tf.square(tf.div(Math.PI, tf.sin(angle))), sum), sum);
}

/**
 * x^(a - 1) e^-x / gamma(a), as (P(a, x) - P(a + 1, x)) a / x on the side of the smaller tail. For a large a, that
 * loses far fewer digits than logarithms in float32 would.
 */
export function gammaDensity(a: Tensor, x: Tensor): Tensor {
  const drop = (name: string): Tensor => tf.sub(kernel(name, { a, b: x }), kernel(name, { a: tf.add(a, 1), b: x }));
  const difference = tf.where(tf.less(x, a), drop('Igamma'), tf.neg(drop('Igammac')));
  return tf.where(tf.equal(x, 0), tf.pow(0, tf.sub(a, 1)), tf.div(tf.mul(difference, a), x));
}
