// A published .tflite file in Chromium, from script tags and from a bundle, against LiteRT.js.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import esbuild from 'esbuild';
import { ISOLATION_HEADERS } from '../../scripts/bench/serve.mjs';
import { runOnLiteRt } from '../formats/tflite/run.mjs';
import { createApplication } from '../support/application.mjs';
import { report } from './browsers.mjs';

const MODEL = new URL('node_modules/@mediapipe/selfie_segmentation/selfie_segmentation.tflite', import.meta.url);
const SHAPE = [1, 256, 256, 3];

/** A head and shoulders before a pale wall. */
function portrait() {
  return Float32Array.from({ length: 256 * 256 * 3 }, (_, i) => {
    const [x, y] = [Math.floor(i / 3) % 256, Math.floor(i / 768)];
    if (Math.hypot((x - 128) / 40, (y - 100) / 55) < 1) return (y < 70 ? [0.2, 0.1, 0.05] : [0.85, 0.6, 0.5])[i % 3];
    return Math.hypot((x - 128) / 110, (y - 256) / 105) < 1 ? [0.1, 0.2, 0.5][i % 3] : 0.9;
  });
}

/** Runs in the page. */
async function segment(tf, { explainModel, loadTFLiteModel }, values, shape) {
  await tf.setBackend('wasm');
  const fractions = [];
  const model = await loadTFLiteModel('selfie.tflite', { onProgress: (fraction) => fractions.push(fraction) });
  let mask;
  for (let call = 0; call < 5; call++) mask = await model.predictAsync(tf.tensor(values, shape));
  const result = { fractions, inputs: model.inputs, explanation: explainModel(model), mask: [...mask.dataSync()] };
  await fetch('/report', { method: 'POST', body: JSON.stringify(result) });
}

const call = (api) => `(${segment})(tf, ${api}, (${portrait})(), [${SHAPE}]);`;
const page = (...scripts) => `<!doctype html>${scripts.map((src) => `<script src="${src}"></script>`).join('')}`;
const DIST = '/node_modules/tfjs-backend-cwasm/dist/';
const CORE = '/node_modules/@tensorflow/tfjs-core/dist/tf-core.min.js';

describe("MediaPipe's selfie segmenter in Chromium", () => {
  let app, expected;
  before(async () => {
    const bytes = fs.readFileSync(MODEL);
    app = createApplication({
      'selfie.tflite': bytes,
      'run.js': call('tf.wasm'),
      'scripts.html': page(CORE, `${DIST}tf-backend-wasm.min.js`, `${DIST}tflite.min.js`, 'run.js'),
      'unordered.html': page(CORE, `${DIST}tflite.min.js`),
      'bundle.html': '<!doctype html><script type="module" src="bundle.js"></script>',
    });
    const contents = `import * as tf from '@tensorflow/tfjs-core';
      import { explainModel } from 'tfjs-backend-cwasm';
      import { loadTFLiteModel } from 'tfjs-backend-cwasm/tflite';
      ${call('{ explainModel, loadTFLiteModel }')}`;
    const outfile = path.join(app, 'bundle.js');
    esbuild.buildSync({ stdin: { contents, resolveDir: app }, bundle: true, format: 'esm', outfile });
    [[expected]] = await runOnLiteRt(new Uint8Array(bytes), [[{ dtype: 'float32', shape: SHAPE, values: portrait() }]]);
    assert.ok(expected.some((share) => share > 0.9) && expected.some((share) => share < 0.1));
  });

  for (const [file, headers] of [
    ['scripts.html', ISOLATION_HEADERS],
    ['bundle.html', {}],
  ]) {
    it(`gives LiteRT.js's mask from ${file}`, async () => {
      const { fractions, inputs, explanation, mask } = await report('Chromium', app, file, headers);
      assert.deepEqual(inputs, [{ name: 'input_1', shape: SHAPE, dtype: 'float32' }]);
      assert.deepEqual([fractions.at(-1), explanation.compiled, mask.length], [1, true, expected.length]);
      const error = expected.reduce((worst, share, i) => Math.max(worst, Math.abs(share - mask[i])), 0);
      assert.ok(error < 1e-3, `${error}`);
    });
  }

  it("says so if its script comes before the backend's", () =>
    assert.rejects(report('Chromium', app, 'unordered.html'), /load tf-backend-wasm.js before this script/));
});
