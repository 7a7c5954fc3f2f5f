// Gives every test a running backend, and frees the tensors that it made.
import assert from 'node:assert/strict';
import { cwasm, resetOptions, startBackend, tf, THREADS } from './backend.mjs';

export const mochaHooks = {
  async beforeAll() {
    await startBackend();
    const { binary, threads } = cwasm.getBackendInfo();
    console.log(`  ${binary} on ${threads} thread(s), Node.js ${process.versions.node}`);
    // A run that is meant for one binary must not pass on another.
    assert.match(binary, new RegExp(process.env.CWASM_BINARY ?? ''));
    assert.equal(threads, THREADS);
  },
  beforeEach() {
    tf.engine().startScope();
  },
  afterEach() {
    resetOptions();
    tf.engine().endScope();
  },
};
