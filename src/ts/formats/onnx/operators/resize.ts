// Resampling. The common resizes of an image are one kernel, and any other is a gather along each axis in turn.
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  add,
  along,
  broadcastTo,
  cast,
  fill,
  gather,
  kernel,
  multiply,
  positions,
  reduce,
  reshape,
  round,
  select,
  stack,
  upload,
} from '../kernels';
import { arranged, channelsLast, inPlace, numbersOf, orderOf, permuted, plain } from '../layout';
import { FLAG, operator, type Operators } from '../operator';
import { ensure, rankOf, replaced, shapeOf, sizeOf, type Value } from '../values';
import { matrixTransposed, product } from './products';
import {
  nearestTaps,
  RESIZE_ATTRIBUTES,
  sourcesOf,
  weightedTaps,
  type ResizedAxis,
  type Resizing,
} from './resize_taps';
import { axesIn } from './slices';

/** An empty tensor stands for an input that is absent. */
const numbersIfAny = (value: Value | undefined): number[] | undefined =>
  value && sizeOf(shapeOf(value)) > 0 ? numbersOf(value) : undefined;

/** Those that change. */
function resizedAxes(shape: number[], [roi, scales, sizes]: (number[] | undefined)[], how: Resizing): ResizedAxis[] {
  const axes = axesIn(how.axes, shape.length);
  ensure(
    !scales !== !sizes && (scales ?? sizes)!.length === axes.length,
    `it needs either scales or sizes, for ${axes.length} axes`,
  );
  const ratios = scales ?? axes.map((axis, i) => sizes![i] / shape[axis]);
  const policy = sizes ? how.keep_aspect_ratio_policy : 'stretch';
  const common = policy === 'not_larger' ? Math.min(...ratios) : Math.max(...ratios);
  const crops = how.coordinate_transformation_mode === 'tf_crop_and_resize';
  return axes.flatMap((axis, i): ResizedAxis[] => {
    const [from, scale] = [shape[axis], policy === 'stretch' ? ratios[i] : common];
    const to = policy !== 'stretch' ? Math.round(from * scale) : (sizes?.[i] ?? Math.floor(Math.fround(from * scale)));
    ensure(to >= 0 && to < 2 ** 31 && (from > 0 || to === 0), `cannot resize a length of ${from} to ${to}`);
    const [start, end] = crops && roi ? [roi[i], roi[i + axes.length]] : [0, 1];
    return from === to && (scale === 1 || to === 0) && start === 0 && end === 1
      ? []
      : [{ axis, from, to, scale, region: [start, end] }];
  });
}

/** The kernel and its attributes, if one computes just this. */
function kernelFor(axes: ResizedAxis[], how: Resizing): [name: string, attributes: object] | undefined {
  const { mode, antialias, coordinate_transformation_mode: mapping } = how;
  if (mode === 'cubic' || mapping.startsWith('tf') || axes.some(({ to }) => to < 2)) return undefined;
  if (mode === 'nearest') {
    const repeats = (resized: ResizedAxis): boolean =>
      resized.to % resized.from === 0 &&
      nearestTaps(resized, how).every((tap, i) => tap === Math.floor((i * resized.from) / resized.to));
    return axes.every(repeats) ? ['ResizeNearestNeighbor', { halfPixelCenters: true }] : undefined;
  }
  if (axes.some(({ from, to, scale }) => Math.abs(from * scale - to) > 1e-6 * to || (antialias && to < from)))
    return undefined;
  return [
    'ResizeBilinear',
    { alignCorners: mapping === 'align_corners', halfPixelCenters: mapping.includes('half_pixel') },
  ];
}

function resizeAlong(x: Tensor, axis: number, resized: ResizedAxis, how: Resizing): Tensor {
  const { to } = resized;
  if (to === 0) return fill(replaced(x.shape, axis, 0), 0, x.dtype);
  if (how.mode === 'nearest') return gather(x, upload(nearestTaps(resized, how), [to], 'int32'), axis);
  const { count, places, weights } = weightedTaps(resized, how);
  const taps = gather(x, upload(places, [to, count], 'int32'), axis);
  const shares = upload(weights, [to, ...along(0, x.rank - axis, count)], 'float32');
  return reduce('Sum', multiply(taps, shares), [axis + 1]);
}

/** tf_crop_and_resize gives a value of its own where the region leaves the input. */
function extrapolated(x: Tensor, axis: number, resized: ResizedAxis, how: Resizing): Tensor {
  if (how.coordinate_transformation_mode !== 'tf_crop_and_resize') return x;
  const isInside = sourcesOf(resized, how).map((source) => Number(source >= 0 && source <= resized.from - 1));
  return select(upload(isInside, along(axis, x.rank, resized.to), 'bool'), x, how.extrapolation_value);
}

function resize(x: Value, limits: (number[] | undefined)[], how: Resizing): Value {
  const shape = shapeOf(x);
  const axes = resizedAxes(shape, limits, how);
  if (axes.length === 0) return x;
  const asGiven = (result: Tensor, { dtype }: Tensor): Tensor =>
    result.dtype === dtype ? result : cast(round(result), dtype);
  const movesOnly = (order: number[]): boolean => axes.every(({ axis }) => axis === order[1] || axis === order[2]);
  const order = shape.length === 4 ? [orderOf(x), channelsLast(4)].find(movesOnly) : undefined;
  const fast = order && kernelFor(axes, how);
  if (fast) {
    const images = arranged(x, order);
    const size = [order[1], order[2]].map((axis) => axes.find((resized) => resized.axis === axis)?.to ?? shape[axis]);
    const numeric = images.dtype === 'bool' ? cast(images, 'int32') : images;
    return permuted(asGiven(kernel(fast[0], { images: numeric }, { ...fast[1], size }), images), order);
  }
  return inPlace(x, (tensor, own) => {
    const eachAxis = (start: Tensor, step: typeof resizeAlong): Tensor =>
      axes.reduce((sofar, resized) => step(sofar, own.indexOf(resized.axis), resized, how), start);
    return asGiven(eachAxis(eachAxis(tensor, resizeAlong), extrapolated), tensor);
  });
}

/** As Upsample does it, and Resize in opset 10. */
const resizeByScales = (x: Value, scales: Value, mode: Resizing['mode']): Value =>
  resize(x, [undefined, numbersOf(scales)], { mode, coordinate_transformation_mode: 'asymmetric' } as Resizing);

/** The coordinates from -1 to 1 of the pixels along an axis. */
function normalizedPixels(length: number, axis: number, rank: number, isAligned: boolean): Tensor {
  const step = isAligned ? 2 / Math.max(length - 1, 1) : 2 / length;
  return add(multiply(cast(positions(length, axis, rank), 'float32'), step), isAligned ? -1 : step / 2 - 1);
}

export const RESIZES: Operators = {
  AffineGrid: operator({
    since: 20,
    inputs: 2,
    attributes: { align_corners: FLAG },
    run([theta, size], { align_corners }) {
      const [batch, , ...lengths] = numbersOf(size);
      const rank = lengths.length;
      const coordinates = lengths.map((length, axis) =>
        broadcastTo(normalizedPixels(length, axis, rank, align_corners === 1), lengths),
      );
      const points = stack([...coordinates.reverse(), fill(lengths, 1, 'float32')], rank);
      return reshape(product(reshape(points, [sizeOf(lengths), rank + 1]), matrixTransposed(theta)), [
        batch,
        ...lengths,
        rank,
      ]);
    },
  }),
  GridSample: operator({
    since: 16,
    inputs: 2,
    attributes: {
      align_corners: FLAG,
      mode: ['linear', 'bicubic', 'bilinear', 'cubic', 'nearest'],
      padding_mode: ['zeros', 'border', 'reflection'],
    },
    run([x, grid], { align_corners, mode, padding_mode }) {
      const order = channelsLast(rankOf(x));
      const images = arranged(x, order);
      const how = { mode: mode.replace(/^bi/, ''), padding: padding_mode, alignCorners: align_corners };
      return permuted(cast(kernel('GridSample', { images, grid: plain(grid) }, how), images.dtype), order);
    },
  }),
  Resize: operator({
    since: 10,
    inputs: [1, 4],
    attributes: RESIZE_ATTRIBUTES,
    refuses: ({ inputs }) => inputs.length < 2 && 'neither scales nor sizes',
    run: ([x, ...limits], how, { version }) =>
      version < 11 ? resizeByScales(x, limits[0], how.mode) : resize(x, limits.map(numbersIfAny), how),
  }),
  Upsample: operator({
    inputs: 2,
    attributes: { mode: ['nearest', 'bilinear', 'linear'] },
    formerAttributes: { scales: 1 },
    run: ([x, scales], { mode }) => resizeByScales(x, scales, mode === 'nearest' ? mode : 'linear'),
  }),
};
