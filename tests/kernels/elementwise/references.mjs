// Plain JavaScript references for the elementwise kernels.
import { build, indexOf } from '../../support/plain.mjs';

const DTYPE_ORDER = ['bool', 'int32', 'float32', 'complex64', 'string'];
export const upcast = (...tensors) => DTYPE_ORDER[Math.max(...tensors.map(({ dtype }) => DTYPE_ORDER.indexOf(dtype)))];

export function broadcastShape(...shapes) {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return Array.from(
    { length: rank },
    (_, axis) => shapes.map((shape) => shape.at(axis - rank) ?? 1).find((length) => length !== 1) ?? 1,
  );
}

/** An element as `dtype` holds it. A complex one is [real, imag]. */
function element({ dtype: own, values }, index, dtype) {
  if (own === 'complex64') return [values[2 * index], values[2 * index + 1]];
  if (dtype === 'complex64') return [Math.fround(values[index]), 0];
  return dtype === 'float32' ? Math.fround(values[index]) : values[index];
}

/** Converts the tensors to `dtype`, broadcasts them, and applies f to each set of elements. */
export function mapTensors(tensors, dtype, f, resultDtype = dtype) {
  const shape = broadcastShape(...tensors.map((tensor) => tensor.shape));
  const result = build(resultDtype, shape, (...position) =>
    f(...tensors.map((tensor) => element(tensor, indexOf(tensor.shape, position), dtype))),
  );
  if (resultDtype === 'int32') return { ...result, values: result.values.map((value) => value | 0) };
  return resultDtype === 'complex64' ? { ...result, values: result.values.flat() } : result;
}

/** The dtype that a row of functions by dtype computes in. */
export function dtypeFor(row, tensors) {
  let dtype = upcast(...tensors);
  if (dtype === 'bool' && !row.bool) dtype = 'int32';
  return dtype === 'int32' && !row.int32 ? 'float32' : dtype;
}

/** The reference of a kernel whose inputs are all operands of one row. */
export const rowReference = (row) => (inputs) => {
  const dtype = dtypeFor(row, Object.values(inputs));
  return mapTensors(Object.values(inputs), dtype, row[dtype], row.result);
};

/** Modulo 2^32. A negative exponent truncates. */
export function integerPower(base, exponent) {
  if (exponent < 0) return Math.abs(base) === 1 ? base ** exponent : 0;
  return exponent === 0 ? 1 : Math.imul(integerPower(Math.imul(base, base), exponent >> 1), exponent & 1 ? base : 1);
}

/** The remainder that has the sign of the divisor. */
export function floorMod(a, b) {
  const rest = a % b;
  if (rest === 0) return b < 0 ? -0 : 0;
  return rest < 0 === b < 0 ? rest : rest + b;
}

/** [P(a, x), Q(a, x)] for a whole a: the chances that a Poisson count of mean x reaches a, and that it does not. */
export function poissonTails(a, x) {
  const tails = [0, 0];
  for (let k = 0, logTerm = -x; k < Math.max(a, x) + 20 * Math.sqrt(x) + 60; k++) {
    tails[k < a ? 1 : 0] += Math.exp(logTerm);
    logTerm += Math.log(x / (k + 1));
  }
  return tails;
}

/** It saturates, and NaN gives 0. */
export const floorToInt32 = (a, b) => Math.max(-(2 ** 31), Math.min(2 ** 31 - 1, Math.floor(a / b))) | 0;
