// Changes seeded bytes of model files, in either format.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { EFFORT, SEED } from '../property/generators.mjs';
import { cwasm, tf } from '../support/backend.mjs';
import { footprint } from '../support/plain.mjs';

const isRefusal = (error) => error.constructor === Error && !(error.cause && error.cause.constructor !== Error);

/** A run may fail too. A spoiled loop may never end, so a file with one is only loaded. */
async function expectSurvival(load, bytes, mayRun) {
  const before = footprint().dataIds;
  const model = await load(bytes).catch((error) => assert.ok(isRefusal(error), error.cause ?? error));
  if (model && mayRun) {
    const run = () =>
      void model.execute(model.inputs.map(({ shape = [], dtype }) => tf.fill(shape.map(Math.abs), 1, dtype)));
    try {
      tf.tidy(run);
    } catch (error) {
      assert.equal(error.constructor, Error, error);
    }
  }
  model?.dispose();
  assert.equal(footprint().dataIds, before);
}

/** `mayRun` gets a file as it was. */
export async function expectSurvivalOfChanges(load, files, mayRun) {
  cwasm.setHeapLimit(cwasm.getBackendInfo().heapBytesInUse + 2 ** 26);
  const change = fc.tuple(fc.noBias(fc.nat()), fc.oneof(fc.constantFrom(0, 1, 127, 128, 255), fc.nat(255)));
  const changes = fc.array(change, { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(fc.noBias(fc.nat(files.length - 1)), changes, (index, changes) => {
    const bytes = files[index].slice();
    for (const [place, value] of changes) bytes[place % bytes.length] = value;
    return expectSurvival(load, bytes, mayRun(files[index]));
  });
  await fc.assert(property, { seed: SEED, numRuns: Math.ceil(4000 * EFFORT) });
}
