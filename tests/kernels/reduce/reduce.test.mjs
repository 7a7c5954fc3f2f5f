import assert from 'node:assert/strict';
import { tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { build, expectRefusal, expectTensor, toTensor } from '../../support/plain.mjs';

const floats = (values, shape = [values.length]) => ({ dtype: 'float32', shape, values });
const ints = (values, shape = [values.length]) => ({ dtype: 'int32', shape, values });
const bools = (values, shape = [values.length]) => ({ dtype: 'bool', shape, values });
const filled = (shape, value) => tf.tensor(new Float32Array(tf.util.sizeFromShape(shape)).fill(value), shape);
const TENTH = Math.fround(0.1);

describe('reductions', () => {
  for (const columns of [1, 3, 40]) {
    it(`sum 4 million elements accurately in ${columns} columns`, () => {
      const rows = Math.floor(4e6 / columns);
      const x = filled([rows, columns], TENTH);
      expectTensor(tf.sum(x, 0), floats(new Array(columns).fill(rows * TENTH)), 2e-6);
      expectTensor(tf.mean(x), floats([TENTH], []), 2e-7);
    });
  }

  it('sum rows that are wider than one work item', () => {
    const x = toTensor(build('int32', [2, 70, 2051], (image, row, column) => image + row * column));
    const expected = build('int32', [2, 2051], (image, column) => 70 * image + 2415 * column);
    expectTensor(tf.sum(x, 1), expected);
  });

  it('keep int32 exact, and wrap around', () => {
    expectTensor(tf.sum(toTensor(ints([2 ** 24, 1]))), ints([2 ** 24 + 1], []));
    expectTensor(tf.sum(toTensor(ints([2 ** 31 - 1, 1]))), ints([-(2 ** 31)], []));
    expectTensor(tf.prod(toTensor(ints([4097, 4097]))), ints([16785409], []));
    expectTensor(tf.max(toTensor(ints([2 ** 24, 2 ** 24 + 1]))), ints([2 ** 24 + 1], []));
    expectTensor(tf.argMin(toTensor(ints([1 - 2 ** 31, -(2 ** 31)]))), ints([1], []));
  });

  it('keep a NaN at any place in a maximum or minimum', () => {
    for (const length of [5, 83]) {
      const x = toTensor(build('float32', [length, length], (row, column) => (row === column ? NaN : column)));
      for (const axis of [0, 1]) {
        for (const op of [tf.max, tf.min]) expectTensor(op(x, axis), floats(new Array(length).fill(NaN)));
      }
    }
  });

  it('give the identity over no elements', () => {
    const none = tf.zeros([0, 1]);
    const results = [tf.sum, tf.prod, tf.max, tf.min, tf.mean].map((op) => op(none, 0).dataSync()[0]);
    assert.deepEqual(results, [0, 1, -Infinity, Infinity, NaN]);
    expectTensor(tf.all(tf.zeros([0], 'bool')), bools([1], []));
    expectTensor(tf.max(tf.zeros([0], 'bool')), bools([0], []));
  });
});

describe('argMax', () => {
  it('finds the first maximum at any place in a long row', () => {
    const places = [0, 15, 16, 1023, 1024, 2047, 2048, 2050];
    const x = build('float32', [places.length, 2051], (row, column) => (column >= places[row] ? 1 : -column));
    expectTensor(tf.argMax(toTensor(x), 1), ints(places));
  });

  it('passes over NaN, also in first place', () => {
    expectTensor(tf.argMax([NaN, -3, -2]), ints([2], []));
    expectTensor(tf.argMin([NaN, 3, 4]), ints([1], []));
    expectTensor(tf.argMax(filled([100], NaN)), ints([0], []));
  });

  it('refuses an empty axis', () => expectRefusal(() => tf.argMax(tf.zeros([2, 0]), 1), /ArgMax: axis 1 .* is empty/));
});

describe('softmax', () => {
  it('gives masked logits exactly 0', () => {
    expectTensor(tf.softmax([-Infinity, 7, -1e4, 7]), floats([0, 0.5, 0, 0.5]));
  });

  it('keeps small probabilities to 1e-6 of their size', () => {
    const logits = Array.from({ length: 81 }, (_, i) => -i);
    const sum = logits.reduce((total, logit) => total + Math.exp(logit), 0);
    const ratios = Array.from(tf.softmax(logits).dataSync(), (p, i) => (p * sum) / Math.exp(-i));
    expectTensor(floats(ratios), floats(logits.map(() => 1)), 1e-6);
  });

  it('sums to 1 over 2 million classes', () => {
    const logits = new Float32Array(2e6).fill(-1).fill(0, 0, 1);
    const probabilities = tf.softmax(logits).dataSync();
    assert.ok(Math.abs(probabilities.reduce((a, b) => a + b) - 1) < 2e-6);
  });
});

describe('cumsum', () => {
  for (const [shape, axis] of [
    [[2e6], 0],
    [[2, 1e6], 1],
    [[1e6, 2], 0],
  ]) {
    it(`stays accurate along axis ${axis} of [${shape}]`, () => {
      assert.equal(tf.cumsum(filled(shape, TENTH), axis).dataSync().at(-1), Math.fround(shape[axis] * TENTH));
    });
  }

  it('keeps a NaN out of the exclusive total at its own place', () => {
    expectTensor(tf.cumsum([1, NaN, 2], 0, true), floats([0, 1, NaN]));
    expectTensor(tf.cumsum([1, NaN, 2], 0, true, true), floats([NaN, 2, 0]));
  });
});

describe('topk', () => {
  it('puts NaN first, and keeps ties in order', () => {
    const { values, indices } = tf.topk([-0, 5, NaN, 0, Infinity, 5], 6);
    expectTensor(values, floats([NaN, Infinity, 5, 5, -0, 0]));
    expectTensor(indices, ints([2, 4, 1, 5, 0, 3]));
  });

  it('selects from long rows that rise, fall or are level', () => {
    const length = 100003;
    const x = toTensor(build('float32', [3, length], (row, column) => (1 - row) * column));
    const expected = build('int32', [3, 500], (row, place) => (row === 0 ? length - 1 - place : place));
    expectTensor(tf.topk(x, 500).indices, expected);
  });

  it('sorts a whole row', () => {
    const x = seededTensor(1, [50000]);
    expectTensor(tf.topk(toTensor(x), 50000).values, floats(x.values.toSorted((a, b) => b - a)));
  });
});

describe('multinomial', () => {
  const PROBABILITIES = [0.1, 0, 0.2, 0.3, 0.4];

  for (const normalized of [true, false]) {
    it(`follows the ${normalized ? 'probabilities' : 'logits'}`, () => {
      const draws = tf.multinomial(normalized ? PROBABILITIES : PROBABILITIES.map(Math.log), 1e5, 7, normalized);
      const shares = PROBABILITIES.map(() => 0);
      for (const outcome of draws.dataSync()) shares[outcome] += 1e-5;
      // Four standard deviations.
      expectTensor(floats(shares), floats(PROBABILITIES), 0.0062);
      assert.equal(shares[1], 0);
    });
  }

  it('repeats for a seed, and differs between seeds and between rows', () => {
    const draw = (seed) => tf.multinomial(tf.zeros([2, 10]), 20, seed).arraySync();
    assert.deepEqual(draw(0.25), draw(0.25));
    assert.notDeepEqual(draw(0.25), draw(0.5));
    assert.notDeepEqual(...draw(0.25));
  });

  const drawWith = (inputs, attrs) =>
    tf.engine().runKernel('Multinomial', { logits: tf.zeros([1, 10]), ...inputs }, { numSamples: 12, ...attrs });

  it('keeps the draws of a numeric seed, also when it comes as text', () => {
    expectTensor(drawWith({}, { seed: 0.25 }), ints([0, 2, 1, 0, 8, 2, 4, 3, 8, 9, 1, 2], [1, 12]));
    for (const seed of [7, '7'])
      expectTensor(drawWith({}, { seed }), ints([5, 4, 2, 4, 8, 6, 9, 7, 8, 1, 0, 4], [1, 12]));
  });

  it('takes a word as its seed', () => {
    const words = ['a', 'b', 'ab', 'ba', 'aa', 'run 1', 'run 2', 'a long name, first', 'a long name, fifth'];
    const drawAll = () =>
      words.map((seed) =>
        tf
          .multinomial(tf.zeros([10]), 20, seed)
          .dataSync()
          .join(),
      );
    assert.deepEqual(drawAll(), drawAll());
    assert.equal(new Set(drawAll()).size, words.length);
  });

  it("takes the seed's two words as an input, in place of the attribute", () => {
    for (const number of [0.4182736451, -7, 0]) {
      const seed = tf.tensor1d(new Int32Array(Float64Array.of(number).buffer));
      const expected = drawWith({}, { seed: number }).arraySync();
      assert.deepEqual(drawWith({ seed }).arraySync(), expected);
      assert.deepEqual(drawWith({ seed }, { seed: 3 }).arraySync(), expected);
    }
  });

  it('refuses a seed of another size, or none', () => {
    expectRefusal(
      () => drawWith({ seed: tf.zeros([3], 'int32') }),
      /^Multinomial: seed must hold the two words.*\[3\]/,
    );
    expectRefusal(() => drawWith({}), /^Multinomial: the attribute seed is missing/);
  });
});

describe('localResponseNormalization', () => {
  const normalize = (...args) => tf.localResponseNormalization(tf.tensor([3, 4], [1, 1, 2]), ...args);

  it('takes a radius far beyond the channels', () => {
    expectTensor(normalize(2 ** 31 - 1, 0, 1, 0.5), floats([0.6, 0.8], [1, 1, 2]), 1e-6);
  });

  it('raises a negative norm to whole powers only', () => {
    expectTensor(normalize(1, -27, 1, 1), floats([-1.5, -2], [1, 1, 2]), 1e-6);
    expectTensor(normalize(1, -27, 1, 2), floats([0.75, 1], [1, 1, 2]), 1e-6);
    expectTensor(normalize(1, -27, 1, 1.5), floats([NaN, NaN], [1, 1, 2]));
  });
});

describe('topk of a sorted row', () => {
  for (const dtype of ['float32', 'int32']) {
    it(`finds the last of ascending ${dtype}, and the first of those that tie`, () => {
      const x = tf.tensor(
        Array.from({ length: 5003 }, (_, i) => Math.floor(i / 3) - 1667),
        [5003],
        dtype,
      );
      expectTensor(tf.topk(x, 4).indices, { dtype: 'int32', shape: [4], values: [5001, 5002, 4998, 4999] });
    });
  }
});
