import assert from 'node:assert/strict';
import { cwasm, tf } from '../support/backend.mjs';
import { expectTensor, footprint } from '../support/plain.mjs';

const cached = () => tf.memory().heapBytesInCaches;
const filled = (shape, value) => ({ dtype: 'float32', shape, values: new Array(shape[0] * shape[1]).fill(value) });

describe('the weight cache', () => {
  let x, w, empty;
  const multiply = () => tf.tidy(() => expectTensor(tf.matMul(x, w), filled([8, 64], 64)));

  beforeEach(() => {
    [x, w, empty] = [tf.ones([8, 64]), tf.ones([64, 64]), cached()];
  });

  it('keeps a tensor from its second use until it is freed', () => {
    multiply();
    assert.equal(cached(), empty);
    multiply();
    const full = cached();
    assert.ok(full >= empty + 4 * w.size);
    multiply();
    assert.equal(cached(), full);
    w.dispose();
    assert.equal(cached(), empty);
  });

  it('sees what the application writes through a view, even much later', () => {
    for (let i = 0; i < 3; i++) multiply();
    const view = tf.backend().typedArrayFromHeap(w);
    for (let i = 0; i < 3; i++) multiply();
    view.fill(2);
    expectTensor(tf.matMul(x, w), filled([8, 64], 128));
  });

  it('keeps the shapes of one buffer apart, and only a few of them', () => {
    for (const depth of [8, 16, 32, 64, 128, 256, 512]) {
      for (let i = 0; i < 3; i++) {
        expectTensor(tf.matMul(tf.ones([8, depth]), tf.reshape(w, [depth, -1])), filled([8, 4096 / depth], depth));
      }
    }
    assert.ok(cached() - empty < 5 * 4 * w.size);
  });

  describe('past its budget', () => {
    // Each is of another size, so the cache's size tells which of them it holds.
    const modelOf = (layers) => Array.from({ length: layers }, (_, i) => tf.ones([64, 4096 + 8 * 2 ** i]));
    const sizesDuring = (model, uses) =>
      model.map((weights) => {
        for (let use = 0; use < uses; use++) tf.matMul(x, weights).dispose();
        return cached();
      });

    beforeEach(() => tf.zeros([8 * 2 ** 20]).dispose()); // under a cap the heap cannot grow

    for (const uses of [1, 3]) {
      it(`settles on the part of a model that fits, when each layer is used ${uses} time(s) in a row`, () => {
        const model = modelOf(7);
        cwasm.setHeapLimit(20 * 2 ** 20);
        for (let run = 0; run < 4; run++) sizesDuring(model, uses);
        const sizes = new Set(sizesDuring(model, uses));
        assert.equal(sizes.size, 1);
        assert.ok(cached() > 4 * 2 ** 20);
      });
    }

    it('turns to another model when the first is no longer used', () => {
      const [first, second] = [modelOf(4), modelOf(4)];
      cwasm.setHeapLimit(20 * 2 ** 20);
      for (const model of [first, second]) for (let run = 0; run < 5; run++) sizesDuring(model, 1);
      tf.dispose(first);
      assert.ok(cached() > 4 * 2 ** 20);
    });
  });

  it('gives way to a tensor when memory runs short', () => {
    for (let i = 0; i < 2; i++) multiply();
    cwasm.setHeapLimit(footprint().bytes + 4 * w.size);
    tf.zeros(w.shape);
    assert.equal(cached(), 0);
  });
});
