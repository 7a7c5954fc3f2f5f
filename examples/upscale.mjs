// Doubles the size of a picture with the published model ESRGAN-slim.
//   npm start [-- PICTURE [RESULT.png]]     PICTURE is a PNG or a JPEG; without one, a drawn picture is used
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { drawSample, readPicture, writePng } from './picture.mjs';

const load = createRequire(import.meta.url);
/** @type {typeof import('@tensorflow/tfjs-core')} */
const tf = load('@tensorflow/tfjs-core');
/** @type {typeof import('@tensorflow/tfjs-layers')} */
const layers = load('@tensorflow/tfjs-layers');
/** @type {typeof import('../src/ts/index')} */
const cwasm = load('../dist/tf-backend-wasm.node.js');

/** @typedef {import('./picture.mjs').Picture} Picture */

const SCALE = 2;
// The model holds hundreds of floats for each pixel, so a photo goes through it in patches.
const PATCH = 256;
// Farther than the model looks, so that no seam shows.
const MARGIN = 16;

/** @returns {Promise<import('@tensorflow/tfjs-layers').LayersModel>} */
function loadModel() {
  const folder = new URL(`../node_modules/@upscalerjs/esrgan-slim/models/x${SCALE}/`, import.meta.url);
  const read = (/** @type {string} */ name) => fs.readFileSync(new URL(name, folder));
  const { modelTopology, weightsManifest } = JSON.parse(read('model.json').toString());
  const [{ weights, paths }] = weightsManifest;
  const weightData = new Uint8Array(Buffer.concat(paths.map(read))).buffer;
  return layers.loadLayersModel(tf.io.fromMemory({ modelTopology, weightSpecs: weights, weightData }));
}

/**
 * @param {import('@tensorflow/tfjs-layers').LayersModel} model
 * @param {Picture} picture
 * @returns {Picture}
 */
function upscale(model, { width, height, data }) {
  const result = { width: SCALE * width, height: SCALE * height, data: new Uint8Array(SCALE * SCALE * data.length) };
  const rgba = tf.tensor4d(data, [1, height, width, 4], 'int32');
  for (let y = 0; y < height; y += PATCH) {
    for (let x = 0; x < width; x += PATCH) {
      const [top, left] = [Math.max(0, y - MARGIN), Math.max(0, x - MARGIN)];
      const [bottom, right] = [Math.min(height, y + PATCH + MARGIN), Math.min(width, x + PATCH + MARGIN)];
      const [rows, columns] = [SCALE * Math.min(PATCH, height - y), SCALE * Math.min(PATCH, width - x)];
      const pixels = tf.tidy(() => {
        const patch = tf.cast(tf.slice(rgba, [0, top, left, 0], [1, bottom - top, right - left, 4]), 'float32');
        const [colour, alpha] = /** @type {import('@tensorflow/tfjs-core').Tensor4D[]} */ (tf.split(patch, [3, 1], 3));
        const largeColour = /** @type {import('@tensorflow/tfjs-core').Tensor} */ (model.predict(colour));
        const largeAlpha = tf.image.resizeBilinear(
          alpha,
          [SCALE * (bottom - top), SCALE * (right - left)],
          false,
          true,
        );
        const large = tf.concat([largeColour, largeAlpha], 3);
        const kept = tf.slice(large, [0, SCALE * (y - top), SCALE * (x - left), 0], [1, rows, columns, 4]);
        return tf.round(tf.clipByValue(kept, 0, 255)).dataSync();
      });
      for (let row = 0; row < rows; row++) {
        const line = pixels.subarray(4 * row * columns, 4 * (row + 1) * columns);
        result.data.set(line, 4 * ((SCALE * y + row) * result.width + SCALE * x));
      }
    }
  }
  rgba.dispose();
  return result;
}

try {
  // npm runs scripts in the project's folder, and keeps the user's in INIT_CWD.
  const here = process.env.INIT_CWD ?? process.cwd();
  const [source, target = source ? `${path.parse(source).name}-upscaled.png` : 'upscaled.png'] = process.argv.slice(2);
  const picture = source ? readPicture(path.resolve(here, source)) : drawSample();
  if (!(await tf.setBackend('wasm'))) throw new Error(`The backend did not start: ${cwasm.getBackendInfo().error}`);
  const model = await loadModel();
  const start = performance.now();
  const result = upscale(model, picture);
  const milliseconds = performance.now() - start;
  writePng(path.resolve(here, target), result);

  const { binary, threads } = cwasm.getBackendInfo();
  console.log(`Binary: ${binary}, on ${threads} thread${threads > 1 ? 's' : ''}`);
  console.log(
    `Upscaled ${picture.width}x${picture.height} to ${result.width}x${result.height} in ${milliseconds.toFixed(0)} ms`,
  );
  console.log(`Wrote ${path.resolve(here, target)}`);
} catch (error) {
  console.error(/** @type {Error} */ (error).message);
  process.exitCode = 1;
}
