// Gives every test a running backend, and frees the tensors that it made.
import assert from 'node:assert/strict';
import { cwasm, resetOptions, startBackend, tf, THREADS } from './backend.mjs';

/** Takes every free block below 2 GiB, so that all later addresses are negative as int32. */
function fillLowMemory() {
  const { _malloc, _free } = tf.backend().wasm;
  for (let bytes = 2 ** 28; bytes >= 1; bytes /= 4) {
    let address;
    do address = _malloc(bytes);
    while (address < 2 ** 31);
    _free(address);
  }
}

export const mochaHooks = {
  async beforeAll() {
    await startBackend();
    const { binary, threads } = cwasm.getBackendInfo();
    console.log(`  ${binary} on ${threads} thread(s), Node.js ${process.versions.node}`);
    // A run that is meant for one binary must not pass on another.
    assert.match(binary, new RegExp(process.env.CWASM_BINARY ?? ''));
    assert.equal(threads, THREADS);
    if (process.env.CWASM_BALLAST) fillLowMemory();
  },
  beforeEach() {
    tf.engine().startScope();
  },
  afterEach() {
    resetOptions();
    tf.engine().endScope();
    // Programs that a test leaves would otherwise be freed during a later one, which may be counting bytes.
    tf.findBackend('wasm')?.runtime.freeRemakable();
  },
};
