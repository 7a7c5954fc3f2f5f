import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';
import { compile, disposeCompiled, expectReplayed, expectSame, random, seeded } from './support.mjs';

/** Compares many calls under the same draws, since a wrong generator may agree on the first few. */
async function drawAlike(f) {
  const [x, compiled] = [random([2, 2]), compile(f)];
  const results = (g) => seeded(7, () => Array.from({ length: 300 }, () => g(x)));
  expectSame(await results(compiled), await results(f));
  assert.ok(!('random' in {}));
  return compiled;
}

describe('a compiled function that draws random numbers', () => {
  afterEach(disposeCompiled);

  const REPLAYED = {
    dropout: (x) => tf.dropout(x, 0.3),
    randomUniform: (x) => tf.add(x, tf.randomUniform([2])),
    randomNormal: (x) => tf.sub(tf.mul(x, tf.randomNormal([1])), tf.randomNormal([3, 1, 1])),
    multinomial: (x) => tf.multinomial(x, 5),
  };
  for (const [name, f] of Object.entries(REPLAYED)) {
    it(`draws anew in each replay of ${name}`, async () => void expectReplayed(await drawAlike(f)));
  }

  const PLAIN = {
    'a truncated normal': (x) => tf.add(x, tf.truncatedNormal([2])),
    'a range that is nearly the default': (x) => tf.add(x, tf.randomUniform([2], 1e-10, 1)),
    'another deviation': (x) => tf.add(x, tf.randomNormal([2], 0, 2)),
    integers: (x) => tf.add(x, tf.randomUniformInt([2], 0, 9)),
  };
  for (const [name, f] of Object.entries(PLAIN)) {
    it(`runs plainly for ${name}, and tells how to change that`, async () => {
      assert.match((await drawAlike(f)).explain().reason, /take them from tf\.randomUniform/);
    });
  }
});
