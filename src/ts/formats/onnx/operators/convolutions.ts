// Convolutions, which run with their channels last. A filter that is a constant is stored as the kernels take it.
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  add,
  addIfAny,
  broadcastTo,
  concat,
  kernel,
  multiply,
  pad,
  reshape,
  slice,
  split,
  transpose,
} from '../kernels';
import { arranged, numbersOf, permuted, plain, plainIfAny } from '../layout';
import { LIST, operator, type Operators } from '../operator';
import { ensure, rankOf, sameNumbers, shapeOf, shapeOfRank, sizeOf, span, type Value } from '../values';
import { activated, matrixTransposed, product, type Activation } from './products';
import {
  forKernel,
  lengthsForKernel,
  kernelPadding,
  kernelSteps,
  onImages,
  paddingBefore,
  placeWindows,
  sweepsOf,
  tapPositions,
} from './windows';
import { WINDOW_ATTRIBUTES, type WindowAttributes } from './windows';

const filterOrder = (rank: number): number[] => (rank < 2 ? span(0, rank) : [...span(2, rank), 1, 0]);

export const CONV_ATTRIBUTES = { ...WINDOW_ATTRIBUTES, group: 1 };

/** The filter as the kernels take it, and its lengths along the spatial axes. */
function filterOf(x: Value, w: Value, { kernel_shape }: WindowAttributes): [filter: Tensor, taps: number[]] {
  const rank = rankOf(x);
  ensure(rank >= 3 && rank <= 5, () => `X must have one to three spatial axes, but has shape [${shapeOf(x)}]`);
  const [first, second, ...taps] = shapeOfRank(w, rank, 'W');
  ensure(
    !kernel_shape || sameNumbers(kernel_shape, taps),
    () => `kernel_shape is [${kernel_shape}], but W has shape [${shapeOf(w)}]`,
  );
  return [reshape(arranged(w, filterOrder(rank)), [...forKernel(1, taps), second, first]), taps];
}

/** For the kernels that have no groups. Both operands have the axis that is divided last. */
function byGroups(
  images: Tensor,
  filter: Tensor,
  groups: number,
  apply: (images: Tensor, filter: Tensor) => Tensor,
): Tensor {
  if (groups === 1) return apply(images, filter);
  const filters = split(filter, groups, -1);
  return concat(
    split(images, groups, -1).map((part, i) => apply(part, filters[i])),
    -1,
  );
}

function convolve([x, w, b]: Value[], attributes: WindowAttributes & { group: number }, ending?: Activation): Value {
  const [filter, taps] = filterOf(x, w, attributes);
  const [, channels, ...lengths] = shapeOf(x);
  const sweeps = placeWindows(lengths, taps, attributes);
  const amounts = sweeps.map(({ before, after }) => [before, after]);
  const window = { ...kernelSteps(sweeps), pad: amounts.flat().some(Boolean) ? kernelPadding(amounts) : 'valid' };
  const [groups, bias] = [attributes.group, plainIfAny(b)];
  return onImages(x, (images) => {
    if (taps.length === 3) {
      const sums = byGroups(images, filter, groups, (part, own) => kernel('Conv3D', { x: part, filter: own }, window));
      return activated(addIfAny(sums, bias), ending);
    }
    const [height, width, inputs, outputs] = filter.shape;
    if (groups === 1 || groups !== channels || inputs !== 1 || outputs % groups !== 0) {
      return kernel('FusedConv2D', { x: images, filter, bias }, { ...window, ...ending, groups });
    }
    const perChannel = reshape(filter, [height, width, channels, outputs / channels]);
    return kernel('FusedDepthwiseConv2D', { x: images, filter: perChannel, bias }, { ...window, ...ending });
  });
}

const TRANSPOSE_ATTRIBUTES = { ...CONV_ATTRIBUTES, output_padding: LIST, output_shape: LIST };

/** Where the windows neither overlap nor leave gaps, each pixel becomes a tile, by one product that takes in the bias. */
function spreadIntoTiles(
  images: Tensor,
  filter: Tensor,
  bias: Tensor | undefined,
  ending: Activation | undefined,
): Tensor {
  const [batch, rows, columns, channels] = images.shape;
  const [height, width, outputs, inputs] = filter.shape;
  const tileSize = height * width * outputs;
  const biases = bias && reshape(broadcastTo(bias, [height * width, outputs]), [tileSize]);
  const pixels = reshape(images, [batch * rows * columns, channels]);
  const tiles = product(pixels, matrixTransposed(reshape(filter, [tileSize, inputs])), biases, ending);
  const lines = transpose(reshape(tiles, [batch * rows, columns, height, width * outputs]), [0, 2, 1, 3]);
  return reshape(lines, [batch, rows * height, columns * width, outputs]);
}

/** It is the gradient of a convolution's input. */
const convTranspose = operator({
  inputs: [2, 3],
  attributes: TRANSPOSE_ATTRIBUTES,
  layouts: { 1: filterOrder },
  run([x, w, b], attributes, { ending }) {
    const { auto_pad, group, output_padding, output_shape } = attributes;
    const [filter, taps] = filterOf(x, w, attributes);
    const [batch, channels, ...lengths] = shapeOf(x);
    const sweeps = sweepsOf(taps, lengths.length, attributes);
    const axes = sweeps.map(({ stride, extent, before: given, after }, i) => {
      const reached = (lengths[i] - 1) * stride + extent;
      const whole = reached + (output_padding?.[i] ?? 0);
      const wanted =
        output_shape?.slice(-lengths.length)[i] ?? (auto_pad.startsWith('SAME') ? lengths[i] * stride : undefined);
      const before = wanted === undefined ? given : paddingBefore(Math.max(whole - wanted, 0), auto_pad);
      const length = wanted ?? whole - before - after;
      // The kernel fills less than a stride beyond what the windows reach, and zeros follow that.
      const computed = Math.min(length, reached - before + stride - 1);
      ensure(computed > 0, `the padding leaves nothing of axis ${i + 2}`);
      const tiles = extent === stride && taps[i] === stride && before === 0 && length === reached;
      return {
        computed,
        amounts: [before, Math.max(0, reached - before - computed)],
        zeros: [0, length - computed],
        tiles,
      };
    });
    const bias = plainIfAny(b);
    if (group === 1 && taps.length < 3 && axes.every(({ tiles }) => tiles)) {
      return onImages(x, (images) => spreadIntoTiles(images, filter, bias, ending));
    }
    const window = { ...kernelSteps(sweeps), pad: kernelPadding(axes.map(({ amounts }) => amounts)) };
    const spread = (name: string, dy: Tensor, own: Tensor): Tensor => {
      const inputShape = [batch, ...lengthsForKernel(axes, 'computed'), own.shape[own.rank - 2]];
      return kernel(name, { dy, filter: own }, { ...window, inputShape });
    };
    return onImages(x, (images) => {
      const [height, width, outputs] = filter.shape;
      const dense = taps.length === 3 ? 'Conv3DBackpropInputV2' : 'Conv2DBackpropInput';
      const result =
        taps.length < 3 && group > 1 && group === channels && outputs === 1
          ? spread('DepthwiseConv2dNativeBackpropInput', images, reshape(filter, [height, width, channels, 1]))
          : byGroups(images, filter, group, (part, own) => spread(dense, part, own));
      return activated(addIfAny(pad(result, kernelPadding(axes.map(({ zeros }) => zeros))), bias), ending);
    });
  },
});

/** Sums the columns into the places of the padded image that their taps cover. */
const col2Im = operator({
  since: 18,
  inputs: 3,
  attributes: { dilations: LIST, pads: LIST, strides: LIST },
  run([x, imageShape, blockShape], attributes) {
    const [lengths, taps] = [numbersOf(imageShape), numbersOf(blockShape)];
    const [batch, rows, blocks] = shapeOfRank(x, 3, 'the input');
    const sweeps = placeWindows(lengths, taps, attributes);
    const count = sizeOf(sweeps.map(({ places }) => places));
    ensure(
      count === blocks && rows % sizeOf(taps) === 0,
      () => `the shape [${shapeOf(x)}] does not hold ${count} blocks of [${taps}]`,
    );
    const padded = sweeps.map(({ before, after }, i) => before + lengths[i] + after);
    const rank = sweeps.length;
    const segmentIds = sweeps
      .map((sweep, i) => {
        const shape = span(0, 2 * rank).map((axis) => (axis === i ? sweep.taps : axis === rank + i ? sweep.places : 1));
        return multiply(reshape(transpose(tapPositions(sweep), [1, 0]), shape), sizeOf(padded.slice(i + 1)));
      })
      .reduce((a, b) => add(a, b));
    const channels = rows / sizeOf(taps);
    const columns = transpose(reshape(plain(x), [batch, channels, segmentIds.size]), [2, 0, 1]);
    const sums = kernel(
      'UnsortedSegmentSum',
      { x: columns, segmentIds: reshape(segmentIds, [segmentIds.size]) },
      { numSegments: sizeOf(padded) },
    );
    const image = slice(
      reshape(sums, [...padded, batch, channels]),
      sweeps.map(({ before }) => before),
      [...lengths, batch, channels],
    );
    return permuted(image, [...span(2, rank + 2), 0, 1]);
  },
});

export const CONVOLUTIONS: Operators = {
  Col2Im: col2Im,
  Conv: operator({
    inputs: [2, 3],
    attributes: CONV_ATTRIBUTES,
    layouts: { 1: filterOrder },
    run: (inputs, attributes, { ending }) => convolve(inputs, attributes, ending),
  }),
  ConvTranspose: convTranspose,

  'com.microsoft.FusedConv': operator({
    inputs: [2, 4],
    attributes: {
      ...CONV_ATTRIBUTES,
      activation: ['Identity', 'Clip', 'HardSigmoid', 'LeakyRelu', 'Relu', 'Sigmoid', 'Tanh'],
      activation_params: LIST,
    },
    expand([x, w, b, z], { activation, activation_params, ...rest }, emit) {
      const [alpha, beta] = activation_params ?? [];
      const [y] = emit('Conv', [x, w, b], rest);
      const [sum] = z ? emit('Add', [y, z]) : [y];
      return activation === 'Clip' ? emit('Clip', [sum, alpha, beta]) : emit(activation, [sum], { alpha, beta });
    },
  }),
};
