// Changes that an application makes after its function has a program.
import assert from 'node:assert/strict';
import { inFreshProcess } from '../support/application.mjs';
import { cwasm, require, tf } from '../support/backend.mjs';
import { footprint } from '../support/plain.mjs';
import { agree, compile, compileAlone, disposeCompiled, expectSame, random } from './support.mjs';

const { layers, input, model: modelOf } = require('@tensorflow/tfjs-layers');
const repeat = (count, f) => Array.from({ length: count }, (_, i) => f(i));

describe('a program', () => {
  afterEach(() => {
    disposeCompiled();
    tf.env().set('WASM_VERIFY_COMPILED', false);
  });

  const CHANGES = {
    'a restored checkpoint': async (optimizer, checkpoint) => optimizer.setWeights(checkpoint),
    'a changed setting': (optimizer) => (optimizer.beta1 = 0.5),
  };
  for (const [name, change] of Object.entries(CHANGES)) {
    it(`follows ${name} of its optimizer`, async () => {
      const train = async (wrap) => {
        const [w, optimizer, x] = [tf.variable(random([5])), tf.train.adam(0.1), random([5], 1)];
        const step = wrap(() => optimizer.minimize(() => tf.sum(tf.square(tf.sub(w, x))), true, [w]));
        step();
        const checkpoint = (await optimizer.getWeights()).map((entry) => ({ ...entry, tensor: entry.tensor.clone() }));
        repeat(5, () => step());
        await change(optimizer, checkpoint);
        const losses = repeat(6, () => step());
        w.dispose();
        return losses;
      };
      expectSame(await train(compile), await train((f) => f));
    });
  }

  it('follows the optimizer of a second copy of tfjs-core, once compileTraining knows that', () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs-core');
      const { compile, compileTraining } = require('./dist/tf-backend-wasm.node.js');
      delete require.cache[require.resolve('@tensorflow/tfjs-core')];
      const copy = require('@tensorflow/tfjs-core');
      await tf.setBackend('wasm');
      const train = () => {
        const [w, optimizer] = [tf.variable(tf.scalar(0)), copy.train.sgd(1)];
        const step = compile(() => optimizer.applyGradients({ [w.name]: tf.scalar(-1) }));
        for (let i = 0; i < 10; i++) {
          if (i === 6) optimizer.setLearningRate(10);
          step();
        }
        return [w.arraySync(), optimizer.iterations, step.explain().compiled];
      };
      const unknown = train();
      compileTraining(copy);
      return [unknown, train()];
    });
    assert.deepEqual(result, [
      [46, 10, false],
      [46, 10, true],
    ]);
  });

  it('knows a variable that it reads from a constant with the same data', () => {
    const constant = tf.scalar(1);
    const variable = tf.variable(constant);
    agree(
      (x) => tf.mul(tf.add(x, constant.arraySync()), variable.arraySync()),
      (i) => (i === 5 && variable.assign(tf.scalar(3)), [random([2])]),
    );
    variable.dispose();
  });

  class Gain extends layers.Layer {
    static className = 'Gain';
    isTraining = 1;
    history = { gain: 1 };
    gains = new Map([['all', 1]]);
    table = new Float32Array(1000).fill(1);
    call = ([x]) => tf.mul(x, this.isTraining * this.history.gain * this.gains.get('all') * this.table[999]);
  }
  const FIELDS = {
    'a number': (layer) => (layer.isTraining = 2),
    'a nested number': (layer) => (layer.history.gain = 2),
    'an entry of a Map': (layer) => layer.gains.set('all', 2),
    'an element of a table': (layer) => (layer.table[999] = 2),
  };
  for (const [name, change] of Object.entries(FIELDS)) {
    it(`follows ${name} in a custom layer`, () => {
      const [layer, inputs, x] = [new Gain({}), input({ shape: [1] }), tf.ones([1, 1])];
      const model = compileAlone(modelOf({ inputs, outputs: layer.apply(inputs) }), cwasm.compileModels);
      repeat(4, () => model.predict(x));
      assert.equal(cwasm.explainModel(model).reason, null);
      change(layer);
      assert.deepEqual(model.predict(x).arraySync(), [[2]]);
    });
  }

  it('is checked against its function on every call under WASM_VERIFY_COMPILED', () => {
    let limit = 1;
    const [x, f] = [random([3]), compile((t) => tf.clipByValue(t, 0, limit))];
    tf.env().set('WASM_VERIFY_COMPILED', true);
    repeat(6, () => expectSame(f(x), tf.clipByValue(x, 0, 1)));
    assert.equal(f.runs, 6);
    limit = 2;
    const before = footprint();
    assert.throws(() => f(x), /^Error: compile: the function no longer does .*a call of ClipByValue differs/);
    assert.deepEqual(footprint(), before);
  });
});
