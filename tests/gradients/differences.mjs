// Compares the gradients of a function, from a list of tensors to a list of tensors, with its finite differences.
import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';
import { seededTensor } from '../support/draw.mjs';
import { footprint, toPlain, toTensor } from '../support/plain.mjs';

const STEP = 2 ** -7;
const TOLERANCE = 2e-3;

export const isFractional = ({ dtype }) => dtype === 'float32' || dtype === 'complex64';

/** The gradient by a tensor, or a direction in it: a plain tensor of random values. */
const randomLike = ({ dtype, shape }, seed) =>
  seededTensor(seed, shape, dtype === 'complex64' ? dtype : 'float32', { min: -1, max: 1 });

const dot = (a, b) => a.values.reduce((sum, value, i) => sum + value * b.values[i], 0);

/** A max pool gives -Infinity for a window of padding alone. */
const finite = (y) => ({ values: y.values.map((value) => (value === -Infinity ? 0 : value)) });

/** Runs f on plain tensors. */
export function evaluate(f, inputs) {
  let outputs;
  tf.tidy(() => void (outputs = [f(...inputs.map(toTensor))].flat().map(toPlain)));
  return outputs;
}

/** The sum of y * dy over all real and imaginary parts, as an op. */
function weigh(y, dy) {
  if (y.dtype !== 'complex64') return tf.sum(tf.mul(y, dy));
  return tf.add(weigh(tf.real(y), tf.real(dy)), weigh(tf.imag(y), tf.imag(dy)));
}

/** The gradients of f as a function of its inputs and of a dy for each output, and the arguments for it. */
export function differentiate(f, inputs) {
  const dys = evaluate(f, inputs).map((y, i) => randomLike(y, 100 + i));
  const gradients = (...tensors) => {
    const loss = (...xs) => tf.addN([f(...xs)].flat().map((y, i) => weigh(y, tensors[inputs.length + i])));
    return tf.grads(loss)(tensors.slice(0, inputs.length));
  };
  return [gradients, [...inputs, ...dys]];
}

/** A random direction, and those of the first and the last element, where the edge cases lie. */
function directionsIn(input) {
  const random = randomLike(input, 200);
  const unit = (index) => ({ ...random, values: random.values.map((_, i) => Number(i === index)) });
  return random.values.length > 1 ? [random, unit(0), unit(random.values.length - 1)] : [unit(0)];
}

/**
 * Returns how many slopes it compared, and how many of those were sharp. The differences' own error, which a kink or a
 * pole nearby makes large, is added to the tolerance; a slope is sharp if that at most doubles it.
 */
export function expectTrueGradients(f, inputs) {
  const before = footprint();
  const [gradientsOf, args] = differentiate(f, inputs);
  const gradients = evaluate(gradientsOf, args);
  assert.deepEqual(footprint(), before, 'the gradient leaked');
  const dys = args.slice(inputs.length);
  const loss = (at) => evaluate(f, at).reduce((sum, y, i) => sum + dot(dys[i], finite(y)), 0);
  const middle = loss(inputs);
  const counts = { all: 0, sharp: 0 };
  inputs.forEach((input, n) => {
    assert.deepEqual([gradients[n].dtype, gradients[n].shape], [input.dtype, input.shape]);
    if (input.values.length === 0) return;
    for (const direction of directionsIn(input)) {
      const moved = (by) => Array.from(input.values, (value, i) => value + by * STEP * direction.values[i]);
      const [a, b, c, d] = [-2, -1, 1, 2].map((by) => loss(inputs.with(n, { ...input, values: moved(by) })));
      const slope = (a - 8 * b + 8 * c - d) / (12 * STEP);
      const roughness = (Math.abs(d - 2 * c + 2 * b - a) + Math.abs(a - 4 * b + 6 * middle - 4 * c + d)) / STEP;
      const allowed = TOLERANCE * Math.max(1, Math.abs(slope));
      const given = dot(direction, gradients[n]);
      counts.all++;
      if (roughness <= allowed) counts.sharp++;
      assert.ok(
        Math.abs(given - slope) <= allowed + roughness,
        `along a direction in input ${n} the gradient is ${given}, but the slope is ${slope}`,
      );
    }
  });
  return counts;
}

/** Sums the counts of `expectTrueGradients`, so that a test cannot pass on blunt comparisons alone. */
export function expectMostlySharp(counts) {
  const total = (field) => counts.reduce((sum, count) => sum + count[field], 0);
  assert.ok(total('sharp') > total('all') / 2, `only ${total('sharp')} of ${total('all')} slopes were sharp`);
}
