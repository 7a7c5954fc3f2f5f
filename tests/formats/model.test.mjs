// The model class that both formats share, on generated TFLite files.
import assert from 'node:assert/strict';
import { cwasm, tf } from '../support/backend.mjs';
import { expectRefusal, footprint } from '../support/plain.mjs';
import { expectFileIsFreed } from './loading.mjs';
import { doubler, sumAndDifference } from './tflite/models.mjs';
import { CALLS, expectRefusedFile, loadTFLiteModel, withModel } from './tflite/run.mjs';
import { constant, f32, i32, oneNode, weights, writeModel } from './tflite/write.mjs';

const FILE = writeModel(sumAndDifference());
const feed = () => ({ a: tf.tensor([[5, 7]]), b: tf.tensor([1, 2]) });
const [SUM, DIFFERENCE] = [[[6, 9]], [[4, 5]]];
const arraysOf = (tensors) => Object.entries(tensors).map(([name, tensor]) => [name, tensor.arraySync()]);

describe("a file's model", () => {
  it('describes its inputs and outputs, with -1 for an open axis', () =>
    withModel(FILE, ({ inputs, outputs }) => {
      const float = (name, ...shape) => ({ name, shape, dtype: 'float32' });
      assert.deepEqual(inputs, [float('a', -1, 2), float('b', 2)]);
      assert.deepEqual(outputs, [float('sum', -1, 2), float('difference', -1, 2)]);
    }));

  it('predicts an object by name, from a list or an object', () =>
    withModel(FILE, async (model) => {
      const { a, b } = feed();
      for (const results of [model.predict([a, b]), model.predict({ b, a }), await model.predictAsync({ a, b })]) {
        assert.deepEqual(arraysOf(results), Object.entries({ sum: SUM, difference: DIFFERENCE }));
        tf.dispose(results);
      }
    }));

  it('predicts its only output from its only input', () =>
    withModel(doubler(), (model) => assert.deepEqual(model.predict(tf.tensor([1, 2])).arraySync(), [2, 4])));

  it('executes the outputs that are asked for, in that order', () =>
    withModel(FILE, (model) => {
      const run = (names) => [model.execute(feed(), names)].flat().map((y) => y.arraySync());
      assert.deepEqual(model.execute(feed(), 'difference').arraySync(), DIFFERENCE);
      assert.deepEqual([run(['difference', 'sum']), run()], [[DIFFERENCE, SUM], [SUM, DIFFERENCE]]); // prettier-ignore
    }));

  it('becomes one program, which explainModel tells of', () =>
    withModel(FILE, (model) => {
      assert.equal(cwasm.explainModel(model).compiled, false);
      for (let call = 0; call < CALLS; call++) model.predict(feed());
      const { compiled, stretches, nodes, cuts } = cwasm.explainModel(model);
      assert.deepEqual({ compiled, stretches, nodes, cuts }, { compiled: true, stretches: 1, nodes: 2, cuts: {} });
    }));

  it('takes any length of an open axis', () =>
    withModel(FILE, (model) => {
      for (const rows of [3, 0, 3, 3, 3, 3, 1]) {
        const sum = model.execute([tf.ones([rows, 2]), tf.tensor([1, 2])], 'sum');
        assert.deepEqual(sum.arraySync(), Array(rows).fill([2, 3]));
      }
    }));

  it('gives tensors that the caller may dispose of, even an input or a weight', () => {
    const x = f32(2);
    return withModel(writeModel({ inputs: [x], outputs: [x, constant([3]), x], nodes: [] }), (model) => {
      const input = tf.tensor([1, 2]);
      for (let call = 0; call < CALLS; call++) {
        for (const [i, y] of model.execute(input).entries()) {
          assert.deepEqual(y.arraySync(), i === 1 ? [3] : [1, 2]);
          y.dispose();
        }
      }
    });
  });

  it('finishes an asynchronous call whose inputs and model are disposed of meanwhile', async () => {
    const before = footprint();
    const [model, x] = [await loadTFLiteModel(doubler()), tf.tensor([1, 2])];
    const pending = model.executeAsync(x);
    x.dispose();
    model.dispose();
    const y = await pending;
    assert.deepEqual(y.arraySync(), [2, 4]);
    y.dispose();
    assert.equal(footprint().dataIds, before.dataIds);
  });

  it('refuses calls once it is disposed of', async () => {
    const model = await loadTFLiteModel(FILE);
    model.dispose();
    model.dispose();
    assert.throws(() => model.predict(feed()), /^Error: predict: the model is disposed$/);
    await assert.rejects(model.executeAsync(feed()), /executeAsync: the model is disposed/);
  });

  it('treats names such as __proto__ as text', () => {
    const names = ['__proto__', 'constructor', '__proto__', '<b>toString'];
    return withModel(writeModel(sumAndDifference(names)), (model) => {
      const { a, b } = feed();
      const results = model.predict({ ['__proto__']: a, constructor: b });
      assert.equal(Object.getPrototypeOf(results), Object.prototype);
      assert.deepEqual(arraysOf(results), [['__proto__', SUM], ['<b>toString', DIFFERENCE]]); // prettier-ignore
      assert.throws(() => model.predict({ ['__proto__']: a }), /the input 'constructor' is missing/);
    });
  });

  it('names the operator that fails, and works on afterwards', () =>
    withModel(writeModel(oneNode('GATHER', [constant([7, 8]), i32(1)], i32(1))), (model) => {
      const [good, bad] = [1, 2].map((index) => tf.tensor([index], [1], 'int32'));
      assert.throws(() => model.predict(bad), /^Error: GATHER: .*the index value 2 is not in \[0, 1\]/);
      for (let call = 0; call < CALLS; call++) assert.deepEqual(model.predict(good).arraySync(), [8]);
      expectRefusal(() => model.predict(bad), /the index value 2 is not in \[0, 1\]/);
    }));

  it('is refused cleanly when its weights do not fit the heap', () => {
    const x = f32(1, 1, 1, 512);
    const bytes = writeModel(oneNode('CONV_2D', [x, weights(512, 1, 1, 512), weights(512)], f32(1, 1, 1, 512)));
    cwasm.setHeapLimit(cwasm.getBackendInfo().heapBytesInUse + 1.5 * 2 ** 20);
    return expectRefusedFile(bytes, /^loadTFLiteModel: .*(heap|memory)/);
  });

  it('needs this backend', async () => {
    await tf.setBackend('cpu');
    await expectRefusedFile(FILE, /the active backend 'cpu' is not this package's/).finally(() =>
      tf.setBackend('wasm'),
    );
  });

  it('keeps no reference to the file', () => expectFileIsFreed('tflite', 'loadTFLiteModel', doubler()));
});

describe("a wrong call of a file's model", () => {
  const disposed = () => {
    const tensor = tf.zeros([2]);
    tensor.dispose();
    return tensor;
  };
  const needs = 'It needs float32 of shape \\[2\\]';
  for (const [fault, call, message] of [
    ['a wrong shape', ({ a }) => [[a, tf.zeros([3])]], `the input 'b' has shape \\[3\\]. ${needs}`],
    ['a wrong rank', ({ b }) => [[b, b]], `the input 'a' has shape \\[2\\]. It needs float32 of shape \\[-1,2\\]`],
    ['a wrong dtype', ({ a }) => [[a, tf.zeros([2], 'int32')]], `the input 'b' has dtype int32. ${needs}`],
    ['a missing input', ({ a }) => [a], `the input 'b' is missing. ${needs}`],
    ['no inputs', () => [], "the input 'a' is missing"],
    ['a plain array', ({ a }) => [{ a, b: [1, 2] }], "the input 'b' is not a tensor"],
    ['a typed array', () => [new Float32Array(2)], "the input 'a' is not a tensor"],
    ['a disposed tensor', ({ a }) => [[a, disposed()]], "the input 'b' is disposed"],
    ['too many inputs', ({ a, b }) => [[a, b, b]], "got 3 inputs, but the model has only 'a', 'b'"],
    ['an unknown input', ({ a, b }) => [{ a, b, c: b }], "the model has no input 'c', but only 'a', 'b'"],
    ['an unknown output', (inputs) => [inputs, 'c'], "the model has no output 'c', but only 'sum', 'difference'"],
  ]) {
    it(`is told of ${fault}`, () =>
      withModel(FILE, async (model) => {
        expectRefusal(() => model.execute(...call(feed())), new RegExp(`^execute: ${message}`));
        await assert.rejects(model.executeAsync(...call(feed())), { message: new RegExp(`^executeAsync: ${message}`) });
      }));
  }
});
