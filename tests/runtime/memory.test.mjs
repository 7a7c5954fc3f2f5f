import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { generators } from '../property/generators.mjs';
import { inFreshProcess } from '../support/application.mjs';

describe('the heap', () => {
  it('ends a soak of 100,000 mixed ops on changing shapes as it began, and stops growing', () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs-core');
      require('./dist/tf-backend-wasm.node.js');
      await tf.setBackend('wasm');
      let state = 1;
      const upTo = (n) => 1 + ((state = (state * 48271) % 2147483647) % n);
      const [filter, depthwise, head] = [tf.ones([3, 3, 16, 16]), tf.ones([3, 3, 16, 1]), tf.ones([16, 10])];
      const steps = [
        (x) => tf.conv2d(x, filter, upTo(2), 'same'),
        (x) => tf.depthwiseConv2d(x, depthwise, 1, 'same'),
        (x) => tf.maxPool(x, upTo(3), 1, 'same'),
        (x) => tf.image.resizeBilinear(x, [upTo(20), upTo(20)]),
        (x) => tf.concat([x, x], upTo(3)),
        (x) => tf.softmax(tf.matMul(tf.reshape(x, [-1, 16]), head)),
        (x) => tf.topk(x, upTo(16)).indices,
        (x) => tf.transpose(tf.tanh(x), [0, 3, 1, 2]),
        (x) => tf.sum(x, upTo(3)),
        (x) => tf.abs(tf.spectral.rfft(x)),
        (x) => tf.tile(tf.tensor(['a', 'b']), [x.shape[1]]),
      ];
      const held = [];
      const soak = (count) => {
        for (let i = 0; i < count; i++) {
          const slot = upTo(32);
          held[slot]?.dispose();
          held[slot] = tf.tidy(() => steps[upTo(steps.length) - 1](tf.fill([1, upTo(20), upTo(20), 16], 0.5)));
        }
        tf.dispose(held.splice(0));
        const { heapBytes, heapBytesInUse, heapBytesInCaches, numTensors } = tf.memory();
        return { heapBytes, heapBytesInUse, heapBytesInCaches, numTensors };
      };
      return [soak(0), soak(20_000), soak(80_000)];
    });
    const [start, warm, end] = result;
    assert.equal(end.heapBytesInUse, start.heapBytesInUse);
    assert.deepEqual(end, warm);
  });

  it('never grows past its cap, and works on after an op has met it', () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs-core');
      require('./dist/tf-backend-wasm.node.js').setHeapLimit(32 * 2 ** 20);
      await tf.setBackend('wasm');
      const held = [];
      try {
        for (;;) held.push(tf.fill([2 ** 18], held.length));
      } catch ({ message }) {
        held.pop().dispose();
        return { message, heap: tf.memory().heapBytes, means: held.map((t) => tf.mean(t).arraySync()) };
      }
    });
    assert.match(result.message, /^Fill: out of memory/);
    assert.ok(result.heap <= 32 * 2 ** 20 && result.means.length >= 26);
    assert.deepEqual(result.means, [...result.means.keys()]);
  });

  it('makes a tensor from a view of itself while it grows', () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs-core');
      require('./dist/tf-backend-wasm.node.js').setThreadsCount(1);
      await tf.setBackend('wasm');
      const view = tf.backend().typedArrayFromHeap(tf.fill([2 ** 24], 2));
      return tf.mean(tf.tensor(view)).arraySync();
    });
    assert.equal(result, 2);
  });

  it('runs every kernel above 2 GiB', () => {
    const mocha = ['node_modules/mocha/bin/mocha.js', 'tests/property/kernels.test.mjs', '-g', 'agrees with'];
    const env = { ...process.env, CWASM_BALLAST: '1', CWASM_EFFORT: '0.1' };
    const { status, stdout } = spawnSync(process.execPath, mocha, { env, encoding: 'utf8' });
    assert.equal(status, 0, stdout);
    assert.match(stdout, new RegExp(`\\b${Object.keys(generators).length} passed, 0 failed`));
  });
});
