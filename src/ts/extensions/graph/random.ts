// The nodes that draw random numbers.
import { activeTrace } from '../../compile/watch';
import type { GraphNode } from './converter';
import { anyRank, int, numberOf, numbersOf, tf, type Attrs, type Definition, type Family, type Tensor } from './node';

/** The float32 below 1. A draw can round to 1, which TensorFlow never gives. */
const BELOW_ONE = 1 - 2 ** -24;

const isSeeded = ({ seed, seed2 }: Attrs): boolean => Boolean(seed || seed2);

export function randomNodes(): Family {
  const drawsSoFar = new WeakMap<GraphNode, number>();

  /** As in TensorFlow, seeds fix a node's sequence of draws, which starts anew when the graph is loaded. */
  function nextSeed(node: GraphNode, { seed = 0, seed2 = 0 }: Attrs): number {
    // Two traces may draw the same by chance, and their program would then do so for ever.
    activeTrace?.refuse('it draws random numbers in JavaScript');
    const count = drawsSoFar.get(node) ?? 0;
    drawsSoFar.set(node, count + 1);
    return tf.util.fingerPrint64(tf.util.encodeString(`${seed} ${seed2} ${count}`)).toNumber() / 2 ** 64;
  }

  const random = (draw: (inputs: Tensor[], seed?: number) => Tensor): Definition => ({
    attrs: ['seed', 'seed2'],
    hasState: isSeeded,
    execute: (inputs, attrs, { node }) => draw(inputs, isSeeded(attrs) ? nextSeed(node, attrs) : undefined),
  });

  return {
    Multinomial: random(([logits, count], seed) => {
      if (logits.rank !== 2) throw new Error(`logits must be a matrix, but has shape [${logits.shape}]`);
      const samples = numberOf(count, 'num_samples');
      // tf.multinomial refuses a single outcome, and an empty batch.
      if (logits.shape[1] === 1 || logits.shape[0] === 0) return tf.zeros([logits.shape[0], samples], 'int32');
      return tf.multinomial(anyRank(logits), samples, seed);
    }),
    RandomShuffle: random(([x], seed) => {
      if (!(x.shape[0] > 1)) return tf.clone(x);
      const keys = tf.randomUniform([x.shape[0]], 0, 2 ** 31, 'int32', seed);
      return tf.gather(x, tf.topk(keys, keys.size).indices);
    }),
    RandomStandardNormal: random(([shape], seed) => tf.randomNormal(numbersOf(shape), 0, 1, 'float32', seed)),
    RandomUniform: random(([shape], seed) =>
      tf.minimum(tf.randomUniform(numbersOf(shape), 0, 1, 'float32', seed), BELOW_ONE),
    ),
    RandomUniformInt: random(([sizes, minval, maxval], seed) => {
      const [shape, low, high] = [numbersOf(sizes), numberOf(minval, 'minval'), numberOf(maxval, 'maxval')];
      if (low >= high && !shape.includes(0)) throw new Error(`minval ${low} must be less than maxval ${high}`);
      // tfjs rounds a draw toward zero, which is fair only to a range that is not negative.
      return tf.add(tf.randomUniform(shape, 0, high - low, 'int32', seed), int(low));
    }),
    TruncatedNormal: random(([shape], seed) => tf.truncatedNormal(numbersOf(shape), 0, 1, 'float32', seed)),
  };
}
