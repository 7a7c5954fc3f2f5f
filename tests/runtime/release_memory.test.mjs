import assert from 'node:assert/strict';
import { agree, disposeCompiled, expectSame, random } from '../compile/support.mjs';
import { inFreshProcess } from '../support/application.mjs';
import { cwasm, resetOptions, tf, THREADS } from '../support/backend.mjs';

const MiB = 2 ** 20;

describe('releaseMemory', () => {
  afterEach(disposeCompiled);

  it('keeps every kind of tensor, variable and compiled function, and the threads', async () => {
    const tensors = [random([300, 7]), tf.tensor([true, false]), tf.complex([1], [2]), tf.tensor(['a']), tf.zeros([0])];
    const [w, exposed] = [tf.variable(random([40, 40])), tf.zeros([40, 40])];
    tf.backend().typedArrayFromHeap(exposed).fill(3);
    const plain = (x) => tf.matMul(tf.add(tf.matMul(x, w), tf.range(0, 40)), exposed);
    const x = random([9, 40]);
    const f = agree(plain, () => [x]);
    const [values, wanted] = [tensors.map((tensor) => tensor.dataSync()), plain(x)];
    tf.zeros([40 * MiB]).dispose();

    const { before, after } = await cwasm.releaseMemory();
    assert.ok(before - after > 100 * MiB && after === tf.memory().heapBytes, `${before} and ${after}`);
    assert.deepEqual(
      tensors.map((tensor) => tensor.dataSync()),
      values,
    );
    for (let i = 0; i < 3; i++) expectSame(f(x), wanted);
    assert.deepEqual([f.explain().compiled, cwasm.getThreadsCount()], [true, THREADS]);
    // Its packed form must still not be cached.
    tf.backend().typedArrayFromHeap(exposed).fill(0);
    assert.equal(tf.max(tf.abs(f(x))).arraySync(), 0);
    w.dispose();
  });

  it('lets calls before it and after it finish, and other code go on', async () => {
    const [total, x] = [tf.variable(tf.scalar(0)), tf.ones([500, 500])];
    const step = cwasm.compile((t) => total.assign(tf.add(total, tf.max(tf.matMul(t, t)))));
    for (let i = 0; i < 3; i++) step(x);
    let isReleased = false;
    const calls = [step.async(x), cwasm.releaseMemory().then(() => (isReleased = true))];
    while (!isReleased) {
      calls.push(step.async(tf.add(x, 0)));
      await new Promise(setImmediate);
    }
    await Promise.all(calls);
    assert.equal(total.arraySync(), 500 * (2 + calls.length));
    [step, total].forEach((holder) => holder.dispose());
  });

  it('rejects, and changes nothing, if the new heap cannot be had or a loose block would be lost', async () => {
    const x = random([MiB]);
    const [values, { wasm }] = [x.dataSync(), tf.backend()];
    const heap = wasm.HEAPU8.buffer;
    cwasm.setHeapLimit(3 * MiB);
    await assert.rejects(cwasm.releaseMemory(), /^Error: releaseMemory: the new heap: out of memory/);
    resetOptions();
    const block = wasm._malloc(8);
    await assert.rejects(cwasm.releaseMemory(), /^Error: releaseMemory: a block from wasm._malloc/);
    wasm._free(block);
    assert.equal(wasm.HEAPU8.buffer, heap);
    assert.deepEqual(x.dataSync(), values);
  });

  for (const threads of [1, 2]) {
    it(`leaves the old heap to the garbage collector, on ${threads} thread(s)`, () => {
      const story = async (require, threads) => {
        const tf = require('@tensorflow/tfjs-core');
        const cwasm = require('./dist/tf-backend-wasm.node.js');
        const refusal = await cwasm.releaseMemory().catch((error) => error.message);
        cwasm.setThreadsCount(threads);
        await tf.setBackend('wasm');
        const f = cwasm.compile((x) => tf.sum(tf.exp(tf.mul(x, tf.ones([2 ** 26])))));
        for (let i = 0; i < 4; i++) f(tf.scalar(1));
        const rss = process.memoryUsage.rss();
        await cwasm.releaseMemory();
        for (let i = 0; i < 200 && rss - process.memoryUsage.rss() < 2 ** 28; i++) {
          globalThis.gc();
          await new Promise((resolve) => setTimeout(resolve, 50));
        }
        return [refusal, rss - process.memoryUsage.rss() >= 2 ** 28, f.explain().compiled];
      };
      const { result } = inFreshProcess(story, threads, { flags: ['--expose-gc'] });
      assert.deepEqual(result, ['releaseMemory: the backend is not running', true, true]);
    });
  }
});
