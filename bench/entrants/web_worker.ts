// An entrant in a web worker. scripts/bench/site.mjs puts the files where this looks for them.
import * as litert from '@litertjs/core';
import { messageOf } from '../protocol';
import type { Tf, Tfjs } from '../values';
import type { Host, Loaders, WasmPackage } from './host';
import { Stopwatch } from './stopwatch';

const scope = globalThis as unknown as {
  tf: Tf & Tfjs['layers'] & Tfjs['converter'] & { wasm: WasmPackage & Loaders };
  Module?: object;
  importScripts(...urls: string[]): void;
};
const urlOf = (path: string): string => new URL(path, location.href).href;

const [ORT_SCRIPT, ORT_GLUE] = ['peers/ort.wasm.min.js', 'peers/ort-wasm-simd-threaded.js'];

/** Since the last request. */
let downloadProblem: string | undefined;

/** The peers hide why they do not start, and a file that the host does not serve is no fault of the device. */
function noteProblem(url: unknown, error: unknown): never {
  downloadProblem = `${String(url).split('/').pop()} could not be downloaded: ${messageOf(error)}`;
  throw error;
}

function importScripts(...urls: string[]): void {
  for (const url of urls) {
    try {
      nativeImportScripts(url);
    } catch (error) {
      noteProblem(url, error);
    }
  }
}

const [nativeFetch, nativeImportScripts] = [fetch.bind(globalThis), scope.importScripts.bind(globalThis)];
scope.importScripts = importScripts;

// Each piece that arrives tells the page that the download has not stalled.
globalThis.fetch = async (url, options): Promise<Response> => {
  const response = await nativeFetch(url, options).catch((error) => noteProblem(url, error));
  if (!response.ok) noteProblem(url, new Error(`HTTP status ${response.status}`));
  const report = new TransformStream({ transform: (piece, next) => (postMessage('alive'), next.enqueue(piece)) });
  return new Response(response.body?.pipeThrough(report), response);
};

const host: Host = {
  downloadProblem: () => downloadProblem,
  tfjs() {
    if (!scope.tf) importScripts('peers/tf-core.min.js', 'peers/tf-layers.min.js', 'peers/tf-converter.min.js');
    return { tf: scope.tf, layers: scope.tf, converter: scope.tf };
  },
  backend(id, threads) {
    if (id === 'cpu' || id === 'webgl') return void importScripts(`peers/tf-backend-${id}.min.js`);
    const folder = id === 'cwasm' ? './' : 'peers/';
    // tfjs-backend-wasm takes at most half of the cores that it sees, whatever it is asked for.
    if (id === 'wasm') Object.defineProperty(navigator, 'hardwareConcurrency', { value: 2 * threads });
    importScripts(`${folder}tf-backend-wasm.min.js`);
    scope.tf.wasm.setWasmPaths(urlOf(folder));
    return scope.tf.wasm;
  },
  loaders() {
    if (!scope.tf.wasm.loadONNXModel) importScripts('onnx.min.js', 'tflite.min.js');
    return scope.tf.wasm;
  },
  async published(path) {
    const response = await fetch(urlOf(`files/${path.split('/').pop()}.bin`));
    return new Uint8Array(await response.arrayBuffer());
  },
  async ort() {
    const load = (name: string): Promise<unknown> => import(urlOf(name)).catch((error) => noteProblem(name, error));
    const [ort] = (await Promise.all([ORT_SCRIPT, ORT_GLUE].map(load))) as (typeof import('onnxruntime-web'))[];
    ort.env.wasm.wasmPaths = { mjs: urlOf(ORT_GLUE) };
    // Here, since it would otherwise download this within its first run.
    ort.env.wasm.wasmBinary = await (await fetch(urlOf('peers/ort-wasm-simd-threaded.wasm'))).arrayBuffer();
    return ort;
  },
  async litert(wanted) {
    const threads = crossOriginIsolated ? wanted : 1;
    // Inside a worker, its glue would look for its binary and its own script at the worker's address.
    const mainScriptUrlOrBlob = urlOf('peers/litert_wasm_threaded_internal.js');
    scope.Module = { locateFile: (name: string) => urlOf(`peers/${name}`), mainScriptUrlOrBlob };
    await litert.loadLiteRt(urlOf('peers/'), { threads: threads > 1 });
    return { litert, threads };
  },
};

const stopwatch = new Stopwatch(host);
onmessage = async ({ data }) => {
  downloadProblem = undefined;
  postMessage(await stopwatch.answer(data));
};
