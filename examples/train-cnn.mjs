// Trains a small convolutional network to tell four shapes apart, on noisy pictures that it draws itself.
// It fails unless the network gets at least 95% of new pictures right.
//   node examples/train-cnn.mjs
import { createRequire } from 'node:module';

const load = createRequire(import.meta.url);
/** @type {typeof import('@tensorflow/tfjs-core')} */
const tf = load('@tensorflow/tfjs-core');
/** @type {typeof import('@tensorflow/tfjs-layers')} */
const { initializers, layers, sequential } = load('@tensorflow/tfjs-layers');
/** @type {typeof import('../src/ts/index')} */
const { compile } = load('../dist/tf-backend-wasm.node.js');

/** @typedef {import('@tensorflow/tfjs-core').Tensor} Tensor */

const LEAST_ACCURACY = 0.95;
const SIDE = 20;
const EPOCHS = 6;
const BATCHES = 64;
const BATCH_SIZE = 32;

/**
 * Each gives the distance of a point with x, y >= 0 from a symmetric figure of radius r around the origin.
 * @type {((x: number, y: number, r: number) => number)[]}
 */
const FIGURES = [
  (x, y, r) => Math.abs(Math.hypot(x, y) - r), // a circle
  (x, y, r) => Math.abs(Math.max(x, y) - r), // a square
  (x, y, r) => Math.max(Math.min(x, y), Math.max(x, y) - r), // a plus sign
  (x, y, r) => Math.max(Math.abs(x - y) / Math.SQRT2, Math.hypot(x, y) - r), // a cross
];

/**
 * Draws each figure in turn, at a random place and size.
 * @param {number} count
 * @param {number} seed
 */
function drawPictures(count, seed) {
  const choices = tf.randomUniform([count, 3], 0, 1, 'float32', seed).dataSync();
  const pixels = tf.randomNormal([count, SIDE, SIDE], 0, 0.2, 'float32', seed + 1).dataSync();
  const labels = Array.from({ length: count }, (_, i) => i % FIGURES.length);
  labels.forEach((label, i) => {
    const radius = 4 + 3 * choices[3 * i];
    const [left, top] = [1, 2].map((k) => radius + choices[3 * i + k] * (SIDE - 1 - 2 * radius));
    for (let y = 0; y < SIDE; y++) {
      for (let x = 0; x < SIDE; x++) {
        const distance = FIGURES[label](Math.abs(x - left), Math.abs(y - top), radius);
        pixels[(i * SIDE + y) * SIDE + x] += Math.max(0, 1 - distance);
      }
    }
  });
  return { pictures: tf.tensor4d(pixels, [count, SIDE, SIDE, 1]), labels: tf.oneHot(labels, FIGURES.length) };
}

function buildModel() {
  const seeded = (/** @type {number} */ seed) => ({ kernelInitializer: initializers.heUniform({ seed }) });
  const model = sequential();
  model.add(
    layers.conv2d({ inputShape: [SIDE, SIDE, 1], filters: 8, kernelSize: 3, activation: 'relu', ...seeded(1) }),
  );
  model.add(layers.maxPooling2d({ poolSize: 2 }));
  model.add(layers.conv2d({ filters: 32, kernelSize: 3, activation: 'relu', ...seeded(2) }));
  model.add(layers.globalMaxPooling2d({}));
  model.add(layers.dense({ units: FIGURES.length, ...seeded(3) }));
  return model;
}

if (!(await tf.setBackend('wasm'))) throw new Error('The wasm backend did not start.');
const batches = Array.from({ length: BATCHES }, (_, i) => drawPictures(BATCH_SIZE, 100 + 2 * i));
const model = buildModel();
const optimizer = tf.train.adam(0.01);
const logitsOf = (/** @type {Tensor} */ pictures) => /** @type {Tensor} */ (model.apply(pictures));

// From its fourth call on, a whole step is one call into wasm: the forward pass, the gradients and the update.
const step = compile((/** @type {(typeof batches)[0]} */ { pictures, labels }) =>
  optimizer.minimize(() => tf.losses.softmaxCrossEntropy(labels, logitsOf(pictures)), true),
);
for (let epoch = 1; epoch <= EPOCHS; epoch++) {
  const start = performance.now();
  const loss = tf.tidy(
    () => tf.mean(tf.stack(batches.map((batch) => /** @type {Tensor} */ (step(batch))))).dataSync()[0],
  );
  console.log(`Epoch ${epoch}: loss ${loss.toFixed(3)}, ${(performance.now() - start).toFixed(0)} ms`);
}
const { compiled, reason, ops, passes } = step.explain();
console.log(compiled ? `A step is ${ops} ops, compiled into ${passes} passes` : `A step runs plainly: ${reason}`);

const test = drawPictures(500, 20);
const [accuracy] = tf.mean(tf.equal(tf.argMax(logitsOf(test.pictures), 1), tf.argMax(test.labels, 1))).dataSync();
console.log(
  `Accuracy on new pictures: ${(100 * accuracy).toFixed(1)}% (at least ${100 * LEAST_ACCURACY}% is required)`,
);
if (!(accuracy >= LEAST_ACCURACY)) process.exitCode = 1;
