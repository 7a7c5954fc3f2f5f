import { convolve, finish, withFusion } from './reference.mjs';

const UNIT = { min: -1, max: 1 };

/** Half are of the kinds that models have, which take the fast paths; the rest mix every attribute. */
function convolutionCall(draw, spatialRank, depthwise, groups) {
  const usual = spatialRank === 2 && draw.chance();
  const taps = usual
    ? draw.pick([1, 1], [3, 3], [3, 3], [3, 3], [5, 5], [1, 7], [7, 1], [3, 5], [1, 3])
    : draw.list(spatialRank, () => draw.int(1, 7 - spatialRank));
  const strides = usual ? draw.pick(1, 1, 1, 2) : draw.list(spatialRank, () => draw.pick(1, 1, 2, 3));
  const dilations = usual ? 1 : draw.list(spatialRank, () => draw.pick(1, 1, 2));
  const channelsFirst = draw.chance(0.2);
  const amounts = draw.list(spatialRank, () => [draw.int(0, 3), draw.int(0, 3)]);
  const explicit = channelsFirst ? [[0, 0], [0, 0], ...amounts] : [[0, 0], ...amounts, [0, 0]];
  const pad = draw.pick('same', 'same', 'valid', ...(spatialRank === 2 ? [draw.int(0, 2), explicit] : []));
  const lengths = draw.list(spatialRank, () => draw.length(spatialRank === 2 ? 17 : 7));
  const channels = usual ? draw.pick(3, 16, 17, 24, 37) : draw.length(17);
  const width = depthwise ? draw.pick(1, 1, 1, 2, 3) : usual ? draw.pick(1, 4, 16, 19, 37) : draw.length(17);
  const batch = draw.pick(1, 1, 2);
  const allChannels = channels * (groups ?? 1);
  const shape = channelsFirst ? [batch, allChannels, ...lengths] : [batch, ...lengths, allChannels];
  const x = draw.tensor(shape, 'float32', UNIT);
  if (x.values.length > 0 && draw.chance(0.15)) {
    x.values[draw.int(0, x.values.length - 1)] = draw.pick(NaN, Infinity, -Infinity);
  }
  const spatial = spatialRank === 2 ? 'HW' : 'DHW';
  return {
    inputs: { x, filter: draw.tensor([...taps, channels, width * (groups ?? 1)], 'float32', UNIT) },
    attrs: {
      strides,
      dilations,
      pad,
      groups,
      dataFormat: channelsFirst ? `NC${spatial}` : `N${spatial}C`,
      dimRoundingMode: typeof pad === 'string' ? undefined : draw.pick(undefined, 'floor', 'round', 'ceil'),
    },
  };
}

const plain = (spatialRank, depthwise) => ({
  call: (draw) => convolutionCall(draw, spatialRank, depthwise),
  reference: (inputs, attrs) => convolve(inputs, attrs, depthwise),
  tolerance: 1e-4,
});

const fused = (depthwise) => ({
  call(draw) {
    const call = convolutionCall(draw, 2, depthwise, depthwise ? undefined : draw.pick(undefined, undefined, 2, 3));
    const { x, filter } = call.inputs;
    // The reference on no images gives the shape at no cost.
    const { shape } = convolve({ x: { ...x, shape: x.shape.with(0, 0) }, filter }, call.attrs, depthwise);
    return withFusion(draw, call, shape.with(0, x.shape[0]), call.attrs.dataFormat === 'NCHW' ? 1 : 3);
  },
  reference: (inputs, attrs) => finish(convolve(inputs, attrs, depthwise), inputs, attrs),
  tolerance: 1e-4,
});

export default {
  Conv2D: plain(2, false),
  Conv3D: plain(3, false),
  DepthwiseConv2dNative: plain(2, true),
  FusedConv2D: fused(false),
  FusedDepthwiseConv2D: fused(true),
};
