// compileModels changes the classes of a whole process, so each test has its own.
import assert from 'node:assert/strict';
import { inFreshProcess } from '../support/application.mjs';
import { cwasm } from '../support/backend.mjs';

describe('compileModels', () => {
  it('compiles a layers model that exists, follows its weights, and frees its programs with it', () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs');
      const { compileModels, explainModel } = require('./dist/tf-backend-wasm.node.js');
      await tf.setBackend('wasm');
      const [x, y] = [tf.randomNormal([40, 6]), tf.randomNormal([40, 2])];
      const before = tf.memory().heapBytesInUse;
      const model = tf.sequential({
        layers: [tf.layers.dense({ units: 2, inputShape: [6] }), tf.layers.batchNormalization()],
      });
      const agrees = () =>
        tf.tidy(() =>
          [1, 2, 3, 4].every(
            () => `${model.predict(x, { batchSize: 40 }).dataSync()}` === `${model.apply(x).dataSync()}`,
          ),
        );
      compileModels(tf);
      compileModels(tf);
      const facts = [agrees(), explainModel(model).compiled];
      model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
      await model.fit(x, y, { verbose: 0 });
      facts.push(agrees(), explainModel(model).compiled);
      model.dispose();
      return [...facts, tf.memory().heapBytesInUse - before];
    });
    assert.deepEqual(result, [true, true, true, true, 0]);
  });

  it('compiles execute and executeAsync of a graph, and leaves executeAsync to a graph with asynchronous nodes', () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs-core');
      const converter = require('@tensorflow/tfjs-converter');
      const { compileModels, explainModel, registerGraphOps } = require('./dist/tf-backend-wasm.node.js');
      await tf.setBackend('wasm');
      registerGraphOps(converter);
      converter.registerOp('Softsign', async ({ inputs }) => tf.square(inputs[0]));
      compileModels(converter);
      const before = tf.memory().heapBytesInUse;
      const facts = [];
      for (const [op, method] of [
        ['Neg', 'predict'],
        ['Neg', 'executeAsync'],
        ['Where', 'executeAsync'],
        ['Rint', 'executeAsync'],
        ['Softsign', 'executeAsync'],
      ]) {
        const node = [
          { name: 'x', op: 'Placeholder', attr: { dtype: { type: 'DT_FLOAT' } } },
          { name: 'y', op, input: ['x'] },
        ];
        const artifacts = {
          modelTopology: { node, versions: { producer: 1 } },
          weightSpecs: [],
          weightData: new ArrayBuffer(0),
        };
        const model = converter.loadGraphModelSync({ load: () => artifacts });
        let values;
        for (let i = 1; i <= 5; i++) {
          const x = tf.tensor([0, i]);
          const y = await model[method](x);
          values = y.arraySync().flat();
          tf.dispose([x, y]);
        }
        facts.push([values, explainModel(model).compiled]);
        model.dispose();
      }
      return [...facts, tf.memory().heapBytesInUse - before];
    });
    assert.deepEqual(result, [[[0, -5], true], [[0, -5], true], [[1], false], [[0, 5], true], [[0, 25], false], 0]);
  });

  it('names what it expects', () => {
    assert.throws(() => cwasm.compileModels({}), /^Error: compileModels: expected the modules/);
  });
});
