// An entrant in a web worker. scripts/bench/site.mjs puts the files where this looks for them.
import * as litert from '@litertjs/core';
import type { Tf } from '../values';
import type { Host, Tfjs, WasmPackage } from './host';
import { Stopwatch } from './stopwatch';

declare function importScripts(...urls: string[]): void;

const scope = globalThis as unknown as {
  tf: Tf & Tfjs['layers'] & Tfjs['converter'] & { wasm: WasmPackage & { setWasmPaths(prefix: string): void } };
  Module?: object;
};
const urlOf = (path: string): string => new URL(path, location.href).href;

const host: Host = {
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
  ort: () => import(urlOf('peers/ort.wasm.min.mjs')),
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
onmessage = async ({ data }) => postMessage(await stopwatch.answer(data));
