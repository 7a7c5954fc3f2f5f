import { finish, withFusion } from '../conv/reference.mjs';
import { build, indexOf } from '../../support/plain.mjs';

const broadcastShape = (a, b) =>
  (a.length >= b.length ? a : b).map((_, i, longer) => {
    const [p, q] = [a.at(i - longer.length) ?? 1, b.at(i - longer.length) ?? 1];
    return p === 1 ? q : p;
  });

function resultShape({ a, b }, { transposeA, transposeB }) {
  const batch = broadcastShape(a.shape.slice(0, -2), b.shape.slice(0, -2));
  return [...batch, a.shape.at(transposeA ? -1 : -2), b.shape.at(transposeB ? -2 : -1)];
}

export function matMul({ a, b }, attrs) {
  const shape = resultShape({ a, b }, attrs);
  const [rows, columns] = shape.slice(-2);
  const depth = a.shape.at(attrs.transposeA ? -2 : -1);
  return build('float32', shape, (...position) => {
    const [i, j] = position.splice(-2);
    const from = indexOf(a.shape.slice(0, -2), position) * rows * depth + (attrs.transposeA ? i : i * depth);
    const by = indexOf(b.shape.slice(0, -2), position) * columns * depth + (attrs.transposeB ? j * depth : j);
    const [aStep, bStep] = [attrs.transposeA ? rows : 1, attrs.transposeB ? 1 : columns];
    let sum = 0;
    for (let k = 0; k < depth; k++) sum += a.values[from + k * aStep] * b.values[by + k * bStep];
    return sum;
  });
}

function productCall(draw) {
  const deep = draw.chance(0.05);
  const batch = deep ? [draw.int(1, 2)] : draw.shape({ maxRank: 3, maxSize: 12 });
  const [rows, columns] = [draw.length(deep ? 3 : 37), draw.length(deep ? 5 : 131)];
  const depth = deep ? draw.int(8190, 8300) : draw.length(67);
  const attrs = { transposeA: draw.chance(), transposeB: draw.chance() };
  const bound = deep ? 0.25 : 1;
  const operand = (dims, transposed) => {
    const shape = [...draw.broadcastable(batch), ...(transposed ? dims.toReversed() : dims)];
    const tensor = draw.tensor(shape, 'float32', { min: -bound, max: bound });
    if (tensor.values.length > 0 && draw.chance(0.1)) {
      tensor.values[draw.int(0, tensor.values.length - 1)] = draw.pick(NaN, Infinity);
    }
    return tensor;
  };
  return {
    inputs: { a: operand([rows, depth], attrs.transposeA), b: operand([depth, columns], attrs.transposeB) },
    attrs,
  };
}

export default {
  BatchMatMul: { call: productCall, reference: matMul, tolerance: 2e-5 },
  _FusedMatMul: {
    call(draw) {
      const call = productCall(draw);
      return withFusion(draw, call, resultShape(call.inputs, call.attrs));
    },
    reference: (inputs, attrs) => finish(matMul(inputs, attrs), inputs, attrs),
    tolerance: 5e-5,
  },
};
