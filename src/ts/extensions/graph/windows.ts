// Convolutions and pools, in groups and in either data format. What tfjs-converter gets right goes through the same ops.
import type { NamedTensorMap } from '@tensorflow/tfjs-core';
import { run } from '../run';
import type { AttrName } from './attrs';
import { applyFusion, FUSION_ATTRS, withFusion, type Fusion } from './fusion';
import {
  anyRank,
  channelsLast,
  isChannelsFirst,
  isOurs,
  numbersOf,
  padOf,
  spatial,
  tf,
  withChannelsLast,
} from './node';
import type { Attrs, Definition, Executor, Family, Tensor } from './node';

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
  strides: anyRank(spatial('strides', attrs)),
  pad: padOf(attrs, ownOrder),
  dilations: anyRank(spatial('dilations', attrs)),
});

/** tfjs's ops refuse a stride together with a dilation. Their kernels take them. */
const isStridedAndDilated = ({ strides, dilations }: Attrs): boolean =>
  [strides, dilations].every((steps) => steps?.some((step) => step > 1));

function conv2d(x: Tensor, filter: Tensor, attrs: Attrs, fusion?: Fusion): Tensor {
  const [dataFormat, axis] = isChannelsFirst(attrs) ? (['NCHW', -3] as const) : (['NHWC', -1] as const);
  const window = { ...windowOf(attrs, true), dataFormat };
  const groups = countGroups(x.shape[x.rank + axis], filter);
  const needsKernel = isStridedAndDilated(attrs);
  // The gradients of tfjs-core know nothing of groups.
  if ((groups > 1 || needsKernel) && isOurs() && !tf.engine().isTapeOn()) {
    const { bias, preluActivationWeights, ...activation } = fusion ?? {};
    const inputs = { x, filter, bias, preluActivationWeights } as NamedTensorMap;
    const options = { ...window, ...activation, groups };
    return tf.engine().runKernel<Tensor>(fusion ? 'FusedConv2D' : 'Conv2D', inputs, options);
  }
  if (groups === 1 && fusion && !needsKernel) {
    return tf.fused.conv2d({ x: anyRank(x), filter: anyRank(filter), ...window, ...fusion });
  }
  const y = byGroups(groups, x, filter, axis, (x, filter) =>
    needsKernel
      ? run('Conv2D', { x, filter }, window)
      : tf.conv2d(x, filter, window.strides, window.pad, dataFormat, window.dilations),
  );
  return fusion ? applyFusion(y, fusion, attrs) : y;
}

const conv3d: Executor = ([x, filter], attrs) =>
  withChannelsLast(x, attrs, (x: Tensor) => {
    const window = windowOf(attrs);
    return byGroups(countGroups(x.shape[x.rank - 1], filter), x, filter, -1, (x, filter) =>
      isStridedAndDilated(attrs)
        ? run('Conv3D', { x, filter }, { ...window, dataFormat: 'NDHWC' })
        : tf.conv3d(x, filter, window.strides, window.pad, 'NDHWC', window.dilations),
    );
  });

function depthwise([x, filter]: Tensor[], attrs: Attrs): Tensor {
  const { strides, pad, dilations } = windowOf(attrs);
  return withChannelsLast(x, attrs, (x) => tf.depthwiseConv2d(x, anyRank(filter), strides, pad, 'NHWC', dilations));
}

const fusedDepthwise: Executor = ([x, filter, ...args], attrs) =>
  withFusion(args, attrs, (fusion) =>
    isChannelsFirst(attrs) || isStridedAndDilated(attrs)
      ? applyFusion(depthwise([x, filter], attrs), fusion, attrs)
      : tf.fused.depthwiseConv2d({ x: anyRank(x), filter: anyRank(filter), ...windowOf(attrs), ...fusion }),
  );

const transposed =
  (kernel: string): Executor =>
  ([sizes, filter, dy], attrs) => {
    const isDilated = attrs.dilations && spatial('dilations', attrs).some((step, i) => step > 1 && filter.shape[i] > 1);
    if (isDilated && !isOurs()) throw new Error("dilations need the 'wasm' backend");
    const given = numbersOf(sizes);
    // Two sizes are the height and the width.
    const inputShape = given.length === 2 ? [dy.shape[0], ...given, filter.shape[2]!] : channelsLast(given, attrs);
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
      op(x, anyRank(spatial('ksize', attrs)), anyRank(spatial('strides', attrs)), padOf(attrs)),
    );

/** It pools over the pixels, or else over the channels. */
const maxPool: Executor = (inputs, attrs, call) => {
  const [ksize, strides] = [attrs.ksize, attrs.strides].map((list) => channelsLast(list ?? [1, 1, 1, 1], attrs));
  const depth = ksize[3];
  if (!(depth > 1)) return pool(tf.maxPool)(inputs, attrs, call);
  return withChannelsLast(inputs[0], attrs, (x: Tensor) => {
    const channels = x.shape[x.rank - 1];
    const isAlone = [ksize, strides].every((list) => tf.util.arraysEqual(list, [1, 1, 1, depth]));
    if (!isAlone || channels % depth !== 0 || attrs.explicit_paddings?.some(Boolean)) {
      throw new Error(
        `a window over the ${channels} channels must divide them, equal the strides and span one unpadded pixel, ` +
          `but ksize is [${attrs.ksize}] and strides is [${attrs.strides}]`,
      );
    }
    return tf.reshape(tf.max(tf.reshape(x, [x.size / depth, depth]), 1), [...x.shape.slice(0, -1), channels / depth]);
  });
};

export function windowNodes(): Family {
  const window: AttrName[] = ['data_format', 'explicit_paddings', 'padding', 'strides'];
  const convolution = (execute: Executor, more: AttrName[] = []): Definition => ({
    attrs: [...window, 'dilations', ...more],
    execute,
  });
  const pooling = (execute: Executor): Definition => ({ attrs: [...window, 'ksize'], execute });
  return {
    _FusedConv2D: convolution(
      ([x, filter, ...args], attrs) => withFusion(args, attrs, (fusion) => conv2d(x, filter, attrs, fusion)),
      FUSION_ATTRS,
    ),
    AvgPool: pooling(pool(tf.avgPool)),
    AvgPool3D: pooling(pool(tf.avgPool3d)),
    Conv2D: convolution(([x, filter], attrs) => conv2d(x, filter, attrs)),
    Conv2DBackpropInput: convolution(transposed('Conv2DBackpropInput')),
    Conv3D: convolution(conv3d),
    Conv3DBackpropInputV2: convolution(transposed('Conv3DBackpropInputV2')),
    DepthwiseConv2d: convolution(depthwise),
    DepthwiseConv2dNative: convolution(depthwise),
    FusedDepthwiseConv2dNative: convolution(fusedDepthwise, FUSION_ATTRS),
    MaxPool: pooling(maxPool),
    MaxPool3D: pooling(pool(tf.maxPool3d)),
  };
}
