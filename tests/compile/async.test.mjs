import assert from 'node:assert/strict';
import { inFreshProcess } from '../support/application.mjs';
import { onCpu, tf } from '../support/backend.mjs';
import { footprint } from '../support/plain.mjs';
import { agree, compile, disposeCompiled, expectReplayed, expectSame, random, startedInTidy } from './support.mjs';

/** Calls `meanwhile` in every turn of the event loop until the promise settles. */
async function during(promise, meanwhile) {
  let pending = true;
  const turn = () => pending && (meanwhile(), setImmediate(turn));
  setImmediate(turn);
  return promise.finally(() => (pending = false));
}

describe('an asynchronous replay', () => {
  afterEach(disposeCompiled);
  const SHAPE = [900, 900];

  it('lets the event loop and other ops run inside one long product', async () => {
    const x = random(SHAPE);
    const f = agree(
      (t) => tf.tanh(tf.matMul(t, t)),
      () => [x],
      3,
    );
    let turns = 0;
    const result = await during(f.async(x), () => (turns += tf.tidy(() => tf.add(0, 1).arraySync())));
    assert.ok(turns > 1);
    expectSame(result, tf.tanh(tf.matMul(x, x)));
    expectReplayed(f);
  });

  it('ends well when its argument, its weights and its function are disposed of or moved meanwhile', async () => {
    const before = footprint();
    const [x, w, v] = [0, 1, 2].map((seed) => random(SHAPE, seed));
    const plain = (t) => [tf.matMul(tf.matMul(t, w), v), tf.reshape(t, [-1])];
    const f = agree(plain, () => [x], 3);
    const wanted = tf.tidy(() => plain(tf.add(x, 0)));
    const results = await during(f.async(x), () => {
      if (!v.isDisposed) onCpu(() => tf.slice(v, 0, 1).dispose());
      tf.dispose([x, w, v]);
      f.dispose();
    });
    expectSame(results, wanted);
    tf.dispose([results, wanted]);
    assert.deepEqual(footprint(), before);
  });

  it('loses no assignment: neither of the steps that overlap it, nor of code that runs meanwhile', async () => {
    const [total, x] = [tf.variable(tf.scalar(0)), tf.ones(SHAPE)];
    const step = compile((t) => total.assign(tf.add(total, tf.max(tf.matMul(t, t)))));
    const read = compile(() => tf.add(total, 0));
    for (let i = 0; i < 3; i++) tf.dispose([step(x), read()]);
    const [first, , , last] = await Promise.all([read.async(), step.async(x), step.async(x), read.async()]);
    assert.deepEqual([first.arraySync(), last.arraySync()], [3 * 900, 5 * 900]);

    let added = 0;
    await during(step.async(x), () => tf.tidy(() => (added++, total.assign(tf.add(total, 1)))));
    assert.equal(total.arraySync(), 6 * 900 + added);
    total.dispose();
  });

  it('gives a live result when it starts inside a tidy and never has to wait', async () => {
    const f = compile((x) => tf.add(x, 1));
    for (let i = 0; i < 6; i++) expectSame(await startedInTidy(() => f.async(tf.tensor([i]))), tf.tensor([i + 1]));
    expectReplayed(f);
  });

  it('takes its arguments as they are at the call, and gives live results, from the first call on', async () => {
    const captured = random([2]);
    const f = compile((x, { gain }) => [tf.mul(x, gain), x, captured]);
    for (let i = 0; i < 6; i++) {
      const [x, settings] = [tf.tensor([i]), { gain: 2 }];
      const call = f.async(x, settings);
      x.dispose();
      settings.gain = 3;
      const results = await call;
      expectSame(results, [tf.tensor([2 * i]), tf.tensor([i]), captured]);
      tf.dispose(results);
    }
    expectReplayed(f);
  });

  it('ends under fake timers, and after a call that was abandoned', () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs-core');
      // An abandoned call is one whose next turn never comes.
      const { setImmediate } = globalThis;
      let isAbandoning = false;
      globalThis.setImmediate = (resume) => isAbandoning || setImmediate(resume);
      const { compile } = require('./dist/tf-backend-wasm.node.js');
      await tf.setBackend('wasm');
      const [x, f] = [tf.ones([900, 900]), compile((t) => tf.max(tf.matMul(t, t)))];
      for (let i = 0; i < 3; i++) f(x);
      isAbandoning = true;
      f.async(x);
      await new Promise((resolve) => setTimeout(resolve, 20));
      isAbandoning = false;
      globalThis.setImmediate = globalThis.setTimeout = () => {};
      return (await Promise.all([f.async(x), f.async(x)])).map((y) => y.arraySync());
    });
    assert.deepEqual(result, [900, 900]);
  });

  it("rejects with a kernel's message, and lets the next one run", async () => {
    const ids = (id) => tf.tensor([id], [1], 'int32');
    const f = agree(
      (t) => tf.gather([5, 6], t),
      () => [ids(0)],
      3,
    );
    const [bad, good] = [f.async(ids(2)), f.async(ids(1))];
    await assert.rejects(bad, /^Error: GatherV2: /);
    assert.deepEqual((await good).arraySync(), [6]);
  });
});
