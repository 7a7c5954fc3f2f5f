import { tf } from '../../support/backend.mjs';
import { expectRefusal, expectTensor, toPlain, toTensor } from '../../support/plain.mjs';
import { seedOf } from './seeds.mjs';

const redraw = (kernel, seed, shape) => tf.engine().runKernel(kernel, { seed: toTensor(seed) }, { shape });

function expectSameAsTfjs(kernel, random, seed, shape) {
  tf.tidy(() => {
    expectTensor(redraw(kernel, seedOf(String(seed)), shape), toPlain(random(shape, 0, 1, 'float32', seed)));
  });
}

for (const [kernel, random] of [
  ['AleaNormal', tf.randomNormal],
  ['AleaUniform', tf.randomUniform],
]) {
  describe(kernel, () => {
    // Among so many normal values, several need the engine's own logarithm to round as tfjs's do.
    it("has tfjs's bits in a million values", () => expectSameAsTfjs(kernel, random, 0.4182736451, [1000, 1000]));

    it("has tfjs's bits wherever the tensor ends in a block", () => {
      for (let size = 0; size < 800; size++) expectSameAsTfjs(kernel, random, 1 / (size + 3), [size]);
    });

    it('refuses a seed that is not a vector of code units', () => {
      const refuses = (seed, cause) => expectRefusal(() => redraw(kernel, seed, [3]), RegExp(`^${kernel}: ${cause}`));
      refuses(seedOf('1', [65536]), 'seed must hold UTF-16 code units, but has 65536');
      refuses(seedOf('1', [-1]), 'seed must hold UTF-16 code units, but has -1');
      refuses({ ...seedOf('12'), shape: [1, 2] }, 'seed .*rank');
      refuses({ ...seedOf('12'), dtype: 'float32' }, 'seed has dtype float32');
    });
  });
}

describe('the seed of AleaUniform', () => {
  it('may be any text', () => {
    for (const text of ['', ' ', 'hello.', 'é種🎲\uffff', 'long '.repeat(500)]) {
      expectSameAsTfjs('AleaUniform', tf.randomUniform, text, [20]);
    }
  });
});
