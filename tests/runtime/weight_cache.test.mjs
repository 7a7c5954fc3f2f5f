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

  it('gives way to a tensor when memory runs short', () => {
    for (let i = 0; i < 2; i++) multiply();
    cwasm.setHeapLimit(footprint().bytes + 4 * w.size);
    tf.zeros(w.shape);
    assert.equal(cached(), 0);
  });
});
