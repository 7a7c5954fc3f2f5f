// What the generators of the index kernels share.
import { randomFrom } from '../../support/draw.mjs';
import { build, indexOf, sizeOf } from '../../support/plain.mjs';

/** A tensor of shape [...batch, lengths.length], whose rows are positions within `lengths`. */
export function indexTuples(draw, batch, lengths) {
  const random = randomFrom(draw.int(0, 9999));
  return build('int32', [...batch, lengths.length], (...p) => Math.floor(random() * lengths[p.at(-1)]));
}

/** The row-major number of the slice of `shape` that each index names. */
export function slotsOf(indices, shape) {
  if (indices.shape.length < 2) return indices.values;
  const depth = indices.shape.at(-1);
  const slot = (_, i) => indexOf(shape.slice(0, depth), indices.values.slice(i * depth, (i + 1) * depth));
  return Array.from({ length: sizeOf(indices.shape.slice(0, -1)) }, slot);
}

/** `into` with slice i of `updates` combined into slice slots[i], unless that is negative. */
export function scatter(into, slots, updates, combine = (_, update) => update) {
  const values = [...into.values];
  const size = updates.length / slots.length;
  slots.forEach((slot, i) => {
    for (let k = 0; slot >= 0 && k < size; k++)
      values[slot * size + k] = combine(values[slot * size + k], updates[i * size + k]);
  });
  return { ...into, values };
}

export function scatterSum(dtype, shape, slots, updates) {
  const values = new Array(sizeOf(shape) * (dtype === 'complex64' ? 2 : 1)).fill(0);
  const add = { bool: (a, b) => a | b, int32: (a, b) => (a + b) | 0 }[dtype] ?? ((a, b) => a + b);
  return scatter({ dtype, shape, values }, slots, updates, add);
}
