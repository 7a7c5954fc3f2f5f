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
/** @typedef {import('@tensorflow/tfjs-core').Tensor4D} Tensor4D */
/** @typedef {{ start: number, length: number, windowStart: number, window: number }} Part */

const SCALE = 2;
// The model holds hundreds of floats for each pixel, so a photo goes through it in patches.
const PATCH = 256;
// Farther than the model looks, so that no seam shows.
const MARGIN = 16;
// A model is compiled after three runs. A small picture is repeated, to show the time that follows.
const LEAST_RUNS = 6;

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
 * Cuts one side of a picture into parts. Their windows have one length, so that one compiled program serves them all.
 * @param {number} side
 * @returns {Part[]}
 */
function cut(side) {
  const step = Math.ceil(side / Math.ceil(side / PATCH));
  const window = Math.min(side, step + 2 * MARGIN);
  return Array.from({ length: Math.ceil(side / step) }, (_, i) => ({
    start: i * step,
    length: Math.min(step, side - i * step),
    windowStart: Math.max(0, Math.min(i * step - MARGIN, side - window)),
    window,
  }));
}

/**
 * @param {import('@tensorflow/tfjs-layers').LayersModel} model
 * @param {Tensor4D} rgba
 * @param {Part[]} patch its rows and its columns
 */
function upscalePatch(model, rgba, [down, across]) {
  const large = tf.tidy(() => {
    const window = tf.slice(rgba, [0, down.windowStart, across.windowStart], [1, down.window, across.window]);
    const [colour, alpha] = /** @type {Tensor4D[]} */ (tf.split(tf.cast(window, 'float32'), [3, 1], 3));
    const largeColour = /** @type {Tensor4D} */ (model.predict(colour));
    const largeAlpha = tf.image.resizeBilinear(alpha, [SCALE * down.window, SCALE * across.window], false, true);
    const [top, left] = [down, across].map(({ start, windowStart }) => SCALE * (start - windowStart));
    const size = [1, SCALE * down.length, SCALE * across.length];
    return tf.round(tf.clipByValue(tf.slice(tf.concat([largeColour, largeAlpha], 3), [0, top, left], size), 0, 255));
  });
  // Outside tf.tidy, which would walk through every value that its function returns.
  const pixels = large.dataSync();
  large.dispose();
  return pixels;
}

/**
 * @param {import('@tensorflow/tfjs-layers').LayersModel} model
 * @param {Picture} picture
 * @returns {{ result: Picture, patches: number, times: number[] }} with the milliseconds of each patch, and of repeats
 */
function upscale(model, { width, height, data }) {
  const result = { width: SCALE * width, height: SCALE * height, data: new Uint8Array(SCALE * SCALE * data.length) };
  const rgba = tf.tensor4d(data, [1, height, width, 4], 'int32');
  const patches = cut(height).flatMap((down) => cut(width).map((across) => [down, across]));
  const times = [];
  for (let run = 0; run < Math.max(patches.length, LEAST_RUNS); run++) {
    const [down, across] = patches[run % patches.length];
    const start = performance.now();
    const pixels = upscalePatch(model, rgba, [down, across]);
    const line = 4 * SCALE * across.length;
    for (let row = 0; row < SCALE * down.length; row++) {
      const place = 4 * ((SCALE * down.start + row) * result.width + SCALE * across.start);
      result.data.set(pixels.subarray(row * line, (row + 1) * line), place);
    }
    times.push(performance.now() - start);
    if (run < patches.length) showProgress(run + 1, patches.length);
  }
  rgba.dispose();
  return { result, patches: patches.length, times };
}

/**
 * @param {number} done
 * @param {number} all
 */
function showProgress(done, all) {
  process.stderr.write(`\rPatch ${done} of ${all}${done === all ? '\n' : ''}`);
}

try {
  // npm runs scripts in the project's folder, and keeps the user's in INIT_CWD.
  const here = process.env.INIT_CWD ?? process.cwd();
  const [source, target = source ? `${path.parse(source).name}-upscaled.png` : 'upscaled.png'] = process.argv.slice(2);
  const picture = source ? readPicture(path.resolve(here, source)) : drawSample();
  if (!(await tf.setBackend('wasm'))) throw new Error(`The backend did not start: ${cwasm.getBackendInfo().error}`);
  cwasm.compileModels(layers);
  const { result, patches, times } = upscale(await loadModel(), picture);
  const milliseconds = times.slice(0, patches).reduce((sum, time) => sum + time);
  const steady = times.slice(3).sort((a, b) => a - b);
  writePng(path.resolve(here, target), result);

  const { binary, threads } = cwasm.getBackendInfo();
  console.log(`Binary: ${binary}, on ${threads} thread${threads > 1 ? 's' : ''}`);
  console.log(
    `Upscaled ${picture.width}x${picture.height} to ${result.width}x${result.height} in ${milliseconds.toFixed(0)} ms`,
  );
  console.log(
    `One patch: ${times[0].toFixed(0)} ms on the first run, ${steady[steady.length >> 1].toFixed(0)} ms once compiled`,
  );
  console.log(`Wrote ${path.resolve(here, target)}`);
} catch (error) {
  console.error(/** @type {Error} */ (error).message);
  process.exitCode = 1;
}
