// The gradient of a product or convolution that ends in a bias and an activation.
import { tf, type Tensor } from './core';
import { define, kernel, sumTo, through, words, zero, type Rule, type Shape } from './rule';

interface Ending {
  activation?: tf.fused.Activation;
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
    // Under a tape tf.fused runs an activation by itself, so only graph nodes and runKernel bring one here.
    const ending =
      activation !== 'linear' &&
      through(
        (sum, alpha) =>
          tf.backend_util.applyActivation(
            sum,
            activation,
            alpha && tf.reshape(alpha, aligned(alpha)),
            attrs.leakyreluAlpha,
          ),
        {
          sum: kernel(name, { [first]: saved[0], [second]: saved[1], bias }, { ...attrs, activation: 'linear' }),
          slopes,
        },
        dy,
      );
    const dSum = ending ? ending.sum()! : dy;
    return {
      ...rule(dSum, saved, attrs),
      bias: () => sumTo(dSum, aligned(bias)),
      preluActivationWeights: ending ? ending.slopes : zero,
    };
  });
}
