// An entrant in a Node process. Its argument is the project's folder.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import * as litert from '@litertjs/core';
import type { Request } from '../protocol';
import type { Host } from './host';
import { Stopwatch } from './stopwatch';

const bench = join(process.argv[2], 'bench');
const load = createRequire(join(bench, 'package.json'));

/** LiteRT.js loads its glue as a web worker would, so this stands in for one. */
function importScripts(file: string): void {
  const glue = new Function('require', '__dirname', '__filename', `${readFileSync(file)}; return ModuleFactory`);
  Object.assign(globalThis, { ModuleFactory: glue(load, dirname(file), file) });
}

const host: Host = {
  tfjs: () => ({
    tf: load('@tensorflow/tfjs-core'),
    layers: load('@tensorflow/tfjs-layers'),
    converter: load('@tensorflow/tfjs-converter'),
  }),
  backend(id) {
    if (id === 'webgl') throw new Error('Node has no WebGL');
    const exported = load(id === 'cwasm' ? '../dist/tf-backend-wasm.node.js' : `@tensorflow/tfjs-backend-${id}`);
    return id === 'cpu' ? undefined : exported;
  },
  loaders: () => ({ ...load('../dist/onnx.node.js'), ...load('../dist/tflite.node.js') }),
  published: async (path) => readFileSync(join(bench, 'node_modules', path)),
  peakBytes: () => 1024 * process.resourceUsage().maxRSS,
  ort: async () => load('onnxruntime-web'),
  async litert() {
    Object.assign(globalThis, { self: globalThis, importScripts });
    // Its threaded build needs web workers.
    await litert.loadLiteRt(join(bench, 'node_modules/@litertjs/core/wasm/'));
    return { litert, threads: 1 };
  },
};

const stopwatch = new Stopwatch(host);
process.on('message', async (request: Request) => process.send?.(await stopwatch.answer(request)));
process.on('disconnect', () => process.exit());
