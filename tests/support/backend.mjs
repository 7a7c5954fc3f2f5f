// Loads the built package for the tests. CWASM_THREADS sets the thread count, and CWASM_PACKAGE another build.
import { createRequire } from 'node:module';

export const require = createRequire(import.meta.url);
export const tf = require('@tensorflow/tfjs-core');
require('@tensorflow/tfjs-backend-cpu');
export const cwasm = require(process.env.CWASM_PACKAGE ?? '../../dist/tf-backend-wasm.node.js');

export const THREADS = Number(process.env.CWASM_THREADS ?? 1);

/** Every test runs with poisoned outputs, so that an unwritten element or an overrun shows. */
export function resetOptions() {
  cwasm.setDebugOptions({ poison: true, splitEveryOp: THREADS > 1, tile: process.env.CWASM_TILE });
  cwasm.setHeapLimit(Infinity);
}

export async function startBackend() {
  cwasm.setThreadsCount(THREADS);
  resetOptions();
  tf.findBackend('cpu').firstUse = false; // silences its advice to install tfjs-node
  if (!(await tf.setBackend('wasm'))) throw new Error(`the backend did not start: ${cwasm.getBackendInfo().error}`);
}

/** Runs `f` on the cpu backend. Switching to a backend that has started takes effect at once. */
export function onCpu(f) {
  tf.setBackend('cpu');
  try {
    return f();
  } finally {
    tf.setBackend('wasm');
  }
}

/** Runs `f` with every convolution on the direct algorithm. */
export function withoutWinograd(f) {
  tf.env().set('WASM_USE_WINOGRAD', false);
  try {
    return f();
  } finally {
    tf.env().set('WASM_USE_WINOGRAD', true);
  }
}
