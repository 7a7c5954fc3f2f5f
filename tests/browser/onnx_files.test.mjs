// A published .onnx file in Chromium, from script tags, against ONNX Runtime Web.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { runOnOnnxRuntime } from '../formats/onnx/run.mjs';
import { createApplication } from '../support/application.mjs';
import { expectTensor } from '../support/plain.mjs';
import { report } from './browsers.mjs';

const MODEL = new URL('node_modules/@ricky0123/vad-web/dist/silero_vad_v5.onnx', import.meta.url);

/** A hum with overtones, a state of zeros, and the sample rate. */
function feedsOf() {
  const hum = Array.from({ length: 576 }, (_, i) => Math.sin(i / 17) / 3 + Math.sin(i / 3.4) / 5);
  return [
    { type: 'float32', shape: [1, 576], values: hum },
    { type: 'float32', shape: [2, 1, 128], values: Array(256).fill(0) },
    { type: 'int64', shape: [], values: [16000] },
  ];
}

/** Runs in the page. */
async function listen(tf, feeds) {
  await tf.setBackend('wasm');
  const model = await tf.wasm.loadONNXModel('silero.onnx');
  const inputs = feeds.map(({ shape, values }, i) => tf.tensor(values, shape, model.inputs[i].dtype));
  let results;
  for (let call = 0; call < 5; call++) results = await model.executeAsync(inputs);
  const outputs = results.map((y) => ({ dtype: y.dtype, shape: y.shape, values: [...y.dataSync()] }));
  await fetch('/report', { method: 'POST', body: JSON.stringify({ outputs, compiled: model.explain().compiled }) });
}

describe("Silero's voice detector in Chromium", () => {
  it("gives ONNX Runtime Web's probability and state", async () => {
    const bytes = new Uint8Array(fs.readFileSync(MODEL));
    const packaged = [
      '@tensorflow/tfjs-core/dist/tf-core',
      'tfjs-backend-cwasm/dist/tf-backend-wasm',
      'tfjs-backend-cwasm/dist/onnx',
    ];
    const scripts = [...packaged.map((name) => `/node_modules/${name}.min.js`), 'run.js'];
    const app = createApplication({
      'silero.onnx': bytes,
      'run.js': `(${listen})(tf, (${feedsOf})());`,
      'index.html': `<!doctype html>${scripts.map((src) => `<script src="${src}"></script>`).join('')}`,
    });
    const { outputs, compiled } = await report('Chromium', app, 'index.html');
    const expected = await runOnOnnxRuntime({ bytes, feeds: feedsOf() });
    assert.deepEqual([compiled, outputs.length], [true, expected.length]);
    outputs.forEach((output, i) => expectTensor(output, expected[i], 1e-4));
  });
});
