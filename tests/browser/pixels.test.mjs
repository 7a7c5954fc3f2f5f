// fromPixels on each kind of source, in a page and in a worker.
import assert from 'node:assert/strict';
import { createApplication } from '../support/application.mjs';
import { report } from './browsers.mjs';

const SCRIPTS = [
  'node_modules/@tensorflow/tfjs-core/dist/tf-core.js',
  'node_modules/tfjs-backend-cwasm/dist/tf-backend-wasm.js',
];

/** Runs in the browser. Every source shows the same 2 x 1 picture, but `clear`, which comes after an opaque one. */
async function readSources({ tf, document, createImageBitmap, ImageData, OffscreenCanvas }) {
  await tf.setBackend('wasm');
  const imageData = new ImageData(Uint8ClampedArray.of(255, 0, 0, 255, 255, 0, 0, 255), 2, 1);
  const painted = (canvas) => (canvas.getContext('2d').putImageData(imageData, 0, 0), canvas);
  const offscreen = painted(new OffscreenCanvas(2, 1));
  const notFlat = new OffscreenCanvas(2, 1);
  notFlat.getContext('bitmaprenderer').transferFromImageBitmap(await createImageBitmap(imageData));
  const sources = { imageData, offscreen, notFlat, bitmap: await createImageBitmap(imageData) };
  sources.clear = await createImageBitmap(new ImageData(2, 1));
  if (document) {
    sources.canvas = painted(Object.assign(document.createElement('canvas'), { width: 2, height: 1 }));
    sources.image = Object.assign(document.createElement('img'), { src: sources.canvas.toDataURL() });
    await sources.image.decode();
    sources.unloaded = document.createElement('video');
  }
  const results = {};
  for (const [name, source] of Object.entries(sources)) {
    results[name] = await tf.browser.fromPixelsAsync(source).then((image) => image.array(), String);
  }
  return results;
}

const app = () =>
  createApplication({
    'worker.js': `importScripts(...${JSON.stringify(SCRIPTS)});
      tf.wasm.setWasmPaths('node_modules/tfjs-backend-cwasm/dist/');
      (${readSources})(globalThis).then(postMessage, (error) => postMessage(String(error)));`,
    'index.html': `<!doctype html>${SCRIPTS.map((src) => `<script src="${src}"></script>`).join('')}<script>
      new Worker('worker.js').onmessage = async ({ data: worker }) => {
        const page = await (${readSources})(globalThis);
        fetch('/report', { method: 'POST', body: JSON.stringify({ page, worker }) });
      };</script>`,
  });

describe('fromPixels', () => {
  const twice = (pixel) => [[pixel, pixel]];
  const red = twice([255, 0, 0]);
  const everywhere = { imageData: red, offscreen: red, notFlat: red, bitmap: red, clear: twice([0, 0, 0]) };
  const unloaded = 'Error: FromPixels: the source is 0 x 0 pixels: has it loaded?';

  for (const browser of ['Chromium', 'Firefox']) {
    it(`takes every source in ${browser}`, async () => {
      assert.deepEqual(await report(browser, app(), ''), {
        page: { ...everywhere, canvas: red, image: red, unloaded },
        worker: everywhere,
      });
    });
  }
});
