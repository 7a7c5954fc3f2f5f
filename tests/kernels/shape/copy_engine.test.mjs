// The property tests stay near one tile. These shapes cross tiles in each of the copy engine's loops.
import { tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { expectTensor, runKernel, sizeOf } from '../../support/plain.mjs';
import expansions from './expansions.generators.mjs';
import parts from './parts.generators.mjs';
import slices from './slices.generators.mjs';
import views from './views.generators.mjs';

const generators = { ...expansions, ...parts, ...slices, ...views };
const WIDTHS = { bool: 1, float32: 4, complex64: 8 };

/** `shapeOf(n)` has a long axis of n elements, which is scaled so that every dtype fills the same tiles. */
function agrees(name, shapeOf, attrsOf, check = () => {}) {
  for (const [dtype, width] of Object.entries(WIDTHS)) {
    const x = seededTensor(1, shapeOf(Math.ceil(40000 / width / sizeOf(shapeOf(1))) + 1), dtype);
    const attrs = attrsOf(x.shape);
    const outputs = runKernel(name, { inputs: { x }, attrs });
    [generators[name].reference({ x }, attrs)].flat().forEach((expected, i) => expectTensor(outputs[i], expected));
    check(outputs, x);
  }
}

describe('the copy engine', () => {
  const transposes = (shapeOf, perm) => agrees('Transpose', shapeOf, () => ({ perm }));

  it('transposes a short axis inwards and outwards', () => {
    for (const short of [2, 3, 4, 5, 9]) {
      transposes((n) => [n, short], [1, 0]);
      transposes((n) => [short, n], [1, 0]);
    }
  });

  it('transposes rows whose length is prime, or a power of two', () => {
    for (const length of [131, 1024]) transposes((n) => [n + 16, length], [1, 0]);
    transposes((n) => [n, 256, 3], [1, 0, 2]);
  });

  it('transposes a long batch of small matrices', () => transposes((n) => [2, n, 3, 5], [0, 1, 3, 2]));

  it('copies runs of every class of length', () => {
    for (const run of [1, 2, 3, 5, 9, 17, 33, 257, 1031, 4099]) {
      agrees(
        'Slice',
        (n) => [n, run + 2],
        () => ({ begin: [0, 1], size: [-1, run] }),
      );
    }
  });

  it('steps through one long axis', () => {
    for (const step of [-1, 2, 3]) {
      const masks = { beginMask: 1, endMask: 1, ellipsisMask: 0, newAxisMask: 0, shrinkAxisMask: 0 };
      agrees(
        'StridedSlice',
        (n) => [n * Math.abs(step)],
        () => ({ begin: [0], end: [0], strides: [step], ...masks }),
      );
    }
  });

  it('repeats single elements', () => {
    for (const count of [2, 3, 4, 21])
      agrees(
        'Tile',
        (n) => [Math.ceil(n / count), 1],
        () => ({ reps: [1, count] }),
      );
  });

  it('splits and joins narrow, wide and many parts', () => {
    const ones = (count) => new Array(count).fill(1);
    for (const sizes of [ones(2), ones(3), ones(4), [2, ...ones(9), 0, 3], ones(263), [5003, 1, 17011]]) {
      agrees(
        'SplitV',
        (n) => [n, sizes.reduce((a, b) => a + b)],
        () => ({ numOrSizeSplits: sizes, axis: 1 }),
        (outputs, x) => expectTensor(runKernel('Concat', { inputs: outputs, attrs: { axis: 1 } })[0], x),
      );
    }
  });

  it('splits into 20,000 tensors, and joins them', () => {
    tf.tidy(() => {
      const x = tf.reshape(tf.range(0, 60000, 1, 'int32'), [3, 20000]);
      const columns = tf.unstack(x, 1);
      expectTensor(columns[19999], { dtype: 'int32', shape: [3], values: [19999, 39999, 59999] });
      expectTensor(tf.stack(columns, 1), { dtype: 'int32', shape: x.shape, values: x.dataSync() });
    });
  });

  it('tiles and reverses all 16 axes', () => {
    const x = seededTensor(2, [2, 1, 1, 2, 1, 1, 1, 3, 1, 1, 1, 1, 2, 1, 1, 2], 'int32');
    const reps = [1, 2, 1, 2, 1, 2, 1, 1, 2, 1, 2, 1, 2, 1, 2, 2];
    for (const [name, attrs] of Object.entries({ Tile: { reps }, Reverse: { dims: [...reps.keys()] } })) {
      expectTensor(runKernel(name, { inputs: { x }, attrs })[0], generators[name].reference({ x }, attrs));
    }
  });
});
