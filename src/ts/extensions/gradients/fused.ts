// The gradient of a product or convolution that ends in a bias and an activation.
import * as tf from '@tensorflow/tfjs-core';
import type { Tensor } from '@tensorflow/tfjs-core';
import { define, kernel, sumTo, through, words, type Rule, type Shape } from './rule';

interface Ending {
  activation?: string;
  leakyreluAlpha?: number;
  dataFormat?: string;
}

/** `rule` is the gradient of the bare op, by its two `operands`. */
export function defineFused<Attrs>(name: string, operands: string, rule: Rule<Attrs>): void {
  const [first, second] = words(operands);
  define<Attrs & Ending>(name, `${operands} bias preluActivationWeights`, (dy, saved, attrs) => {
    const [, , bias, slopes] = saved;
    const activation = attrs.activation ?? 'linear';
    // A vector lies along the channels, and tf.fused.matMul merges the batch axes of all but these two.
    const aligned = ({ rank, shape }: Tensor): Shape => {
      if (rank === 1 && attrs.dataFormat === 'NCHW') return [...shape, 1, 1];
      return rank > dy.rank ? [tf.util.sizeFromShape(shape.slice(0, -2)), ...shape.slice(-2)] : shape;
    };
    let [dSum, bySlopes] = [dy, (): Tensor | undefined => undefined];
    // Under a tape tf.fused runs an activation by itself, so this is for graph nodes and runKernel.
    if (activation !== 'linear') {
      const sum = kernel(name, { [first]: saved[0], [second]: saved[1], bias }, { ...attrs, activation: 'linear' });
      const alpha = slopes && tf.reshape(slopes, aligned(slopes));
      const activate = (x: Tensor, by: Tensor): Tensor =>
        tf.backend_util.applyActivation(x, activation as tf.fused.Activation, by, attrs.leakyreluAlpha);
      dSum = through((at) => activate(at, alpha), sum, dy);
      bySlopes = () => through((at) => activate(sum, at), alpha, dy);
    }
    return { ...rule(dSum, saved, attrs), bias: () => sumTo(dSum, aligned(bias)), preluActivationWeights: bySlopes };
  });
}
