// Workloads of many small ops, in which tfjs's own JavaScript takes much of the time.
import type { Tensor, Tensor4D } from '@tensorflow/tfjs-core';
import { makeInput, type Tf, type Tfjs } from './values';
import type { Prepared, PreparedFit } from './workloads';

/** One step of gradient descent, which gives the new weights. So every run does the same work. */
function descend(
  tf: Tf,
  x: Tensor,
  classes: number,
  shapes: number[][],
  logitsOf: (x: Tensor, weights: Tensor[]) => Tensor,
): Prepared {
  const labels = tf.oneHot(makeInput(tf, { shape: [x.shape[0]], range: [0, classes], int: true }, 1), classes);
  const inputs = [x, labels, ...shapes.map((shape, i) => makeInput(tf, { shape, range: [-0.1, 0.1] }, 2 + i))];
  return {
    feed: () => inputs,
    run([examples, wanted, ...weights]) {
      const gradients = tf.grads((...at) => tf.losses.softmaxCrossEntropy(wanted, logitsOf(examples, at)))(weights);
      return gradients.map((gradient, i) => tf.sub(weights[i], tf.mul(gradient, 0.1)));
    },
    shapes: [x.shape],
  };
}

/** A classifier of 28 x 28 images. */
export function cnnStep({ tf }: Tfjs, scale: number): Prepared {
  const batch = 32 * scale;
  const shapes = [
    [3, 3, 1, 16],
    [3, 3, 16, 32],
    [7 * 7 * 32, 10],
  ];
  const block = (input: Tensor, filter: Tensor): Tensor4D =>
    tf.maxPool(tf.relu(tf.conv2d(input as Tensor4D, filter as Tensor4D, 1, 'same')), 2, 2, 'valid');
  return descend(tf, makeInput(tf, [batch, 28, 28, 1], 0), 10, shapes, (x, [first, second, head]) =>
    tf.matMul(tf.reshape(block(block(x, first), second), [batch, -1]), head),
  );
}

/** A classifier of sequences, with two encoder blocks. */
export function transformerStep({ tf }: Tfjs, scale: number): Prepared {
  const [batch, tokens, features, heads, hidden, classes] = [8 * scale, 16, 32, 4, 64, 4];
  const blockShapes = [...Array(4).fill([features, features]), [features, hidden], [hidden, features]];
  const normalize = (x: Tensor): Tensor => {
    const { mean, variance } = tf.moments(x, -1, true);
    return tf.mul(tf.sub(x, mean), tf.rsqrt(tf.add(variance, 1e-5)));
  };
  const block = (x: Tensor, [query, key, value, mix, up, down]: Tensor[]): Tensor => {
    const byHead = (weights: Tensor): Tensor =>
      tf.transpose(tf.reshape(tf.matMul(x, weights), [batch, tokens, heads, -1]), [0, 2, 1, 3]);
    const attention = tf.softmax(
      tf.mul(tf.matMul(byHead(query), byHead(key), false, true), Math.sqrt(heads / features)),
    );
    const attended = tf.reshape(tf.transpose(tf.matMul(attention, byHead(value)), [0, 2, 1, 3]), x.shape);
    const mixed = normalize(tf.add(x, tf.matMul(attended, mix)));
    return normalize(tf.add(mixed, tf.matMul(tf.relu(tf.matMul(mixed, up)), down)));
  };
  const shapes = [...blockShapes, ...blockShapes, [features, classes]];
  return descend(tf, makeInput(tf, [batch, tokens, features], 0), classes, shapes, (x, weights) => {
    const encoded = block(block(tf.reshape(x, [-1, features]), weights), weights.slice(blockShapes.length));
    return tf.matMul(tf.mean(tf.reshape(encoded, x.shape), 1), weights[shapes.length - 1]);
  });
}

/** `predict` of a layers model that picks an agent's action. */
export function tinyPolicy({ tf, layers }: Tfjs, scale: number): Prepared {
  const widths = [4, 64, 64, 2];
  const model = layers.sequential({
    layers: widths
      .slice(1)
      .map((units, i) => layers.layers.dense({ units, inputShape: [widths[i]], activation: 'tanh' })),
  });
  model.setWeights(model.getWeights().map(({ shape }, seed) => makeInput(tf, { shape, range: [-0.3, 0.3] }, seed)));
  const x = makeInput(tf, [4 * scale, widths[0]], 9);
  return {
    feed: () => [x],
    run: ([input]) => model.predict(input),
    dispose: () => void model.dispose(),
    shapes: [x.shape],
  };
}

/** An epoch of `fit` in batches of 32. Each run starts from the same weights, and gives the new ones. */
export function denseFit({ tf, layers }: Tfjs, scale: number): PreparedFit {
  const [examples, widths] = [512 * scale, [32, 64, 64, 4]];
  const model = layers.sequential({
    layers: widths
      .slice(1)
      .map((units, i) => layers.layers.dense({ units, inputShape: [widths[i]], activation: 'tanh' })),
  });
  model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
  const first = model.getWeights().map(({ shape }, seed) => makeInput(tf, { shape, range: [-0.3, 0.3] }, seed));
  const [x, y] = [widths[0], widths[3]].map((width, i) => makeInput(tf, [examples, width], 9 + i));
  return {
    model,
    async run() {
      model.setWeights(first);
      await model.fit(x, y, { batchSize: 32, shuffle: false, verbose: 0, yieldEvery: 'never' });
      return model.getWeights().map((weight) => tf.clone(weight));
    },
    dispose: () => void model.dispose(),
    shapes: [x.shape],
  };
}
