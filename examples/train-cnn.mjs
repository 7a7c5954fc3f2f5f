// Trains a small convolutional network to tell four shapes apart, on noisy pictures that it draws itself.
// It fails unless the network gets at least 95% of new pictures right.
//   node examples/train-cnn.mjs
import { createRequire } from 'node:module';

const load = createRequire(import.meta.url);
/** @type {typeof import('@tensorflow/tfjs-core')} */
const tf = load('@tensorflow/tfjs-core');
/** @type {typeof import('@tensorflow/tfjs-layers')} */
const tfLayers = load('@tensorflow/tfjs-layers');
/** @type {typeof import('../src/ts/index')} */
const { compileTraining, explainModel } = load('../dist/tf-backend-wasm.node.js');
const { initializers, layers, sequential } = tfLayers;

/** @typedef {import('@tensorflow/tfjs-core').Tensor} Tensor */

const LEAST_ACCURACY = 0.95;
const SIDE = 20;
const EPOCHS = 12;
const PICTURES = 2048;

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
  model.add(layers.dropout({ rate: 0.1 }));
  model.add(layers.dense({ units: FIGURES.length, activation: 'softmax', ...seeded(3) }));
  model.compile({ optimizer: tf.train.adam(0.01), loss: 'categoricalCrossentropy', metrics: ['accuracy'] });
  return model;
}

if (!(await tf.setBackend('wasm'))) throw new Error('The wasm backend did not start.');
// From its fourth call on, a whole step is one call into wasm: the forward pass, the gradients and the update.
compileTraining(tfLayers);

const model = buildModel();
const { pictures, labels } = drawPictures(PICTURES, 100);
await model.fit(pictures, labels, {
  epochs: EPOCHS,
  verbose: 0,
  callbacks: { onEpochEnd: async (epoch, logs) => console.log(`Epoch ${epoch + 1}: loss ${logs?.loss.toFixed(3)}`) },
});
const { compiled, reason, ops, passes } = explainModel(model);
console.log(compiled ? `A step is ${ops} ops, compiled into ${passes} passes` : `A step runs plainly: ${reason}`);

const test = drawPictures(500, 20);
const [accuracy] = /** @type {Tensor[]} */ (model.evaluate(test.pictures, test.labels))[1].dataSync();
console.log(
  `Accuracy on new pictures: ${(100 * accuracy).toFixed(1)}% (at least ${100 * LEAST_ACCURACY}% is required)`,
);
if (!(accuracy >= LEAST_ACCURACY)) process.exitCode = 1;
