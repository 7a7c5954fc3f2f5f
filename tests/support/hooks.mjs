// Gives every test a running backend, and frees the tensors that it made.
import { resetOptions, startBackend, tf } from './backend.mjs';

export const mochaHooks = {
  beforeAll: startBackend,
  beforeEach() {
    tf.engine().startScope();
  },
  afterEach() {
    resetOptions();
    tf.engine().endScope();
  },
};
