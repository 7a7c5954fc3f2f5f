// What the tests of both formats do with a loader.
import assert from 'node:assert/strict';
import { inFreshProcess } from '../support/application.mjs';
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

/** The model of `doubler`, a file that doubles a vector, works on once its bytes have been collected. */
export function expectFileIsFreed(format, loader, doubler) {
  const isKept = async (require, [format, loader, numbers]) => {
    const tf = require('@tensorflow/tfjs-core');
    require('./dist/tf-backend-wasm.node.js');
    const file = new WeakRef(Uint8Array.from(numbers).buffer);
    const model = await require(`./dist/${format}.node.js`)[loader](file.deref());
    await new Promise((resolve) => setTimeout(resolve));
    globalThis.gc();
    return [file.deref() !== undefined, model.predict(tf.tensor([1, 2])).arraySync()];
  };
  const { result } = inFreshProcess(isKept, [format, loader, [...doubler]], { flags: ['--expose-gc'] });
  assert.deepEqual(result, [false, [2, 4]]);
}
