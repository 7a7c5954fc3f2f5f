// Plain tensors, { dtype, shape, values }: what generators make and references compute on.
// complex64 values are interleaved, and strings are JavaScript strings.
import assert from 'node:assert/strict';
import { cwasm, tf } from './backend.mjs';

export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** Calls f(position, index) for every position of `shape`, in row-major order. */
export function forEachPosition(shape, f) {
  const position = shape.map(() => 0);
  for (let index = 0, size = sizeOf(shape); index < size; index++) {
    f(position, index);
    for (let axis = shape.length - 1; axis >= 0 && ++position[axis] === shape[axis]; axis--) position[axis] = 0;
  }
}

/** The plain tensor whose element at each position is f(...position). */
export function build(dtype, shape, f) {
  const values = [];
  forEachPosition(shape, (position) => values.push(f(...position)));
  return { dtype, shape, values };
}

/** The index of a position, which may be one in a shape that `shape` broadcasts to. */
export function indexOf(shape, position) {
  let index = 0;
  for (let axis = 0, from = position.length - shape.length; axis < shape.length; axis++) {
    index = index * shape[axis] + (shape[axis] === 1 ? 0 : position[from + axis]);
  }
  return index;
}

export const at = ({ shape, values }, ...position) => values[indexOf(shape, position)];

export function toTensor({ dtype, shape, values }) {
  if (dtype === 'string') return tf.tensor(Array.from(values), shape, dtype);
  if (dtype !== 'complex64') {
    return tf.tensor({ float32: Float32Array, int32: Int32Array, bool: Uint8Array }[dtype].from(values), shape, dtype);
  }
  if (tf.getBackend() === 'wasm') return tf.engine().makeTensor(Float32Array.from(values), shape, dtype);
  const part = (parity) => toTensor({ dtype: 'float32', shape, values: values.filter((_, i) => i % 2 === parity) });
  return tf.tidy(() => tf.complex(part(0), part(1)));
}

export const toPlain = (tensor) => ({ dtype: tensor.dtype, shape: tensor.shape, values: tensor.dataSync() });

/** Maps the tensors of a kernel's inputs: an array, or an object whose entries may be arrays or absent. */
export function mapInputs(inputs, f) {
  const map = (entry) => (Array.isArray(entry) ? entry.map(map) : entry && f(entry));
  if (Array.isArray(inputs)) return map(inputs);
  return Object.fromEntries(Object.entries(inputs).map(([name, entry]) => [name, map(entry)]));
}

/** Runs a kernel of the active backend on plain inputs, with none of the op's own checks. Gives a list. */
export function runKernel(name, { inputs = {}, attrs = {} }) {
  let outputs;
  tf.tidy(() => {
    outputs = [tf.engine().runKernel(name, mapInputs(inputs, toTensor), attrs)].flat().map(toPlain);
  });
  return outputs;
}

/**
 * Compares a tensor or plain tensor with a plain one. A float may be off by `tolerance` times the larger of 1 and its
 * expected size. NaN and the infinities must match, and with no tolerance the sign of zero too.
 */
export function expectTensor(actual, expected, tolerance = 0) {
  const { dtype, shape, values } = actual.dataId ? toPlain(actual) : actual;
  assert.equal(`${dtype}[${shape}]`, `${expected.dtype}[${expected.shape}]`);
  assert.equal(values.length, expected.values.length, 'the number of values');
  const isFloat = dtype === 'float32' || dtype === 'complex64';
  for (let i = 0; i < values.length; i++) {
    const wanted = isFloat ? Math.fround(expected.values[i]) : expected.values[i];
    const near = Number.isFinite(wanted) && Math.abs(values[i] - wanted) < tolerance * Math.max(1, Math.abs(wanted));
    if (isFloat ? near || Object.is(values[i], wanted) : values[i] === (dtype === 'bool' ? +wanted : wanted)) continue;
    assert.fail(`${dtype}[${shape}] element ${i} is ${Object.is(values[i], -0) ? '-0' : values[i]}, not ${wanted}`);
  }
}

/** What a leak would change. */
export const footprint = () => ({ dataIds: tf.backend().numDataIds(), bytes: cwasm.getBackendInfo().heapBytesInUse });

/** f() throws an Error that matches `cause`, and leaves nothing behind. */
export function expectRefusal(f, cause) {
  const before = footprint();
  assert.throws(() => tf.tidy(() => void f()), { name: 'Error', message: cause });
  assert.deepEqual(footprint(), before);
}
