import { anyAxis, anyTensor, fromStart, remap } from './reference.mjs';

function split(x, axis, sizes) {
  let end = 0;
  return sizes.map((size) => {
    const begin = (end += size) - size;
    return remap(x, x.shape.with(axis, size), (p) => p.with(axis, p[axis] + begin));
  });
}

const unpack = (x, axis) =>
  split(x, axis, new Array(x.shape[axis]).fill(1)).map((part) => ({ ...part, shape: x.shape.toSpliced(axis, 1) }));

/** A tensor, and an axis on which it has the length `length`. */
function wholeOf(draw, length) {
  const { shape, dtype } = anyTensor(draw, { maxRank: 3, maxSize: 3000 / Math.max(1, length) });
  const axis = draw.chance() ? -1 : anyAxis(draw, shape.length + 1);
  const at = fromStart(axis, shape.length + 1);
  return { whole: draw.tensor(shape.toSpliced(at, 0, length), dtype, { special: true }), axis, at };
}

const anySizes = (draw) => draw.list(draw.int(1, 9), () => draw.pick(1, 1, draw.length()));
const sum = (sizes) => sizes.reduce((a, b) => a + b);

/** The parts are cut from the expected result. */
const wholes = new WeakMap();
function joinCall(parts, whole, axis) {
  wholes.set(parts, whole);
  return { inputs: parts, attrs: { axis } };
}

export default {
  Concat: {
    call(draw) {
      const sizes = anySizes(draw);
      const { whole, axis, at } = wholeOf(draw, sum(sizes));
      return joinCall(split(whole, at, sizes), whole, axis);
    },
    reference: (parts) => wholes.get(parts),
  },
  Pack: {
    call(draw) {
      const { whole, axis, at } = wholeOf(draw, draw.length(17, { empty: false }));
      return joinCall(unpack(whole, at), whole, axis);
    },
    reference: (parts) => wholes.get(parts),
  },
  SplitV: {
    call(draw) {
      const sizes = anySizes(draw);
      const equal = draw.chance(0.3);
      const { whole, axis } = wholeOf(draw, equal ? sizes.length * sizes[0] : sum(sizes));
      const listed = draw.chance() ? sizes : sizes.with(draw.int(0, sizes.length - 1), -1);
      return { inputs: { x: whole }, attrs: { axis, numOrSizeSplits: equal ? sizes.length : listed } };
    },
    reference({ x }, { axis, numOrSizeSplits: splits }) {
      const length = x.shape.at(axis);
      const sizes = Array.isArray(splits) ? splits : new Array(splits).fill(length / splits);
      return split(
        x,
        fromStart(axis, x.shape.length),
        sizes.map((size) => (size < 0 ? length - sum(sizes) - 1 : size)),
      );
    },
  },
  Unpack: {
    call(draw) {
      const { whole, axis } = wholeOf(draw, draw.length(17));
      return { inputs: { value: whole }, attrs: { axis } };
    },
    reference: ({ value }, { axis }) => unpack(value, fromStart(axis, value.shape.length)),
  },
};
