// The geometry of the references comes from tfjs-core, and their arithmetic is plain loops.
import { tf } from '../../support/backend.mjs';
import { forEachPosition, sizeOf } from '../../support/plain.mjs';

const LOWEST = { bool: 0, float32: -Infinity, int32: -(2 ** 31) };

function geometry(shape, { filterSize, strides, pad, dimRoundingMode, dilations }) {
  const isPool = !dilations;
  const { computePool2DInfo, computePool3DInfo } = tf.backend_util;
  const compute = shape.length === 4 ? computePool2DInfo : computePool3DInfo;
  // With one number for `pad`, tfjs-core would size the width by the filter's height.
  const isNumber = typeof pad === 'number' && shape.length === 4;
  const padding = isNumber ? [0, pad, pad, 0].map((amount) => [amount, amount]) : pad;
  const info = compute(shape, filterSize, strides, dilations ?? 1, padding, dimRoundingMode);
  info.outShape = info.outShape.map((length) => Math.max(0, length));
  if (shape.length === 4 && sizeOf(filterSize) === 1 && `${info.outShape}` === `${shape}` && isPool) {
    return { outShape: shape, taps: [1, 1], strides: [1, 1], dilations: [1, 1], before: [0, 0], isIdentity: true };
  }
  const axes = (name) => ['Depth', 'Height', 'Width'].slice(5 - shape.length).map((axis) => info[name + axis]);
  const { front, top, left } = info.padInfo;
  return {
    outShape: info.outShape,
    taps: axes('filter'),
    strides: axes('stride'),
    dilations: axes('dilation'),
    // Unlike TensorFlow, tfjs-core lets 'same' padding go negative in 3-D.
    before: [front, top, left].slice(5 - shape.length).map((amount) => Math.max(0, amount)),
  };
}

/** For each output, the taps inside the image as [index in x, index in the filter]. */
function windowsOf(shape, attrs) {
  const { outShape, taps, strides, dilations, before } = geometry(shape, attrs);
  const channels = shape.at(-1);
  const windows = [];
  forEachPosition(outShape.slice(0, -1), ([image, ...pixel]) => {
    const inside = [];
    forEachPosition(taps, (tap, tapIndex) => {
      const from = tap.map((t, axis) => pixel[axis] * strides[axis] - before[axis] + t * dilations[axis]);
      if (from.some((at, axis) => at < 0 || at >= shape[axis + 1])) return;
      inside.push([from.reduce((index, at, axis) => index * shape[axis + 1] + at, image), tapIndex]);
    });
    for (let c = 0; c < channels; c++) windows.push(inside.map(([i, j]) => [i * channels + c, j * channels + c]));
  });
  return { outShape, windows, tapCount: sizeOf(taps) };
}

function drawWindow(draw, rank, { rounds = true, dilates = false } = {}) {
  const common = rank === 2 && draw.chance(0.4) && draw.pick([2, 2], [3, 1], [3, 2]);
  const filterSize = draw.list(rank, () => (common ? common[0] : draw.int(1, rank === 2 ? 5 : 3)));
  const strides = draw.list(rank, () => (common ? common[1] : draw.pick(1, 1, 2, 3)));
  const dilations = draw.list(rank, () => (dilates ? draw.int(1, 3) : 1));
  const sides = () => [draw.int(0, 3), draw.int(0, 3)];
  const pad = draw.pick('same', 'valid', draw.int(0, 2), rank === 2 ? [[0, 0], sides(), sides(), [0, 0]] : 'same');
  const attrs = { filterSize, strides, pad, ...(dilates && { dilations }) };
  if (rounds && typeof pad !== 'string') attrs.dimRoundingMode = draw.pick(undefined, 'floor', 'round', 'ceil');

  const extent = Math.max(...filterSize.map((taps, axis) => (taps - 1) * dilations[axis] + 1));
  const side = () => (pad === 'same' ? 1 : extent) + draw.int(0, rank === 2 ? 5 : 2);
  const [batch, channels] = draw.chance() ? [1, draw.pick(16, 17, 37)] : [draw.length(3), draw.length(5)];
  const shape = [batch, ...draw.list(rank, side), rank === 2 ? channels : Math.min(channels, 17)];
  // Tall images are laid on their side, and wide ones of few channels put several pixels in a vector.
  if (channels < 5 && draw.chance()) shape[draw.int(rank - 1, rank)] += draw.int(8, 40);
  return { shape, attrs, outShape: geometry(shape, attrs).outShape };
}

const drawContenders = (draw, shape, dtype) => draw.tensor(shape, dtype, { special: draw.chance(0.3) });

/** Each window's maximum and its tap. */
function winnersOf(x, attrs, { filter, lastWins = false } = {}) {
  const { outShape, windows } = windowsOf(x.shape, attrs);
  const add = x.dtype === 'int32' ? (a, b) => (a + b) | 0 : (a, b) => Math.fround(a + b);
  const winners = windows.map((taps) => {
    let [best, winner] = [LOWEST[x.dtype], taps[0]];
    for (const tap of taps) {
      const value = filter ? add(x.values[tap[0]], filter.values[tap[1]]) : x.values[tap[0]];
      if (value > best || (lastWins && value === best)) [best, winner] = [value, tap];
    }
    return { best, winner };
  });
  const maxima = { dtype: x.dtype, shape: outShape, values: winners.map(({ best }) => best) };
  return { maxima, taps: winners.map(({ winner }) => winner) };
}

/** Sums the [index, amount] pairs into a tensor. */
function scatter(shape, shares) {
  const values = new Array(sizeOf(shape)).fill(0);
  for (const [index, amount] of shares) values[index] += amount;
  return { dtype: 'float32', shape, values };
}

const routed = (shape, taps, side, dy) =>
  scatter(
    shape,
    taps.flatMap((tap, i) => (tap ? [[tap[side], dy.values[i]]] : [])),
  );

function forwardCall(draw, rank, dtypes, options) {
  const { shape, attrs } = drawWindow(draw, rank, options);
  return { inputs: { x: drawContenders(draw, shape, draw.pick(...dtypes)) }, attrs };
}

function gradientCall(draw, rank) {
  const { shape, attrs, outShape } = drawWindow(draw, rank);
  return { inputs: { dy: draw.tensor(outShape), input: drawContenders(draw, shape, 'float32') }, attrs };
}

const maxPool = (rank) => ({
  call: (draw) => forwardCall(draw, rank, ['float32', 'float32', 'int32', 'bool']),
  reference: ({ x }, attrs) => (geometry(x.shape, attrs).isIdentity ? x : winnersOf(x, attrs).maxima),
  tolerance: 1e-50, // lets either zero win a tie
});

const avgPool = (rank) => ({
  call(draw) {
    const { shape, attrs } = drawWindow(draw, rank);
    return { inputs: { x: draw.tensor(shape, draw.pick('float32', 'int32')) }, attrs };
  },
  reference({ x }, attrs) {
    const { outShape, windows } = windowsOf(x.shape, attrs);
    const values = windows.map((taps) => taps.reduce((mean, [i]) => mean + x.values[i] / taps.length, 0));
    return { dtype: 'float32', shape: outShape, values };
  },
  tolerance: 1e-6,
});

const maxPoolGrad = (rank) => ({
  call: (draw) => gradientCall(draw, rank),
  reference: ({ dy, input }, attrs) =>
    routed(input.shape, winnersOf(input, attrs, { lastWins: rank === 3 }).taps, 0, dy),
  tolerance: 1e-5,
});

const avgPoolGrad = (rank) => ({
  call: (draw) => gradientCall(draw, rank),
  reference({ dy, input }, attrs) {
    const { windows, tapCount } = windowsOf(input.shape, attrs);
    const divisor = (taps) => (Array.isArray(attrs.pad) ? tapCount : taps.length);
    return scatter(
      input.shape,
      windows.flatMap((taps, i) => taps.map(([index]) => [index, dy.values[i] / divisor(taps)])),
    );
  },
  tolerance: 1e-5,
});

function dilationCall(draw, dtype, withDy) {
  const { shape, attrs, outShape } = drawWindow(draw, 2, { rounds: false, dilates: true });
  const { filterSize, ...rest } = attrs;
  const inputs = { x: drawContenders(draw, shape, dtype), filter: draw.tensor([...filterSize, shape[3]], dtype) };
  return { inputs: withDy ? { ...inputs, dy: draw.tensor(outShape) } : inputs, attrs: rest };
}

const dilate = ({ x, filter }, attrs) => winnersOf(x, { ...attrs, filterSize: filter.shape.slice(0, 2) }, { filter });

const dilationGradient = (name, side) => ({
  call: (draw) => dilationCall(draw, 'float32', true),
  reference: (inputs, attrs) => routed(inputs[name].shape, dilate(inputs, attrs).taps, side, inputs.dy),
  tolerance: 1e-5,
});

export default {
  AvgPool: avgPool(2),
  AvgPool3D: avgPool(3),
  AvgPool3DGrad: avgPoolGrad(3),
  AvgPoolGrad: avgPoolGrad(2),
  Dilation2D: {
    call: (draw) => dilationCall(draw, draw.pick('float32', 'int32'), false),
    reference: (inputs, attrs) => dilate(inputs, attrs).maxima,
  },
  Dilation2DBackpropFilter: dilationGradient('filter', 1),
  Dilation2DBackpropInput: dilationGradient('x', 0),
  MaxPool: maxPool(2),
  MaxPool3D: maxPool(3),
  MaxPool3DGrad: maxPoolGrad(3),
  MaxPoolGrad: maxPoolGrad(2),
  MaxPoolWithArgmax: {
    call(draw) {
      const { inputs, attrs } = forwardCall(draw, 2, ['float32', 'int32'], { rounds: false });
      return { inputs, attrs: { ...attrs, includeBatchInIndex: draw.chance() } };
    },
    reference({ x }, attrs) {
      const { maxima, taps } = winnersOf(x, attrs);
      const period = sizeOf(x.shape.slice(attrs.includeBatchInIndex ? 0 : 1));
      return [maxima, { dtype: 'int32', shape: maxima.shape, values: taps.map((tap) => (tap ? tap[0] % period : -1)) }];
    },
  },
};
