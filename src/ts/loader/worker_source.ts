// A worker's whole program. It is a string, so that no minifier or transpiler can make it depend on a bundle.

/** A function of a WorkerStart and a callback that reports '' when the worker is ready, or else why not. */
const WORK = `({ module, memory, stackTop, thread, crew }, report) => {
  let wasm;
  try {
    // A worker calls none of the imported functions.
    const env = new Proxy({ memory }, { get: (known, name) => known[name] || (() => {}) });
    wasm = new WebAssembly.Instance(module, { env }).exports;
  } catch (error) {
    return report(String(error));
  }
  report('');
  for (;;) {
    wasm._emscripten_stack_restore(stackTop);
    try {
      return wasm.pool_work(thread, crew);
    } catch (trap) {
      wasm.pool_report_trap();
    }
  }
}`;

export const BROWSER_WORKER = `onmessage = (event) => (${WORK})(event.data, (problem) => postMessage(problem));\n`;

export const NODE_WORKER = `const { parentPort, workerData } = require('node:worker_threads');
(${WORK})(workerData, (problem) => parentPort.postMessage(problem));`;
