// The kernels that redraw tfjs's random tensors. Their reference is tfjs-core's own JavaScript.
import { tf } from '../../support/backend.mjs';
import { toPlain } from '../../support/plain.mjs';
import { seedOf, textOf } from './seeds.mjs';

const redrawing = (random) => ({
  call(draw) {
    const text = String(draw.int(1, 1e9) / draw.pick(1, -7, 1e9 + 7, 3e17));
    return { inputs: { seed: seedOf(text, draw.pick([], [0], [0, 55, -1])) }, attrs: { shape: draw.shape() } };
  },
  reference: ({ seed }, { shape }) => tf.tidy(() => toPlain(random(shape, 0, 1, 'float32', Number(textOf(seed))))),
});

export default {
  AleaNormal: redrawing(tf.randomNormal),
  AleaUniform: redrawing(tf.randomUniform),
};
