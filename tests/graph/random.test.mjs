// The random nodes.
import assert from 'node:assert/strict';
import { cwasm, tf } from '../support/backend.mjs';
import { expectRefusal } from '../support/plain.mjs';
import { ints, loadNode, runNode, useGraphOps } from './nodes.mjs';

const COUNT = 4000;

/** Each node's inputs, and the mean, variance and bounds of its draws. */
const NODES = {
  Multinomial: [() => [tf.log([[1, 3]]), ints(COUNT)], 0.75, 3 / 16, 0, 1],
  RandomShuffle: [() => [tf.linspace(0, 1, COUNT)], 0.5, 1 / 12, 0, 1],
  RandomStandardNormal: [() => [ints([COUNT])], 0, 1, -7, 7],
  RandomUniform: [() => [ints([COUNT])], 0.5, 1 / 12, 0, 1],
  RandomUniformInt: [() => [ints([COUNT]), ints(-2), ints(1)], -1, 2 / 3, -2, 0],
  TruncatedNormal: [() => [ints([COUNT])], 0, 0.774, -2, 2],
};

describe('the random node', () => {
  useGraphOps();

  for (const [op, [makeInputs, mean, variance, least, most]] of Object.entries(NODES)) {
    const drawTwice = (seed, seed2) => {
      const inputs = makeInputs();
      const draw = loadNode(op, inputs.length, { seed, seed2 });
      return [0, 1].map(() =>
        draw(...inputs)
          .dataSync()
          .join(),
      );
    };

    it(`${op} draws anew without seeds, and repeats its sequence for the same two`, () => {
      assert.deepEqual(drawTwice(0, 2), drawTwice(0, 2));
      const draws = [
        [0, 0],
        [0, 0],
        [0, 2],
        [2, 0],
        [2, 2],
      ].flatMap((seeds) => drawTwice(...seeds));
      assert.equal(new Set(draws).size, draws.length);
    });

    it(`${op} has its distribution`, () => {
      const values = [...runNode(op, makeInputs(), { seed: 1 }).dataSync()];
      const average = (f) => values.reduce((sum, x) => sum + f(x), 0) / COUNT;
      assert.ok(Math.abs(average((x) => x) - mean) < 0.06 * Math.sqrt(variance));
      assert.ok(Math.abs(average((x) => (x - mean) ** 2) / variance - 1) < 0.1);
      assert.ok(values.every((x) => x >= least && x <= most));
    });
  }

  it('with seeds keeps its sequence in a compiled function, even when the traces draw the same', () => {
    const inputs = [ints([1]), ints(0), ints(2)];
    for (let seed = 1; seed <= 8; seed++) {
      const [plain, inner] = [0, 1].map(() => loadNode('RandomUniformInt', 3, { seed }));
      const compiled = cwasm.compile(() => inner(...inputs));
      for (let i = 0; i < 12; i++) assert.deepEqual(compiled().arraySync(), plain(...inputs).arraySync());
      compiled.dispose();
    }
  });

  it('RandomUniformInt refuses an empty range', () => {
    expectRefusal(() => runNode('RandomUniformInt', [ints([1]), ints(2), ints(2)]), /^RandomUniformInt: minval 2/);
  });
});
