import assert from 'node:assert/strict';
import { inFreshProcess } from '../support/application.mjs';
import { cwasm, tf } from '../support/backend.mjs';
import { footprint } from '../support/plain.mjs';
import { compile, disposeCompiled, expectSame, random } from './support.mjs';

const MIB = 2 ** 20;
const callWithLength = (f, length) => tf.tidy(() => void f(tf.ones([length])));

describe('the programs of a function', () => {
  afterEach(disposeCompiled);

  it('share their constants', () => {
    const table = random([MIB]);
    const f = compile((x) => tf.gather(tf.exp(table), tf.cast(x, 'int32')));
    const before = footprint().bytes;
    for (let length = 1; length <= 12; length++) {
      for (let i = 0; i < 4; i++) callWithLength(f, length);
      assert.equal(f.explain().reason, null);
    }
    assert.ok(footprint().bytes - before < 5 * MIB);
  });

  it('give way to a tensor that would not fit beside them', () => {
    tf.zeros([8 * MIB]).dispose(); // under a cap the heap cannot grow
    const [table, ids] = [random([MIB]), tf.tensor([1], [1], 'int32')];
    const plain = (x) => tf.gather(tf.exp(table), x);
    const f = compile(plain);
    for (let i = 0; i < 4; i++) f(ids);
    assert.equal(f.explain().constantBytes, 4 * MIB);
    cwasm.setHeapLimit(footprint().bytes + MIB);
    tf.fill([MIB], 1).dispose();
    expectSame(f(ids), plain(ids));
  });

  it('can be hundreds', () => {
    const f = compile((x) => tf.neg(x));
    for (let round = 0; round < 40; round++) for (let length = 1; length <= 300; length++) callWithLength(f, length);
    const { runs } = f;
    for (let length = 1; length <= 300; length++) callWithLength(f, length);
    assert.equal(f.runs, runs);
  });

  it('are made less readily while none is replayed', () => {
    const f = compile((x) => tf.neg(x));
    for (let length = 1; length <= 100; length++) for (let i = 0; i < 3; i++) callWithLength(f, length);
    assert.match(f.explain().reason, /led to no replay/);
    for (let i = 0; i < 20; i++) callWithLength(f, 100);
    assert.equal(f.explain().reason, null);
  });

  it('go when the function is garbage-collected, and keep no removed backend alive', () => {
    const { result } = inFreshProcess(
      async (require) => {
        const tf = require('@tensorflow/tfjs');
        const { compile, getBackendInfo } = require('./dist/tf-backend-wasm.node.js');
        const collectUntil = async (holds) => {
          for (let i = 0; i < 100 && !holds(); i++) {
            await new Promise((resolve) => setTimeout(resolve, 5));
            globalThis.gc();
          }
          return holds();
        };
        const warm = (f) => {
          for (let i = 0; i < 4; i++) tf.tidy(() => void f(tf.ones([9])));
          return f;
        };
        await tf.setBackend('wasm');
        const before = getBackendInfo().heapBytesInUse;
        const facts = [warm(compile((x) => tf.add(x, tf.range(0, 9)))).explain().compiled];
        facts.push(await collectUntil(() => getBackendInfo().heapBytesInUse === before));

        tf.engine().startScope();
        const [w, optimizer] = [tf.variable(tf.tensor([1])), tf.train.adam()];
        const step = warm(compile((x) => optimizer.minimize(() => tf.sum(tf.dropout(tf.mul(w, x), 0.1)))));
        // tfjs itself leads from a live tensor to its backend.
        tf.engine().endScope();
        tf.disposeVariables();
        const backend = new WeakRef(tf.backend());
        await tf.setBackend('cpu');
        tf.removeBackend('wasm');
        facts.push(await collectUntil(() => !backend.deref()), step.explain().compiled);
        return facts;
      },
      null,
      { flags: ['--expose-gc'] },
    );
    assert.deepEqual(result, [true, true, true, true]);
  });
});
