import { at, build, forEachPosition, indexOf } from '../../support/plain.mjs';
import { floats, imageShape } from './images.mjs';

function resizeAttrs(draw) {
  const mode = draw.pick('plain', 'alignCorners', 'halfPixelCenters');
  const size = [draw.length(13), draw.length(17)];
  return { size, alignCorners: mode === 'alignCorners', halfPixelCenters: mode === 'halfPixelCenters' };
}

/** The [index, weight] pairs of the elements around a position. */
function linearTaps(position, length) {
  const inside = Math.min(Math.max(position, 0), length - 1);
  const low = Math.floor(inside);
  return [
    [low, low + 1 - inside],
    [Math.ceil(inside), inside - low],
  ];
}

const { fround } = Math;

/** The cubic that has the slope `a` at 1, on a position rounded to 1/1024. */
function cubicTaps(position, length, halfPixelCenters) {
  const a = halfPixelCenters ? -0.5 : -0.75;
  const cubic = (x) => (x <= 1 ? (a + 2) * x ** 3 - (a + 3) * x ** 2 + 1 : a * (x - 1) * (x - 2) ** 2);
  const rounded = Math.round(position * 1024) / 1024;
  const around = [-1, 0, 1, 2].map((k) => Math.floor(position) + k);
  const taps = around
    .filter((j) => !halfPixelCenters || (j >= 0 && j < length))
    .map((j) => [j, cubic(Math.abs(j - rounded))]);
  const total = taps.reduce((sum, [, weight]) => sum + weight, 0);
  return taps.map(([j, weight]) => [Math.min(Math.max(j, 0), length - 1), weight / total]);
}

function resizeTaps(method, i, from, to, { alignCorners, halfPixelCenters }) {
  const scale = alignCorners && to > 1 ? (from - 1) / (to - 1) : from / to;
  const half = halfPixelCenters ? 0.5 : 0;
  if (method === 'bilinear') return linearTaps(scale * (i + half) - half, from);
  const position = fround(fround(scale) * (i + half));
  if (method === 'bicubic') return cubicTaps(fround(position - half), from, halfPixelCenters);
  return [[Math.min(from - 1, (alignCorners ? Math.round : Math.floor)(position)), 1]];
}

function forEachTap(rows, columns, f) {
  for (const [y, down] of rows) for (const [x, across] of columns) f(y, x, down * across);
}

function weightedSum(image, b, c, rows, columns) {
  let sum = 0;
  forEachTap(rows, columns, (y, x, weight) => (sum += weight * at(image, b, y, x, c)));
  return sum;
}

function cropTaps(i, from, to, length, count, method) {
  const position = (length - 1) * (count === 1 ? (from + to) / 2 : from + ((to - from) * i) / (count - 1));
  if (!(position > -1e-12 && position < length - 1 + 1e-12)) return undefined;
  return method === 'nearest' ? [[Math.round(position), 1]] : linearTaps(position, length);
}

/** The transpose of the forward op, which is linear. */
const resizeGrad = (method) => ({
  call(draw) {
    const images = draw.tensor(imageShape(draw));
    const attrs = resizeAttrs(draw);
    return { inputs: { images, dy: draw.tensor([images.shape[0], ...attrs.size, images.shape[3]]) }, attrs };
  },
  reference({ images: { shape }, dy }, attrs) {
    const dx = build('float32', shape, () => 0);
    const taps = (i, axis) => resizeTaps(method, i, shape[axis], dy.shape[axis], attrs);
    forEachPosition(dy.shape, ([b, row, column, c], i) => {
      forEachTap(taps(row, 1), taps(column, 2), (y, x, weight) => {
        dx.values[indexOf(shape, [b, y, x, c])] += weight * dy.values[i];
      });
    });
    return dx;
  },
  tolerance: 2e-5,
});

export default {
  CropAndResize: {
    call(draw) {
      const image = draw.tensor(imageShape(draw), draw.pick('float32', 'float32', 'int32', 'bool'));
      const count = draw.length(4);
      const method = draw.pick('bilinear', 'nearest');
      // Round corners put samples halfway between two pixels, where either is the nearest.
      const roundCorners = method === 'bilinear' && draw.chance();
      const corner = () => draw.pick(0, 0, 1, 1, 1, 0.5, -0.25, 1.5, NaN, 4);
      const boxes = roundCorners
        ? floats([count, 4], draw.list(4 * count, corner))
        : draw.tensor([count, 4], 'float32', { min: -0.3, max: 1.3 });
      return {
        inputs: { image, boxes, boxInd: draw.tensor([count], 'int32', { min: 0, max: image.shape[0] - 1 }) },
        attrs: { cropSize: [draw.int(1, 9), draw.int(1, 13)], method, extrapolationValue: draw.pick(0, -7.5) },
      };
    },
    reference: ({ image, boxes, boxInd }, { cropSize, method, extrapolationValue }) =>
      build('float32', [boxInd.shape[0], ...cropSize, image.shape[3]], (box, y, x, c) => {
        const [top, left, bottom, right] = boxes.values.slice(4 * box, 4 * box + 4);
        const rows = cropTaps(y, top, bottom, image.shape[1], cropSize[0], method);
        const columns = cropTaps(x, left, right, image.shape[2], cropSize[1], method);
        return rows && columns ? weightedSum(image, boxInd.values[box], c, rows, columns) : extrapolationValue;
      }),
    tolerance: 2e-6,
  },
  ResizeBicubic: {
    call: (draw) => ({
      inputs: { images: draw.tensor(imageShape(draw), draw.pick('float32', 'float32', 'int32')) },
      attrs: resizeAttrs(draw),
    }),
    reference: ({ images }, attrs) =>
      build('float32', [images.shape[0], ...attrs.size, images.shape[3]], (b, y, x, c) => {
        const taps = (i, axis) => resizeTaps('bicubic', i, images.shape[axis + 1], attrs.size[axis], attrs);
        return weightedSum(images, b, c, taps(y, 0), taps(x, 1));
      }),
    tolerance: 1e-5,
  },
  ResizeBicubicGrad: resizeGrad('bicubic'),
  ResizeBilinear: {
    call: (draw) => ({
      inputs: { images: draw.tensor(imageShape(draw), draw.pick('float32', 'float32', 'int32', 'bool')) },
      attrs: resizeAttrs(draw),
    }),
    tolerance: 2e-6,
  },
  ResizeBilinearGrad: resizeGrad('bilinear'),
  ResizeNearestNeighbor: {
    call: (draw) => ({
      inputs: { images: draw.tensor(imageShape(draw), draw.pick('float32', 'int32'), { special: true }) },
      attrs: resizeAttrs(draw),
    }),
    reference: ({ images }, attrs) =>
      build(images.dtype, [images.shape[0], ...attrs.size, images.shape[3]], (b, y, x, c) => {
        const nearest = (i, axis) => resizeTaps('nearest', i, images.shape[axis + 1], attrs.size[axis], attrs)[0][0];
        return at(images, b, nearest(y, 0), nearest(x, 1), c);
      }),
  },
  ResizeNearestNeighborGrad: resizeGrad('nearest'),
};
