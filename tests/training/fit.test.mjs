import assert from 'node:assert/strict';
import { useGradients } from '../gradients/registration.mjs';
import { require, tf } from '../support/backend.mjs';
import { seededTensor } from '../support/draw.mjs';
import { toTensor } from '../support/plain.mjs';
import { expectTrueGradients } from './finite-differences.mjs';

const { layers, sequential } = require('@tensorflow/tfjs-layers');

const EXAMPLES = 16;
const floats = (seed, shape, bound) => toTensor(seededTensor(seed, shape, 'float32', { min: -bound, max: bound }));

// Finite differences need smooth activations and pools.
const MODELS = {
  'a CNN': {
    inputs: () => floats(1, [EXAMPLES, 10, 10, 3], 1),
    stack: () => [
      layers.conv2d({ inputShape: [10, 10, 3], filters: 8, kernelSize: 3, padding: 'same', activation: 'tanh' }),
      layers.conv2d({ filters: 8, kernelSize: 3, activation: 'tanh' }),
      layers.averagePooling2d({ poolSize: 2 }),
      layers.conv2d({ filters: 6, kernelSize: 3, strides: 2, padding: 'same', activation: 'tanh' }),
      layers.flatten(),
    ],
  },
  'a depthwise CNN': {
    inputs: () => floats(2, [EXAMPLES, 9, 9, 3], 1),
    stack: () => [
      layers.depthwiseConv2d({ inputShape: [9, 9, 3], kernelSize: 3, depthMultiplier: 2, activation: 'tanh' }),
      layers.separableConv2d({ filters: 8, kernelSize: 3, padding: 'same', activation: 'tanh' }),
      layers.depthwiseConv2d({ kernelSize: 3, strides: 2 }),
      layers.flatten(),
    ],
  },
  'an LSTM': {
    inputs: () => floats(3, [EXAMPLES, 5, 6], 1),
    stack: () => [
      layers.lstm({ inputShape: [5, 6], units: 12, recurrentActivation: 'sigmoid', recurrentInitializer: 'zeros' }),
    ],
  },
  'an embedding': {
    inputs: () => toTensor(seededTensor(4, [EXAMPLES, 6], 'int32', { min: 0, max: 29 })),
    stack: () => [layers.embedding({ inputDim: 30, outputDim: 7, inputLength: 6 }), layers.flatten()],
  },
};

const RUNS = Object.entries(MODELS).flatMap((model) => [false, true].map((registers) => [...model, registers]));

for (const [name, { inputs, stack }, registers] of RUNS) {
  describe(`training ${name} with ${registers ? 'the registered' : "tfjs-core's"} gradients`, () => {
    if (registers) useGradients();
    let model, optimizer, x, y;
    beforeEach(() => {
      model = sequential({ layers: [...stack(), layers.dense({ units: 2 })] });
      model.setWeights(model.weights.map(({ shape }, i) => floats(10 + i, shape, 0.3)));
      optimizer = tf.train.adam(0.02);
      model.compile({ optimizer, loss: 'meanSquaredError' });
      [x, y] = [inputs(), floats(5, [EXAMPLES, 2], 1)];
    });
    afterEach(() => [model, optimizer].forEach((holder) => holder.dispose()));

    it('has gradients that agree with finite differences', () => {
      const variables = model.trainableWeights.map((weight) => weight.read());
      expectTrueGradients(() => tf.mean(tf.squaredDifference(model.apply(x), y)), variables);
    });

    it('brings the loss below a tenth of what it was', async () => {
      const { history } = await model.fit(x, y, { epochs: 40, shuffle: false, verbose: 0 });
      assert.ok(history.loss.at(-1) < history.loss[0] / 10, `the losses were ${history.loss}`);
    });
  });
}
