// A seeded sample of what scripts/sweep-accuracy.mjs measures on every input, and the same for the binary functions.
import assert from 'node:assert/strict';
import { APPROXIMATED, APPROXIMATED_BINARY, ULP_BOUND, ulpAt, ulpError } from '../../../scripts/accuracy/accuracy.mjs';
import { WorstError } from '../../../scripts/accuracy/worst-error.mjs';
import { tf } from '../../support/backend.mjs';
import { randomFrom } from '../../support/draw.mjs';

const SEED = Number(process.env.CWASM_SEED ?? 1);
const COUNT = 20000 * Number(process.env.CWASM_EFFORT ?? 1);
const random = randomFrom(SEED);

const fromBits = (bits) => new Float32Array(Uint32Array.from(bits).buffer);
const times = (f) => Array.from({ length: COUNT }, f);
const anyFloats = () => Array.from(fromBits(times(() => random() * 2 ** 32)));
const between = (low, high) => times(() => low + (high - low) * random());

const EDGES = [
  [0, 2 ** -149, 2 ** -126, 0.5, 1 - 2 ** -24, 1, 1 + 2 ** -23, 2, 3, 2 ** 20, 2 ** 24 + 2, 2 ** 30, 2 ** 64],
  // Where exp and sinh overflow, and the float32 that is nearest to a multiple of pi / 2.
  [87.33654, 88.72283, 88.72284, 89.415985, 89.41599, 16367173 * 2 ** 72, 3.4028234e38, Infinity, NaN],
]
  .flat()
  .flatMap((x) => [x, -x]);

const apply = (kernel, inputs) =>
  tf
    .engine()
    .runKernel(kernel, Object.fromEntries(Object.entries(inputs).map(([name, values]) => [name, tf.tensor(values)])))
    .dataSync();

function expectAccurate(kernel, f, inputs, bound = ULP_BOUND) {
  const [first, second] = Object.values(inputs);
  apply(kernel, inputs).forEach((actual, i) => {
    const error = ulpError(actual, f(first[i], second?.[i]));
    if (!(error <= bound))
      assert.fail(`${error} ULP at ${first[i]}${second ? `, ${second[i]}` : ''} with CWASM_SEED=${SEED}`);
  });
}

describe('accuracy', () => {
  const nearQuarterTurns = times((_, i) => (i * Math.PI) / 2);
  const x = Float32Array.from(
    [EDGES, anyFloats(), between(-1, 1), between(-10, 10), between(-110, 110), nearQuarterTurns].flat(),
  );

  for (const [kernel, f] of Object.entries(APPROXIMATED)) {
    it(`${kernel} is within ${ULP_BOUND} ULP`, () => expectAccurate(kernel, f, { x }));

    it(`${kernel} gives an element the same result among any neighbours`, () => {
      const some = x.filter((_, i) => i % 61 === 0);
      const mixed = Float32Array.from(Array.from(some).flatMap((v, i) => [v, EDGES[i % EDGES.length], NaN]));
      const alone = apply(kernel, { x: some });
      assert.deepEqual(Array.from(apply(kernel, { x: mixed }).filter((_, i) => i % 3 === 0)), Array.from(alone));
    });
  }

  const bases = between(0, 4);
  const a = Float32Array.from([EDGES.flatMap((v) => EDGES.map(() => v)), anyFloats(), between(-9, 9), bases].flat());
  const spanning = bases.map((base) => (290 * random() - 155) / Math.log2(base));
  const b = Float32Array.from([EDGES.flatMap(() => EDGES), anyFloats(), between(-9, 9), spanning].flat());
  for (const [kernel, f] of Object.entries(APPROXIMATED_BINARY)) {
    it(`${kernel} is within ${ULP_BOUND} ULP`, () => expectAccurate(kernel, f, { a, b }));
  }
  it('Pow is within 0.51 ULP', () => expectAccurate('Pow', Math.pow, { a, b }, 0.51));

  it(`Lgamma and Digamma are within ${ULP_BOUND} ULP next to their zeros`, () => {
    const around = (zero) => Array.from({ length: 41 }, (_, i) => zero + (i - 20) * ulpAt(zero) * 0.5);
    const near = (...zeros) => ({ x: Float32Array.from(zeros.flatMap(around)) });
    expectAccurate('Lgamma', APPROXIMATED.Lgamma, near(1, 2, -2.4570247, -2.7476826, -3.1435809, -3.9552943));
    expectAccurate('Digamma', APPROXIMATED.Digamma, near(1.4616321, -0.504083, -1.5734985, -2.6107209));
  });
});

describe('the accuracy sweep', () => {
  for (const [kernel, first] of [
    ['Exp', 0x42000000],
    ['Log', 0x3f800000],
    ['Sin', 0x5e000000],
    ['Tan', 0x43800000],
  ]) {
    const x = fromBits(Array.from({ length: 4096 }, (_, i) => first + i));
    const f = APPROXIMATED[kernel];

    it(`finds the same worst error of ${kernel} as measuring every result does`, () => {
      const y = x.map((v, i) => f(v) + (i % 501 === 500 ? (2 + i / 4096) * ulpAt(f(v)) : 0));
      const worst = new WorstError(f);
      worst.scan(x, y);
      assert.equal(worst.error, Math.max(...Array.from(y, (v, i) => ulpError(v, f(x[i])))));
    });
  }

  it('finds one number among results that must all be NaN', () => {
    const x = fromBits(Array.from({ length: 1024 }, (_, i) => 0xc0000000 + i));
    const worst = new WorstError(Math.log);
    worst.scan(x, x.map(Math.log).with(77, 0));
    assert.deepEqual([worst.error, worst.input], [Infinity, x[77]]);
  });
});
