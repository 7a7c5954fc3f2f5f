// A training step that tfjs-core's own gradients cannot take, as a compiled function.
import assert from 'node:assert/strict';
import { useGradients } from '../gradients/registration.mjs';
import { cwasm, tf } from '../support/backend.mjs';
import { seededTensor } from '../support/draw.mjs';
import { toTensor } from '../support/plain.mjs';

const SAMPLES = 256;
const STEPS = 60;

const sample = (seed, shape, bound) => toTensor(seededTensor(seed, shape, 'float32', { min: -bound, max: bound }));
const spectrogram = (wave) => tf.abs(tf.signal.stft(tf.reshape(wave, [-1]), 32, 16));

/** Learns an echo from spectrograms alone, and gives the step and its losses. */
function train(wrap) {
  const filters = [sample(1, [3, 1, 4], 0.3), sample(2, [3, 4, 1], 0.3)].map((filter) => tf.variable(filter));
  const optimizer = tf.train.adam(0.02);
  const wave = sample(3, [1, SAMPLES, 1], 1);
  const target = spectrogram(tf.conv1d(wave, tf.tensor([0, 1, 0.6], [3, 1, 1]), 1, 'same', 'NWC', 4));
  const network = (x) =>
    tf.conv1d(tf.tanh(tf.conv1d(x, filters[0], 1, 'same', 'NWC', 2)), filters[1], 1, 'same', 'NWC', 4);
  const step = wrap((x, y) =>
    optimizer.minimize(() => tf.mean(tf.squaredDifference(spectrogram(network(x)), y)), true, filters),
  );
  try {
    const losses = Array.from({ length: STEPS }, () => tf.tidy(() => step(wave, target).arraySync()));
    return { losses, explanation: step.explain?.() };
  } finally {
    step.dispose?.();
    optimizer.dispose();
    tf.dispose(filters);
  }
}

describe('a training step with dilated convolutions and a spectrogram loss', () => {
  useGradients();

  it('compiles, gives the losses of the plain step, and brings them below a tenth', () => {
    const { losses, explanation } = train(cwasm.compile);
    assert.ok(explanation.compiled, JSON.stringify(explanation));
    assert.deepEqual(losses, train((step) => step).losses);
    assert.ok(losses.at(-1) < losses[0] / 10, `the losses were ${losses}`);
  });
});
