// Plain float64 loops for the convolutions and their fused bias and activation.
import { at, build } from '../../support/plain.mjs';

const tuple = (value, count) => (Array.isArray(value) ? value : new Array(count).fill(value));

/** The output length and leading padding of each spatial axis. */
function geometry(lengths, taps, { strides, dilations = 1, pad, dimRoundingMode = 'floor' }, channelsFirst) {
  const [steps, gaps] = [tuple(strides, taps.length), tuple(dilations, taps.length)];
  const extents = taps.map((count, i) => (count - 1) * gaps[i] + 1);
  return lengths.map((length, i) => {
    const axis = { length, taps: taps[i], stride: steps[i], dilation: gaps[i] };
    if (pad === 'same') {
      const out = Math.ceil(length / steps[i]);
      return { ...axis, out, before: Math.max(0, (out - 1) * steps[i] + extents[i] - length) >> 1 };
    }
    const [before, after] = Array.isArray(pad) ? pad[i + (channelsFirst ? 2 : 1)] : tuple(pad === 'valid' ? 0 : pad, 2);
    const round = pad === 'valid' ? Math.floor : Math[dimRoundingMode];
    return {
      ...axis,
      before,
      out: Math.max(0, round((length + before + after - extents[i]) / steps[i] + 1)),
    };
  });
}

/** The [input pixel, tap] pairs of one output pixel that lie inside the input. */
function tapsOf(axes, position) {
  return axes.reduce(
    (pairs, { length, taps, stride, dilation, before }, i) =>
      pairs.flatMap(([pixel, tap]) =>
        Array.from({ length: taps }, (_, t) => [position[i] * stride - before + t * dilation, t])
          .filter(([place]) => place >= 0 && place < length)
          .map(([place, t]) => [pixel * length + place, tap * taps + t]),
      ),
    [[0, 0]],
  );
}

export function convolve({ x, filter }, attrs, depthwise = false) {
  const channelsFirst = attrs.dataFormat?.[1] === 'C';
  const lengths = channelsFirst ? x.shape.slice(2) : x.shape.slice(1, -1);
  const axes = geometry(lengths, filter.shape.slice(0, -2), attrs, channelsFirst);
  const [channels, width] = filter.shape.slice(-2);
  const groups = depthwise ? 1 : (attrs.groups ?? 1);
  const pixels = lengths.reduce((a, b) => a * b);
  const [pixelStride, channelStride] = channelsFirst ? [1, pixels] : [groups * channels, 1];
  const shape = [x.shape[0], ...axes.map((axis) => axis.out)];
  shape.splice(channelsFirst ? 1 : shape.length, 0, depthwise ? channels * width : width);

  const known = new Map();
  return build('float32', shape, (image, ...position) => {
    const k = channelsFirst ? position.shift() : position.pop();
    const key = position.reduce((index, place, i) => index * axes[i].out + place, 0);
    if (!known.has(key)) known.set(key, tapsOf(axes, position));
    const [first, end] = depthwise ? [Math.floor(k / width), Math.floor(k / width) + 1] : [0, channels];
    const group = depthwise ? 0 : Math.floor((k * groups) / width);
    let sum = 0;
    for (const [pixel, tap] of known.get(key)) {
      const from = image * pixels * groups * channels + pixel * pixelStride + group * channels * channelStride;
      for (let c = first; c < end; c++) {
        sum += x.values[from + c * channelStride] * filter.values[(tap * channels + c) * width + (k % width)];
      }
    }
    return sum;
  });
}

export const ACTIVATIONS = {
  elu: (x) => (x < 0 ? Math.expm1(x) : x),
  leakyrelu: (x, slope) => (x < 0 ? slope * x : x),
  linear: (x) => x,
  prelu: (x, slope) => (x < 0 ? slope * x : x),
  relu: (x) => Math.max(x, 0),
  relu6: (x) => Math.min(Math.max(x, 0), 6),
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
};

export function finish(result, { bias, preluActivationWeights }, { activation, leakyreluAlpha, dataFormat }) {
  const aligned = (t) => (dataFormat === 'NCHW' && t.shape.length === 1 ? { ...t, shape: [t.shape[0], 1, 1] } : t);
  return build('float32', result.shape, (...p) => {
    const slope = activation === 'prelu' ? at(aligned(preluActivationWeights), ...p) : leakyreluAlpha;
    return ACTIVATIONS[activation](at(result, ...p) + (bias ? at(aligned(bias), ...p) : 0), slope);
  });
}

/** Adds a bias and an activation to a call whose result has `shape`. */
export function withFusion(draw, { inputs, attrs }, shape, channelAxis = shape.length - 1) {
  const operand = () => {
    const general = shape.map((length) => (draw.chance() ? 1 : length));
    return draw.tensor(draw.pick([shape[channelAxis]], [shape[channelAxis]], [], general));
  };
  const activation = draw.pick(...Object.keys(ACTIVATIONS));
  return {
    inputs: {
      ...inputs,
      bias: draw.chance(0.8) ? operand() : undefined,
      preluActivationWeights: activation === 'prelu' ? operand() : undefined,
    },
    attrs: { ...attrs, activation, leakyreluAlpha: 0.25 },
  };
}
