import forward from './forward.generators.mjs';
import { convolutionGradient } from './gradient-reference.mjs';
import { convolve } from './reference.mjs';

const UNIT = { min: -1, max: 1 };

/** A call of the forward kernel with only the attributes that its gradients have, and a dy for it. */
function forwardCall(draw, name, depthwise) {
  const call = forward[name].call(draw);
  let { x, filter } = call.inputs;
  const { dataFormat, ...attrs } = call.attrs;
  if (name !== 'Conv3D') {
    attrs.dataFormat = dataFormat;
  } else if (dataFormat[1] === 'C') {
    const [batch, channels, ...spatial] = x.shape;
    x = { ...x, shape: [batch, ...spatial, channels] };
  }
  const { shape } = convolve({ x: { ...x, shape: x.shape.with(0, 0) }, filter }, attrs, depthwise);
  // tfjs-core drops the rounding mode on the way to a gradient.
  if (draw.chance()) attrs.dimRoundingMode = undefined;
  return { x, filter, dy: draw.tensor(shape.with(0, x.shape[0]), 'float32', UNIT), attrs };
}

function gradientOf(operand, name) {
  const depthwise = name.startsWith('Depthwise');
  return {
    call(draw) {
      const { x, filter, dy, attrs } = forwardCall(draw, name, depthwise);
      if (operand === 'filter') return { inputs: { x, dy }, attrs: { ...attrs, filterShape: filter.shape } };
      if (dy.values.length > 0 && draw.chance(0.15)) {
        dy.values[draw.int(0, dy.values.length - 1)] = draw.pick(NaN, Infinity, -Infinity);
      }
      return { inputs: { dy, filter }, attrs: { ...attrs, inputShape: x.shape } };
    },
    reference: (inputs, attrs) => convolutionGradient(inputs, attrs, depthwise),
    tolerance: 1e-4,
  };
}

export default {
  Conv2DBackpropFilter: gradientOf('filter', 'Conv2D'),
  Conv2DBackpropInput: gradientOf('input', 'Conv2D'),
  Conv3DBackpropFilterV2: gradientOf('filter', 'Conv3D'),
  Conv3DBackpropInputV2: gradientOf('input', 'Conv3D'),
  DepthwiseConv2dNativeBackpropFilter: gradientOf('filter', 'DepthwiseConv2dNative'),
  DepthwiseConv2dNativeBackpropInput: gradientOf('input', 'DepthwiseConv2dNative'),
};
