// What the generators of the kernels that only move elements share.
import { build, indexOf } from '../../support/plain.mjs';

export const anyDtype = (draw) => draw.pick('float32', 'float32', 'int32', 'bool', 'complex64', 'string');

/** Strings are slow to make, so there are fewer of them. Other tensors now and then span several tiles. */
export function anyTensor(draw, { maxSize = 3000, ...options } = {}) {
  const dtype = anyDtype(draw);
  const scale = dtype === 'string' ? 0.1 : draw.pick(0.3, 0.3, 0.3, 1, 1, 5);
  return draw.tensor(draw.shape({ ...options, maxSize: maxSize * scale }), dtype, { special: true });
}

/** An element is a pair for complex64. */
export function elementOf({ dtype, shape, values }, position) {
  const index = indexOf(shape, position);
  return dtype === 'complex64' ? [values[2 * index], values[2 * index + 1]] : values[index];
}

/** The element that an attribute's value stands for. */
export function constantOf(dtype, value) {
  return { bool: Number(value !== 0), complex64: [value, 0], int32: value | 0, string: value || '' }[dtype] ?? value;
}

export function anyConstant(draw, dtype) {
  return dtype === 'string' ? draw.pick('', 'pad', 'é') : draw.pick(0, 1, -2.5, 2 ** 24 + 1, -(2 ** 31), -Infinity);
}

/** The plain tensor whose element at each position is f(position). */
export function buildElements(dtype, shape, f) {
  const { values } = build(dtype, shape, (...position) => f(position));
  return { dtype, shape, values: dtype === 'complex64' ? values.flat() : values };
}

/** Takes the element of x at source(position), or `constant` where that lies outside x. */
export function remap(x, shape, source, constant = 0) {
  const outside = constantOf(x.dtype, constant);
  return buildElements(x.dtype, shape, (position) => {
    const from = source(position);
    return from.every((p, axis) => p >= 0 && p < x.shape[axis]) ? elementOf(x, from) : outside;
  });
}

/** An axis, as it or counted from the end. */
export const anyAxis = (draw, rank) => draw.int(-rank, rank - 1);
export const fromStart = (axis, rank) => (axis < 0 ? axis + rank : axis);
