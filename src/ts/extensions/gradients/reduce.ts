// The gradients of the reductions, the scans and the normalisations.
import { tf, type Tensor } from './core';
import { axesOf, conjugate, define, kernel, only, OUTPUT, spread, through, withLength } from './rule';
import { CROSS_ENTROPY } from './tape';

interface Reduction {
  axis?: number | number[];
  /** Max's name for `axis`. */
  reductionIndices?: number | number[];
}

interface Scan {
  axis: number;
  exclusive?: boolean;
  reverse?: boolean;
}

interface Normalization {
  depthRadius: number;
  bias: number;
  alpha: number;
  beta: number;
}

const reducedAxes = (x: Tensor, attrs: Reduction): number[] =>
  tf.util.parseAxisParam((attrs.axis ?? attrs.reductionIndices)!, x.shape);

/** Gives a result of a reduction of x the axes that it may have dropped. */
function withAxes(result: Tensor, x: Tensor, attrs: Reduction): Tensor {
  const shape = reducedAxes(x, attrs).reduce((rest, axis) => withLength(rest, axis, 1), x.shape);
  return tf.reshape(result, shape);
}

const productsBefore = (x: Tensor, axis: number, reverse = false): Tensor =>
  kernel('Cumprod', { x }, { axis, exclusive: true, reverse });

/** The product of all other elements, one axis at a time. It divides by nothing, so zeros do no harm. */
function byFactor(dy: Tensor, x: Tensor, axes: number[]): Tensor {
  for (const axis of axes) {
    dy = tf.mul(dy, tf.mul(productsBefore(x, axis), productsBefore(x, axis, true)));
    x = tf.prod(x, axis, true);
  }
  return dy;
}

/** dx[i] = x[0] ... x[i - 1] s[i], where s[i] = dy[i] + x[i + 1] s[i + 1]. Each round doubles the reach of s. */
function byRunningFactor(dy: Tensor, x: Tensor, attrs: Scan): Tensor {
  const [axis] = reducedAxes(x, attrs);
  const length = x.shape[axis];
  const later = (of: Tensor, by: number): Tensor => {
    const paddings = axesOf(x).map((i): [number, number] => (i !== axis ? [0, 0] : attrs.reverse ? [by, 0] : [0, by]));
    const begin = paddings.map(([, after]) => after);
    return tf.slice(tf.pad(of, paddings), begin, x.shape);
  };
  let sums = attrs.exclusive ? later(dy, 1) : dy;
  let factors = later(x, 1);
  for (let reach = 1; reach < length; reach *= 2) {
    [sums, factors] = tf.tidy(() => [
      tf.add(sums, tf.mul(factors, later(sums, reach))),
      tf.mul(factors, later(factors, reach)),
    ]);
  }
  return tf.mul(sums, productsBefore(x, axis, attrs.reverse));
}

/** What the kernel LRNGrad computes, in ops. */
function normalizationGradient([x, y, dy]: Tensor[], { depthRadius, bias, alpha, beta }: Normalization): Tensor {
  const channels = tf.range(0, x.shape[3]!);
  const band = tf.lessEqual(tf.abs(tf.sub(tf.expandDims(channels, 1), channels)), depthRadius);
  const sumNear = (of: Tensor): Tensor => tf.matMul(of, band);
  const norm = tf.add(tf.mul(sumNear(tf.square(x)), alpha), bias);
  const shared = tf.mul(tf.mul(x, 2 * alpha * beta), sumNear(tf.div(tf.mul(dy, y), norm)));
  return tf.sub(tf.mul(dy, tf.pow(norm, -beta)), shared);
}

export function defineReductions(): void {
  define<Scan>('Cumprod', 'x', (dy, [x], attrs) => ({ x: () => byRunningFactor(dy, conjugate(x), attrs) }));
  define<Scan>('Cumsum', '', (dy, _, { axis, exclusive, reverse }) => ({
    x: () => tf.cumsum(dy, axis, exclusive, !reverse),
  }));
  define<Normalization>(
    'LRN',
    'x',
    (dy, [x, y], attrs) => ({ x: () => kernel('LRNGrad', { x, y, dy }, attrs) }),
    OUTPUT,
  );
  define<Normalization>('LRNGrad', 'x y dy', (ddx, [x, y, dy], attrs) =>
    through((...args) => normalizationGradient(args, attrs), { x, y, dy }, ddx),
  );
  // The specs of tfjs-core pin that each of several equal extremes gets all of dy.
  define<Reduction>(
    'Max Min',
    'x',
    (dy, [x, y], attrs) => ({ x: () => only(tf.equal(x, withAxes(y, x, attrs)), withAxes(dy, x, attrs)) }),
    OUTPUT,
  );
  define<Reduction>('Mean', 'x', (dy, [x], attrs) => ({
    x: () => spread(tf.div(withAxes(dy, x, attrs), x.size / dy.size), x.shape),
  }));
  define<Reduction>('Prod', 'x', (dy, [x], attrs) => ({
    x: () => byFactor(withAxes(dy, x, attrs), conjugate(x), reducedAxes(x, attrs)),
  }));
  define<{ dim?: number }>(
    'Softmax',
    '',
    (dy, [y], { dim }) => ({ logits: () => tf.mul(y, tf.sub(dy, tf.sum(tf.mul(dy, y), dim ?? -1, true))) }),
    OUTPUT,
  );
  define(CROSS_ENTROPY, '', (dy, [labels, logs]) => {
    const weights = tf.expandDims(dy, dy.rank);
    return {
      0: () => tf.mul(weights, tf.neg(logs)),
      1: () => tf.mul(weights, tf.sub(tf.mul(tf.exp(logs), tf.sum(labels, -1, true)), labels)),
    };
  });
  define<Reduction>('Sum', 'x', (dy, [x], attrs) => ({ x: () => spread(withAxes(dy, x, attrs), x.shape) }));
}
