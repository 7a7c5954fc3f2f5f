// Runs a .tflite file here and on LiteRT.js.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { mock } from 'node:test';
import { ROOT } from '../../../scripts/build/shell.mjs';
import { require } from '../../support/backend.mjs';
import { toTensor } from '../../support/plain.mjs';
import { helpersFor } from '../loading.mjs';

export const { loadTFLiteModel, registerTFLiteOperator } = require('../../dist/tflite.node.js');
export const { withModel, expectRefusedFile } = helpersFor(loadTFLiteModel);
export { CALLS } from '../loading.mjs';

/** The plain outputs of each call, for a list of calls with plain inputs. */
export const runHere = (bytes, calls) =>
  withModel(bytes, (model) =>
    calls.map((inputs) =>
      [model.execute(inputs.map(toTensor))]
        .flat()
        .map((y) => ({ dtype: y.dtype, shape: y.shape, values: y.dataSync() })),
    ),
  );

async function startLiteRt() {
  const fromBench = createRequire(path.join(ROOT, 'bench/package.json'));
  const litert = fromBench('@litertjs/core');
  // It loads its glue as a web worker would.
  const importScripts = (file) => {
    const glue = new Function('require', '__dirname', '__filename', `${fs.readFileSync(file)}; return ModuleFactory`);
    globalThis.ModuleFactory = glue(fromBench, path.dirname(file), file);
  };
  const Module = { print() {}, printErr() {} };
  Object.assign(globalThis, { self: globalThis, importScripts, Module });
  // It warns that Node has no WebGPU.
  const warn = mock.method(console, 'warn', () => {});
  try {
    await litert.loadLiteRt(path.join(ROOT, 'bench/node_modules/@litertjs/core/wasm/'));
  } finally {
    warn.mock.restore();
    for (const name of ['self', 'importScripts', 'Module']) delete globalThis[name];
  }
  return litert;
}

let starting;

/** As `runHere`, but each output is only its values. */
export async function runOnLiteRt(bytes, calls) {
  const litert = await (starting ??= startLiteRt());
  const model = await litert.loadAndCompile(bytes, { accelerator: 'wasm', cpuOptions: { numThreads: 1 } });
  const results = [];
  for (const inputs of calls) {
    const fed = inputs.map(
      ({ dtype, shape, values }) =>
        new litert.Tensor((dtype === 'int32' ? Int32Array : Float32Array).from(values), shape),
    );
    const outputs = await model.run(fed);
    results.push(outputs.map((y) => y.toTypedArray()));
    for (const tensor of [...fed, ...outputs]) tensor.delete();
  }
  model.delete();
  return results;
}
