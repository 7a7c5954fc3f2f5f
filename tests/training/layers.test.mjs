// compileTraining changes nothing but the speed.
import assert from 'node:assert/strict';
import { compileAlone, random, seeded } from '../compile/support.mjs';
import { cwasm, require, tf } from '../support/backend.mjs';

const { constraints, input, layers, model: modelOf, regularizers } = require('@tensorflow/tfjs-layers');

const SHAPES = { vector: [4], sequence: [4, 3], picture: [4, 4, 2], volume: [3, 3, 3, 2] };
const filtering = { filters: 2, kernelSize: 2 };
const pooling = { poolSize: 2 };
// The default initializer needs tfjs's chained ops.
const recurrent = { units: 2, dropout: 0.2, recurrentDropout: 0.2, recurrentInitializer: 'glorotNormal' };
const each = (names, config) => names.split(' ').map((name) => [name, config]);

/**
 * By the kind of input: a layer's name, and its configuration or a function that gives it. tfjs cannot run `resizing` and
 * `randomWidth` inside a model, on any backend.
 */
const LAYERS = {
  vector: [
    ...each('add average concatenate elu leakyReLU maximum minimum multiply prelu reLU softmax thresholdedReLU', {}),
    ...each('batchNormalization layerNormalization masking', {}),
    ...each('alphaDropout dropout gaussianDropout', { rate: 0.3 }),
    ['activation', { activation: 'tanh' }],
    ['dense', () => ({ units: 3, kernelRegularizer: regularizers.l1l2(), kernelConstraint: constraints.unitNorm({}) })],
    ['dot', { axes: 1 }],
    ['gaussianNoise', { stddev: 0.1 }],
    ['repeatVector', { n: 2 }],
    ['rescaling', { scale: 2, offset: 1 }],
    ['reshape', { targetShape: [2, 2] }],
  ],
  sequence: [
    ...each('flatten globalAveragePooling1d globalMaxPooling1d', {}),
    ...each('averagePooling1d maxPooling1d', pooling),
    ...each('gru lstm simpleRNN', recurrent),
    ['bidirectional', () => ({ layer: layers.lstm({ ...recurrent }) })],
    ['conv1d', filtering],
    ['permute', { dims: [2, 1] }],
    ['rnn', () => ({ cell: [layers.gruCell(recurrent), layers.lstmCell(recurrent)] })],
    ['spatialDropout1d', { rate: 0.3 }],
    ['timeDistributed', () => ({ layer: layers.dense({ units: 2 }) })],
  ],
  picture: [
    ...each('globalAveragePooling2d globalMaxPooling2d upSampling2d zeroPadding2d', {}),
    ...each('averagePooling2d maxPooling2d', pooling),
    ...each('conv2d conv2dTranspose separableConv2d', filtering),
    ['centerCrop', { height: 2, width: 2 }],
    ['cropping2D', { cropping: 1 }],
    ['depthwiseConv2d', { kernelSize: 2 }],
  ],
  volume: [
    ...each('averagePooling3d maxPooling3d', pooling),
    ['conv3d', filtering],
    ['conv3dTranspose', { ...filtering, trainable: false }],
    ['convLstm2d', { ...filtering, recurrentInitializer: 'glorotNormal' }],
  ],
  ids: [
    ['categoryEncoding', { numTokens: 5, outputMode: 'count' }],
    ['embedding', { inputDim: 5, outputDim: 2 }],
  ],
};
const MERGING = ['add', 'average', 'concatenate', 'dot', 'maximum', 'minimum', 'multiply'];
/** tfjs has no gradient through these, so nothing before them may train. */
const FIRST = ['categoryEncoding', 'centerCrop', 'conv3dTranspose', 'embedding', 'masking', 'thresholdedReLU'];
const PLAIN = { categoryEncoding: /reads values/, gaussianDropout: /random numbers/, gaussianNoise: /random numbers/ };

/** Gives all that a training leaves, and what explainModel says. `train` gets the model, and gives numbers. */
async function outcome(build, train, isCompiled) {
  const before = tf.memory().numTensors;
  const model = await seeded(3, build);
  if (isCompiled) compileAlone(model, cwasm.compileTraining);
  const numbers = await seeded(5, () => train(model));
  const weights = model.weights.map((weight) => weight.read().dataSync());
  const { reason } = cwasm.explainModel(model);
  model.dispose();
  return { values: { numbers, weights }, left: tf.memory().numTensors - before, reason };
}

async function expectAlike(build, train) {
  const [plain, compiled] = [await outcome(build, train, false), await outcome(build, train, true)];
  assert.deepEqual(compiled.values, plain.values);
  assert.ok(compiled.left <= plain.left, `it left ${compiled.left} tensors, and the plain one ${plain.left}`);
  return compiled.reason;
}

describe('compileTraining', () => {
  for (const [kind, rows] of Object.entries(LAYERS)) {
    for (const [name, config] of rows) {
      it(`trains ${name} to the same bits`, async () => {
        const shape = SHAPES[kind] ?? [3];
        const x = kind === 'ids' ? tf.floor(tf.mul(tf.abs(random([13, 3])), 4)) : random([13, ...shape]);
        const y = random([13, 1], 1);
        const build = () => {
          const inputs = input({ shape });
          const before = () =>
            (FIRST.includes(name)
              ? layers.reshape({ targetShape: shape })
              : layers.dense({ units: shape.at(-1) })
            ).apply(inputs);
          const layer = layers[name](typeof config === 'function' ? config() : { ...config });
          let features = layer.apply(MERGING.includes(name) ? [before(), before()] : before());
          if (features.shape.length > 2) features = layers.flatten().apply(features);
          return modelOf({ inputs, outputs: layers.dense({ units: 1 }).apply(features) });
        };
        const reason = await expectAlike(build, async (model) => {
          model.compile({ optimizer: 'adam', loss: 'meanSquaredError', metrics: ['mse'] });
          return (await model.fit(x, y, { batchSize: 2, epochs: 2, verbose: 0 })).history;
        });
        assert.match(String(reason), PLAIN[name] ?? /^null$/);
      });
    }
  }

  const twoHeads = () => {
    const inputs = input({ shape: [4] });
    const hidden = layers.dropout({ rate: 0.2 }).apply(layers.dense({ units: 5 }).apply(inputs));
    const outputs = ['a', 'b'].map((name) => layers.dense({ units: 2, activation: 'softmax', name }).apply(hidden));
    return modelOf({ inputs, outputs });
  };
  const CHANGES = {
    'a learning rate that changes at each step': (model, batch) => model.optimizer.setLearningRate(0.1 / (batch + 1)),
    "a layer's number": (model, batch) => batch === 7 && (model.layers[2].rate += 0.1),
    'a frozen layer': (model, batch) => batch === 7 && (model.layers[1].trainable = false),
    stopTraining: (model, batch) => batch === 9 && (model.stopTraining = true),
  };
  for (const [name, change] of Object.entries(CHANGES)) {
    it(`follows ${name}, with validation, two outputs and a second model.compile`, async () => {
      const [x, labels] = [random([50, 4]), tf.tile(tf.eye(2), [25, 1])];
      const reason = await expectAlike(twoHeads, async (model) => {
        const numbers = [];
        for (const callbacks of [{ onBatchEnd: (batch) => void change(model, batch) }, undefined]) {
          model.compile({ optimizer: 'sgd', loss: 'categoricalCrossentropy', metrics: ['accuracy'] });
          const settings = { batchSize: 3, epochs: 2, validationSplit: 0.2, verbose: 0, callbacks };
          numbers.push((await model.fit(x, [labels, labels], settings)).history);
        }
        for (let i = 0; i < 5; i++) numbers.push(await model.trainOnBatch(x, [labels, labels]));
        return [numbers, tf.tidy(() => model.evaluate(x, [labels, labels], { batchSize: 5 })[0].arraySync())];
      });
      assert.equal(reason, null);
    });
  }

  it('names what it expects', () => {
    assert.throws(() => cwasm.compileTraining({}), /^Error: compileTraining: expected the modules/);
  });
});
