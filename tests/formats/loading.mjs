// What the tests of both formats do with a loader.
import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';
import { footprint } from '../support/plain.mjs';

/** Enough to reach a compiled program. */
export const CALLS = 5;

export const helpersFor = (load) => ({
  /** Gives `use` the model, and then checks that nothing of it is left. */
  async withModel(bytes, use, options) {
    const before = tf.memory().numTensors;
    const model = await load(bytes, options);
    tf.engine().startScope();
    try {
      return await use(model);
    } finally {
      tf.engine().endScope();
      model.dispose();
      assert.equal(tf.memory().numTensors, before);
    }
  },

  async expectRefusedFile(bytes, message, options) {
    const before = footprint().dataIds;
    await assert.rejects(load(bytes, options), (error) => {
      assert.equal(error.constructor, Error);
      assert.match(error.message, message);
      return true;
    });
    assert.equal(footprint().dataIds, before);
  },
});
