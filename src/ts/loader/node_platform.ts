// Files and threads under Node.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fetchBytes, fileNameOf } from './binaries';
import type { Platform, WorkerHandle, WorkerStart } from './platform';
import { NODE_WORKER } from './worker_source';

function launchWorker(workerData: WorkerStart): WorkerHandle {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- loading it on import would slow every start
  const { Worker } = require('node:worker_threads') as typeof import('node:worker_threads');
  // The process's own options, such as preloads and --input-type, are not meant for our script.
  const worker = new Worker(NODE_WORKER, { eval: true, workerData, execArgv: [], env: {} });
  const ready = new Promise<void>((resolve, reject) => {
    worker.once('message', (problem: string) => (problem ? reject(new Error(problem)) : resolve()));
    worker.on('error', reject);
  });
  // After the listeners, since adding one would keep the process alive again.
  worker.unref();
  return { ready, terminate: () => void worker.terminate() };
}

/** A bundler moves this script away from the binaries, which then remain in the installed package. */
function ownFolders(): string[] {
  const installed = ['tfjs-backend-cwasm', '@tensorflow/tfjs-backend-wasm'].map((name) =>
    join('node_modules', name, 'dist'),
  );
  return typeof __dirname === 'string' ? [__dirname, ...installed] : installed;
}

export const nodePlatform: Platform = {
  ownBinaries: (variant) => ownFolders().map((folder) => join(folder, fileNameOf(variant))),
  async read(location) {
    if (/^(https?|data|blob):/.test(location)) return fetchBytes(location);
    return readFileSync(location.startsWith('file:') ? fileURLToPath(location) : location);
  },
  cores: availableParallelism,
  threadsObstacle: () => (typeof SharedArrayBuffer === 'function' ? undefined : 'SharedArrayBuffer is turned off'),
  workerLaunchers: () => [launchWorker],
  waitsForWorkers: false,
};
