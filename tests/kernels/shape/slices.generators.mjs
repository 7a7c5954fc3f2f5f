import { tf } from '../../support/backend.mjs';
import { anyAxis, anyTensor, fromStart, remap } from './reference.mjs';

const reversed = (x, axes) =>
  remap(x, x.shape, (p) => p.map((i, axis) => (axes.includes(axis) ? x.shape[axis] - 1 - i : i)));

function stridedSliceCall(draw) {
  const x = anyTensor(draw);
  const attrs = {
    begin: [],
    end: [],
    strides: [],
    beginMask: 0,
    endMask: 0,
    ellipsisMask: 0,
    newAxisMask: 0,
    shrinkAxisMask: 0,
  };
  const add = (begin, end, stride, ...masks) => {
    for (const mask of masks.filter(Boolean)) attrs[mask] |= 1 << attrs.begin.length;
    attrs.begin.push(begin);
    attrs.end.push(end);
    attrs.strides.push(stride);
  };
  for (let axis = 0; axis < x.shape.length && (attrs.ellipsisMask || draw.chance(0.95));) {
    const length = x.shape[axis];
    const kind = draw.int(0, 9);
    if (kind === 0) {
      add(0, 0, 1, 'newAxisMask');
    } else if (kind === 1 && !attrs.ellipsisMask) {
      add(0, 0, 1, 'ellipsisMask');
      axis += draw.int(0, x.shape.length - axis);
    } else if (kind === 2 && length > 0) {
      add(anyAxis(draw, length), 0, 1, 'shrinkAxisMask');
      axis++;
    } else {
      const stride = draw.pick(1, 1, 1, 2, 2, -1, -1, 3, -2, 2 ** 31 - 1);
      const [low, high] = [draw.pick(0, 1, -length - 2, -length, -1e12), draw.pick(length, -1, length >> 1, 1e12)];
      const [begin, end] = stride > 0 === draw.chance(0.97) ? [low, high] : [high, low];
      add(begin, end, stride, draw.chance(0.3) && 'beginMask', draw.chance(0.3) && 'endMask');
      axis++;
    }
  }
  return { inputs: { x }, attrs };
}

export default {
  FlipLeftRight: {
    call: (draw) => ({ inputs: { image: anyTensor(draw, { rank: 4 }) } }),
    reference: ({ image }) => reversed(image, [2]),
  },
  Reverse: {
    call(draw) {
      const x = anyTensor(draw);
      const dims = x.shape.flatMap((_, axis) => draw.pick([], [axis], [axis - x.shape.length]));
      return { inputs: { x }, attrs: { dims } };
    },
    reference: ({ x }, { dims }) =>
      reversed(
        x,
        dims.map((axis) => fromStart(axis, x.shape.length)),
      ),
  },
  Slice: {
    call(draw) {
      const x = anyTensor(draw);
      const begin = x.shape.map((length) => draw.pick(0, draw.int(0, length >> 1)));
      const size = x.shape.map((length, axis) => draw.pick(-1, Math.ceil((length - begin[axis]) / draw.int(1, 3))));
      return { inputs: { x }, attrs: { begin, size: draw.chance(0.9) ? size : size.slice(0, 1) } };
    },
    reference: ({ x }, { begin, size }) =>
      remap(
        x,
        x.shape.map((length, axis) => (size[axis] >= 0 ? size[axis] : length - begin[axis])),
        (p) => p.map((i, axis) => i + begin[axis]),
      ),
  },
  StridedSlice: {
    call: stridedSliceCall,
    // tfjs-core resolves the masks.
    reference({ x }, a) {
      const masks = [a.beginMask, a.endMask, a.ellipsisMask, a.newAxisMask, a.shrinkAxisMask];
      const { begin, end, strides, finalShape } = tf.slice_util.sliceInfo(x.shape, a.begin, a.end, a.strides, ...masks);
      const lengths = begin.map((from, axis) => Math.max(0, Math.ceil((end[axis] - from) / strides[axis])));
      return { ...remap(x, lengths, (p) => p.map((i, axis) => begin[axis] + i * strides[axis])), shape: finalShape };
    },
  },
};
