// Convolutions and pools, in groups and in either data format. What tfjs-converter gets right goes through the same ops.
import type { NamedTensorMap } from '@tensorflow/tfjs-core';
import { BackendWasm } from '../../backend/backend';
import { run } from '../run';
import { applyFusion, withFusion, type Fusion } from './fusion';
import { anyRank, channelsLast, isChannelsFirst, numbersOf, padOf, spatial, tf, withChannelsLast } from './node';
import type { Attrs, Executor, Family, Tensor } from './node';

/** Other backends' kernels ignore the attributes that tfjs does not define. */
const isOurs = (): boolean => tf.backend() instanceof BackendWasm;

function countGroups(channels: number, filter: Tensor): number {
  const [inChannels, outChannels] = filter.shape.slice(-2);
  const groups = channels === inChannels ? 1 : channels / inChannels;
  if (!Number.isInteger(groups) || outChannels % groups !== 0) {
    throw new Error(`${channels} input channels do not divide into groups for a filter of shape [${filter.shape}]`);
  }
  return groups;
}

/** Each group takes its part of the channels of `x`, and of the filter's outputs. */
function byGroups(
  groups: number,
  x: Tensor,
  filter: Tensor,
  axis: number,
  op: (x: never, filter: never) => Tensor,
): Tensor {
  if (groups === 1) return op(anyRank(x), anyRank(filter));
  const filters = tf.split(filter, groups, -1);
  const results = tf.split(x, groups, axis).map((part, i) => op(anyRank(part), anyRank(filters[i])));
  return tf.concat(results, axis);
}

const windowOf = (attrs: Attrs, ownOrder?: boolean): { strides: never; pad: 'same'; dilations: never } => ({
  strides: anyRank(spatial(attrs.strides, attrs)),
  pad: padOf(attrs, ownOrder),
  dilations: anyRank(spatial(attrs.dilations, attrs)),
});

function conv2d(x: Tensor, filter: Tensor, attrs: Attrs, fusion?: Fusion): Tensor {
  const [dataFormat, axis] = isChannelsFirst(attrs) ? (['NCHW', -3] as const) : (['NHWC', -1] as const);
  const window = { ...windowOf(attrs, true), dataFormat };
  const groups = countGroups(x.shape[x.rank + axis], filter);
  // Gradients know nothing of groups.
  if (groups > 1 && isOurs() && !tf.engine().isTapeOn()) {
    const { bias, preluActivationWeights, ...activation } = fusion ?? {};
    const inputs = { x, filter, bias, preluActivationWeights } as NamedTensorMap;
    const options = { ...window, ...activation, groups };
    return tf.engine().runKernel<Tensor>(fusion ? 'FusedConv2D' : 'Conv2D', inputs, options);
  }
  if (groups === 1 && fusion) return tf.fused.conv2d({ x: anyRank(x), filter: anyRank(filter), ...window, ...fusion });
  const y = byGroups(groups, x, filter, axis, (x, filter) =>
    tf.conv2d(x, filter, window.strides, window.pad, dataFormat, window.dilations),
  );
  return fusion ? applyFusion(y, fusion, attrs) : y;
}

const depthwise: Executor = ([x, filter], attrs) => {
  const { strides, pad, dilations } = windowOf(attrs);
  return withChannelsLast(x, attrs, (x) => tf.depthwiseConv2d(x, anyRank(filter), strides, pad, 'NHWC', dilations));
};

const transposed =
  (kernel: string): Executor =>
  ([sizes, filter, dy], attrs) => {
    const isDilated =
      attrs.dilations && spatial(attrs.dilations, attrs).some((step, i) => step > 1 && filter.shape[i] > 1);
    if (isDilated && !isOurs()) throw new Error("dilations need the 'wasm' backend");
    const inputShape = channelsLast(numbersOf(sizes), attrs);
    const groups = countGroups(inputShape[inputShape.length - 1], filter);
    inputShape[inputShape.length - 1] /= groups;
    const options = { ...windowOf(attrs), inputShape, dataFormat: 'NHWC' };
    return withChannelsLast(dy, attrs, (dy) =>
      byGroups(groups, dy, filter, -1, (dy, filter) => run(kernel, { dy, filter }, options)),
    );
  };

const pool =
  (op: (x: never, size: never, strides: never, pad: 'same') => Tensor): Executor =>
  ([x], attrs) =>
    withChannelsLast(x, attrs, (x) =>
      op(x, anyRank(spatial(attrs.ksize, attrs)), anyRank(spatial(attrs.strides, attrs)), padOf(attrs)),
    );

export const windowNodes = (): Family => ({
  _FusedConv2D: ([x, filter, ...args], attrs) => withFusion(args, attrs, (fusion) => conv2d(x, filter, attrs, fusion)),
  AvgPool: pool(tf.avgPool),
  AvgPool3D: pool(tf.avgPool3d),
  Conv2D: ([x, filter], attrs) => conv2d(x, filter, attrs),
  Conv2DBackpropInput: transposed('Conv2DBackpropInput'),
  Conv3D: ([x, filter], attrs) =>
    withChannelsLast(x, attrs, (x: Tensor) => {
      const { strides, pad, dilations } = windowOf(attrs);
      return byGroups(countGroups(x.shape[x.rank - 1], filter), x, filter, -1, (x, filter) =>
        tf.conv3d(x, filter, strides, pad, 'NDHWC', dilations),
      );
    }),
  Conv3DBackpropInputV2: transposed('Conv3DBackpropInputV2'),
  DepthwiseConv2d: depthwise,
  DepthwiseConv2dNative: depthwise,
  FusedDepthwiseConv2dNative: ([x, filter, ...args], attrs) =>
    withFusion(args, attrs, (fusion) =>
      isChannelsFirst(attrs)
        ? applyFusion(depthwise([x, filter], attrs) as Tensor, fusion, attrs)
        : tf.fused.depthwiseConv2d({ x: anyRank(x), filter: anyRank(filter), ...windowOf(attrs), ...fusion }),
    ),
  MaxPool: pool(tf.maxPool),
  MaxPool3D: pool(tf.maxPool3d),
});
