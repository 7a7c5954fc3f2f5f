// Matrix products and convolutions.
import { add, type Tensor } from '@tensorflow/tfjs-core';
import type { Form } from '../constants';
import { define, type Operator, type Operators, type Site } from '../operator';
import { activation, choice, dilation, flag, int, moot, padding, type Options } from '../options';
import { kernel, numbersOf, reshape, transpose } from '../tensors';
import { BATCH_OPTIONS, byteBatchProduct, BYTES } from './compact_weights';
import { fullyConnected, pointwiseConvolution } from './packed_products';
import { SPARSE } from './sparse_products';

// A file's filters are [out, height, width, in], and its depthwise ones [1, height, width, out].
const FILTER: Form = (filter) => transpose(filter, [1, 2, 3, 0]);
const TRANSPOSED_FILTER: Form = (filter) => transpose(filter, [1, 2, 0, 3]);
const DEPTHWISE_FILTER: Form = (filter) => reshape(filter, [...filter.shape.slice(1), 1]);

const STRIDED = { padding, stride_w: int, stride_h: int };
const DILATED = { fused_activation_function: activation, dilation_w_factor: dilation, dilation_h_factor: dilation };
const VOLUME = {
  padding,
  stride_d: int,
  stride_w: int,
  stride_h: int,
  fused_activation_function: activation,
  dilation_d_factor: dilation,
  dilation_w_factor: dilation,
  dilation_h_factor: dilation,
};

const planeAttrs = (options: Options<typeof STRIDED & typeof DILATED>): object => ({
  pad: options.padding,
  strides: [options.stride_h, options.stride_w],
  dilations: [options.dilation_h_factor, options.dilation_w_factor],
});

const volumeAttrs = (options: Options<typeof VOLUME>): object => ({
  pad: options.padding,
  strides: [options.stride_d, options.stride_h, options.stride_w],
  dilations: [options.dilation_d_factor, options.dilation_h_factor, options.dilation_w_factor],
});

/** The interpreter guesses what such integers stand for. `first` is the position of the first operand. */
function checkOperands({ inputs, outputs, refuse }: Pick<Site, 'inputs' | 'outputs' | 'refuse'>, first = 0): void {
  const operands = inputs.slice(first).filter(Boolean);
  if ([...operands, ...outputs].some(({ dtype }) => dtype !== 'float32')) refuse('integers that have no scale');
  if (outputs[0].type === 'float32' && operands.some(({ type }) => type === 'uint8')) {
    refuse('uint8 weights and a float result');
  }
}

const withBias = (x: Tensor, bias: Tensor | undefined): Tensor => (bias ? add(x, bias) : x);

/** x * weights' + bias */
export const dense = (a: Tensor, b: Tensor, bias?: Tensor, activation = 'linear'): Tensor =>
  kernel('_FusedMatMul', { a, b, bias }, { transposeB: true, activation });

export const PRODUCTS: Operators = {
  BATCH_MATMUL: define({
    inputs: 2,
    options: BATCH_OPTIONS,
    variants: [byteBatchProduct],
    prepare(site) {
      checkOperands(site);
      const attrs = { transposeA: site.options.adj_x, transposeB: site.options.adj_y };
      return ([a, b]) => kernel('BatchMatMul', { a, b }, attrs);
    },
  }),
  CONV_2D: define({
    inputs: [2, 3],
    options: { ...STRIDED, ...DILATED, quantized_bias_type: moot },
    operands: [0, [FILTER, 1], 2],
    variants: [SPARSE, BYTES].map(pointwiseConvolution),
    fuses: true,
    prepare(site) {
      checkOperands(site);
      const attrs = { ...planeAttrs(site.options), activation: site.activation };
      return ([x, filter, bias]) => {
        const groups = x.shape[3]! / filter.shape[2]!;
        return kernel('FusedConv2D', { x, filter, bias }, groups > 1 ? { ...attrs, groups } : attrs);
      };
    },
  }),
  CONV_3D: define({
    inputs: [2, 3],
    options: VOLUME,
    run: ([x, filter, bias], options) => withBias(kernel('Conv3D', { x, filter }, volumeAttrs(options)), bias),
  }),
  CONV_3D_TRANSPOSE: define({
    inputs: [3, 4],
    options: VOLUME,
    run([shape, filter, dy, bias], options) {
      const attrs = { ...volumeAttrs(options), inputShape: numbersOf(shape) };
      return withBias(kernel('Conv3DBackpropInputV2', { dy, filter }, attrs), bias);
    },
  }),
  DEPTHWISE_CONV_2D: define({
    inputs: [2, 3],
    options: { ...STRIDED, depth_multiplier: moot, ...DILATED },
    operands: [0, [DEPTHWISE_FILTER, 1], 2],
    fuses: true,
    prepare(site) {
      checkOperands(site);
      const attrs = { ...planeAttrs(site.options), activation: site.activation };
      return ([x, taps, bias]) => {
        const [height, width, outChannels] = taps.shape;
        const filter = outChannels === x.shape[3] ? taps : reshape(taps, [height, width, x.shape[3]!, -1]);
        return kernel('FusedDepthwiseConv2D', { x, filter, bias }, attrs);
      };
    },
  }),
  FULLY_CONNECTED: define({
    inputs: [2, 3],
    options: {
      fused_activation_function: activation,
      weights_format: choice(['DEFAULT'], ['SHUFFLED4x16INT8']),
      keep_num_dims: flag,
      asymmetric_quantize_inputs: moot,
      quantized_bias_type: moot,
    },
    variants: [SPARSE, BYTES].map(fullyConnected),
    fuses: true,
    prepare(site) {
      checkOperands(site);
      return ([x, weights, bias]) => {
        const [units, depth] = weights.shape;
        const rows = x.rank === 2 && x.shape[1] === depth ? x : reshape(x, [-1, depth]);
        const y = dense(rows, weights, bias, site.activation);
        return site.options.keep_num_dims && x.rank !== 2 ? reshape(y, [...x.shape.slice(0, -1), units]) : y;
      };
    },
  }),
  TRANSPOSE_CONV: define({
    inputs: [3, 4],
    options: { ...STRIDED, fused_activation_function: activation, quantized_bias_type: moot },
    operands: [0, [TRANSPOSED_FILTER, 1], 2, 3],
    prepare(site) {
      checkOperands(site, 1);
      const { padding: pad, stride_h, stride_w } = site.options;
      return ([shape, filter, dy, bias]) => {
        const attrs = { pad, strides: [stride_h, stride_w], inputShape: numbersOf(shape) };
        return withBias(kernel('Conv2DBackpropInput', { dy, filter }, attrs), bias);
      };
    },
  }),
};

/** MediaPipe's. Its options are a C struct of three ints: the padding, and the strides along the width and height. */
export const Convolution2DTransposeBias: Operator = {
  inputs: 3,
  operands: [0, [TRANSPOSED_FILTER, 1], 2],
  prepare(site) {
    checkOperands(site);
    const [SAME, VALID] = [1, 2];
    const bytes = site.customOptions();
    if (bytes.length !== 12) throw new Error(`${bytes.length} bytes of options`);
    const [mode, ...reversed] = new Int32Array(bytes.buffer);
    if (mode !== SAME && mode !== VALID) throw new Error(`padding ${mode}`);
    const strides = reversed.reverse();
    return ([dy, filter, bias]) => {
      const inputShape = [dy.shape[0], 0, 0, filter.shape[2]];
      const pad = inputShape.map(() => [0, 0]);
      strides.forEach((stride, i) => {
        const [length, taps] = [dy.shape[i + 1], filter.shape[i]];
        const cropped = mode === SAME ? Math.max(0, taps - 1 - ((length - 1) % stride)) : 0;
        inputShape[i + 1] = stride * (length - 1) + taps - cropped;
        pad[i + 1] = [Math.floor(cropped / 2), Math.ceil(cropped / 2)];
      });
      return add(kernel('Conv2DBackpropInput', { dy, filter }, { pad, strides, inputShape }), bias);
    };
  },
};
