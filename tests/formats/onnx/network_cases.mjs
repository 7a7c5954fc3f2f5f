// The cases for the layers of networks: products, convolutions, pools, resizes, norms, attention and quantisation.
import { constant, f32, fed, floats, ints, node, op, positive, scalar, weights } from './write.mjs';

const each = (names, make) => names.split(' ').map(make);
const since = (opset, outputs) => ({ opset, outputs });
const image = () => f32(2, 4, 7, 6);

const PRODUCTS = [
  ...[
    [
      [2, 1, 3, 4],
      [5, 4, 2],
    ],
    [[4], [2, 4, 3]],
    [[2, 3, 4], [4]],
    [[4], [4]],
  ].map(([a, b]) => op('MatMul', [f32(...a), f32(...b)])),
  op('MatMul', [f32(2, 3, 4), op('Transpose', [f32(2, 5, 4)], { perm: [0, 2, 1] })]),
  op('Gemm', [f32(3, 4), weights(5, 4), weights(5)], { transB: 1 }),
  op('Gemm', [f32(4, 3), f32(4, 5), f32(3, 1)], { transA: 1, alpha: 0.5, beta: 2 }),
];

const CONVOLUTIONS = [
  op('Conv', [image(), weights(5, 4, 3, 2), weights(5)], { pads: [1, 0, 2, 1], strides: [2, 1], dilations: [1, 2] }),
  ...each('SAME_LOWER SAME_UPPER VALID', (auto_pad) =>
    op('Conv', [image(), f32(3, 4, 2, 3)], { auto_pad, strides: [2, 2] }),
  ),
  op('Conv', [image(), weights(6, 2, 3, 3)], { group: 2 }),
  op('Conv', [image(), weights(8, 1, 3, 3), weights(8)], { group: 4, pads: [1, 1, 1, 1] }),
  op('Conv', [f32(2, 3, 20), weights(4, 3, 5), weights(4)], { strides: [3], pads: [2, 1] }),
  op('Conv', [f32(1, 4, 4, 5, 3), weights(6, 2, 2, 3, 2), weights(6)], { group: 2, pads: [1, 0, 1, 0, 1, 1] }),
  op('ConvTranspose', [image(), weights(4, 3, 3, 2), weights(3)], {
    strides: [2, 3],
    pads: [1, 0, 0, 1],
    output_padding: [1, 2],
  }),
  ...each('SAME_LOWER SAME_UPPER', (auto_pad) =>
    op('ConvTranspose', [image(), f32(4, 2, 3, 3)], { auto_pad, strides: [2, 2] }),
  ),
  op('ConvTranspose', [image(), weights(4, 3, 2, 2)], { group: 2, dilations: [2, 1] }),
  op('ConvTranspose', [image(), weights(4, 1, 4, 4)], { group: 4, strides: [2, 2], pads: [1, 1, 1, 1] }),
  op('ConvTranspose', [f32(2, 3, 5), weights(3, 2, 4)], { strides: [2], output_shape: [9] }),
  op('ConvTranspose', [f32(1, 2, 3, 2, 3), weights(2, 3, 2, 2, 2)], { strides: [2, 1, 2] }),
  op('Col2Im', [f32(2, 12, 15), ints(5, 6), ints(2, 3)], { pads: [1, 0, 0, 1], strides: [1, 2] }),
];

const WINDOWS = [
  { kernel_shape: [3, 2], strides: [2, 2], pads: [1, 0, 1, 1] },
  { kernel_shape: [2, 3], strides: [2, 2], ceil_mode: 1 },
  { kernel_shape: [2, 2], dilations: [2, 3], pads: [1, 1, 0, 1] },
  { kernel_shape: [2, 3], auto_pad: 'SAME_LOWER' },
];

function unpooled() {
  const window = { kernel_shape: [2, 2], strides: [2, 2] };
  return op('MaxUnpool', node('MaxPool', [f32(2, 3, 4, 6)], window, 2), window);
}

const POOLS = [
  ...WINDOWS.flatMap((window) => [
    ...each('AveragePool LpPool MaxPool', (name) => op(name, [image()], window)),
    op('AveragePool', [image()], { ...window, count_include_pad: 1 }),
    ...[0, 1].map((storage_order) => node('MaxPool', [image()], { ...window, storage_order }, 2)),
  ]),
  ...each('AveragePool MaxPool', (name) => [
    op(name, [f32(2, 3, 9)], { kernel_shape: [3], strides: [2], pads: [1, 1] }),
    op(name, [f32(1, 2, 4, 5, 3)], { kernel_shape: [2, 3, 2], strides: [1, 2, 2], pads: [1, 0, 0, 0, 1, 1] }),
  ]),
  ...each('Average Max', (name) => op(`Global${name}Pool`, [image()])),
  since(21, op('GlobalLpPool', [image()], { p: 3 })),
  unpooled(),
];

const resized = (scales, attributes) => op('Resize', [image(), null, floats(1, 1, ...scales)], attributes);

const RESIZES = [
  ...each('nearest linear cubic', (mode) =>
    ['half_pixel', 'pytorch_half_pixel', 'half_pixel_symmetric', 'asymmetric', 'align_corners'].flatMap((mapping) => {
      const attributes = { mode, coordinate_transformation_mode: mapping };
      return [resized([2, 3], attributes), op('Resize', [image(), null, null, ints(2, 4, 4, 11)], attributes)];
    }),
  ),
  ...each('floor ceil round_prefer_ceil', (nearest_mode) => resized([1.7, 0.6], { nearest_mode })),
  ...each('linear cubic', (mode) => resized([0.4, 0.6], { mode, antialias: 1 })),
  resized([1.5, 0.7], { mode: 'cubic', cubic_coeff_a: -0.5, exclude_outside: 1 }),
  op('Resize', [image(), null, null, ints(10, 10)], {
    axes: [2, 3],
    keep_aspect_ratio_policy: 'not_larger',
    mode: 'linear',
  }),
  op('Resize', [image(), floats(0, 0, 0.2, -0.25, 1, 1, 1.3, 0.9), null, ints(2, 4, 5, 5)], {
    mode: 'linear',
    coordinate_transformation_mode: 'tf_crop_and_resize',
    extrapolation_value: 7,
  }),
  op('Resize', [f32(2, 3, 5), null, floats(1, 1, 2)], {}),
  ...each('nearest linear', (mode) => since(10, op('Resize', [image(), floats(1, 1, 1.5, 0.6)], { mode }))),
  ...each('nearest linear', (mode) => since(7, op('Upsample', [image()], { mode, scales: [1, 1, 2, 1.5] }))),
  ...each('zeros border reflection', (padding_mode) => [
    ...each('nearest linear', (mode) => op('GridSample', [image(), f32(2, 3, 5, 2)], { mode, padding_mode })),
    op('GridSample', [f32(1, 2, 3, 4, 5), f32(1, 2, 2, 3, 3)], { padding_mode, align_corners: 1 }),
  ]),
  since(16, op('GridSample', [image(), fed('float32', [2, 3, 5, 2], { min: -1, max: 1 })], { mode: 'bicubic' })),
  op('AffineGrid', [f32(2, 2, 3), ints(2, 1, 3, 4)]),
  op('AffineGrid', [f32(2, 3, 4), ints(2, 1, 2, 3, 4)], { align_corners: 1 }),
];

const NORMS = [
  op('BatchNormalization', [image(), f32(4), f32(4), f32(4), positive(4)], { epsilon: 0.1 }),
  op('GroupNormalization', [image(), weights(4), weights(4)], { num_groups: 2 }),
  op('InstanceNormalization', [image(), weights(4), weights(4)]),
  op('LayerNormalization', [image(), weights(6), weights(6)]),
  node('LayerNormalization', [image(), weights(7, 6)], { axis: 2 }, 3),
  op('LayerNormalization', [f32(2, 3, 4), f32(2, 3, 4), f32(2, 3, 4)]),
  op('RMSNormalization', [image(), weights(6)]),
  since(14, op('SimplifiedLayerNormalization', [image(), weights(6)], { epsilon: 0.1, axis: -1 })),
  ...[1, 2].map((p) => op('LpNormalization', [image()], { p, axis: 1 })),
  op('LRN', [image()], { size: 3, alpha: 0.5 }),
  op('MeanVarianceNormalization', [image()]),
];

function recurrent(name, gates, attributes, { lengths, peepholes } = {}) {
  const [time, batch, units, directions] = [4, 3, 5, attributes.direction === 'bidirectional' ? 2 : 1];
  const states = Array.from({ length: name === 'LSTM' ? 2 : 1 }, () => f32(directions, batch, units));
  const parameters = [
    weights(directions, gates * units, 2),
    weights(directions, gates * units, units),
    weights(directions, 2 * gates * units),
  ];
  const inputs = [f32(time, batch, 2), ...parameters, lengths && fed('int32', [batch], lengths), ...states];
  if (peepholes) inputs.push(weights(directions, 3 * units));
  return node(name, inputs, { hidden_size: units, ...attributes }, 1 + states.length);
}

const RECURRENT = [
  ...Object.entries({ RNN: 1, GRU: 3, LSTM: 4 }).flatMap(([name, gates]) =>
    ['forward', 'reverse', 'bidirectional'].flatMap((direction) => [
      recurrent(name, gates, { direction }),
      recurrent(name, gates, { direction, clip: 0.8 }, { lengths: [4, 1, 3] }),
    ]),
  ),
  recurrent('GRU', 3, { linear_before_reset: 1, direction: 'bidirectional' }),
  recurrent('GRU', 3, {
    activations: ['HardSigmoid', 'LeakyRelu'],
    activation_alpha: [0.3, 0.1],
    activation_beta: [0.4],
  }),
  recurrent('LSTM', 4, { input_forget: 1 }, { peepholes: true }),
  recurrent('LSTM', 4, {
    direction: 'bidirectional',
    activations: ['Sigmoid', 'Softsign', 'Tanh', 'Sigmoid', 'Tanh', 'Relu'],
  }),
];

const ATTENTION = [
  op('Attention', [f32(2, 3, 8), f32(2, 5, 4), f32(2, 5, 6)], {
    q_num_heads: 4,
    kv_num_heads: 2,
    scale: 0.3,
    softcap: 2,
  }),
  op('Attention', [f32(2, 2, 3, 4), f32(2, 2, 3, 4), f32(2, 2, 3, 4)], { is_causal: 1 }),
  node(
    'Attention',
    [f32(2, 2, 3, 4), f32(2, 2, 3, 4), f32(2, 2, 3, 4), f32(3, 5), f32(2, 2, 2, 4), f32(2, 2, 2, 4)],
    {},
    4,
  ),
  op('Attention', [f32(1, 2, 2, 4), f32(1, 1, 3, 4), f32(1, 1, 3, 4), fed('bool', [2, 3], [1, 0, 1, 0, 1, 0])]),
  ...[0, 1].map((interleaved) => [
    op('RotaryEmbedding', [f32(2, 3, 4, 8), f32(2, 4, 4), f32(2, 4, 4)], { interleaved }),
    op('RotaryEmbedding', [f32(2, 4, 16), weights(9, 2), weights(9, 2), fed('int64', [2, 4], { min: 0, max: 8 })], {
      interleaved,
      num_heads: 2,
      rotary_embedding_dim: 4,
    }),
  ]),
];

export const bytes = (type, ...shape) =>
  fed(type, shape, type === 'int8' ? { min: -60, max: 60 } : { min: 70, max: 180 });

/** Integers with their scale and zero point. Scales that are powers of two leave no result near a tie by rounding. */
export const quantized = (x, scale = 1 / 32) => [x, scale, scalar(x.type === 'int8' ? 3 : 120, x.type)];
export const INTO_BYTES = [1 / 8, scalar(128, 'uint8')];

const QUANTIZATION = [
  op('QuantizeLinear', [image(), 0.01]),
  op('QuantizeLinear', [image(), floats(0.01, 0.02, 0.03, 0.04), constant(bytes('int8', 4))]),
  op('QuantizeLinear', [f32(2, 5), constant(positive(2, 3)), constant(bytes('uint8', 2, 3))], { block_size: 2 }),
  op('DequantizeLinear', [bytes('uint8', 2, 3, 4), weights(4), constant(bytes('uint8', 4))], { axis: -1 }),
  op('DequantizeLinear', [constant(bytes('int8', 5, 2)), weights(2, 2)], { axis: 0, block_size: 3 }),
  node('DynamicQuantizeLinear', [image()], {}, 3),
  op('MatMulInteger', [
    bytes('uint8', 2, 3, 9),
    constant(bytes('int8', 9, 4)),
    scalar(120, 'uint8'),
    constant(bytes('int8', 4)),
  ]),
  op('MatMulInteger', [bytes('uint8', 3, 9), bytes('uint8', 9, 4)]),
  op(
    'ConvInteger',
    [bytes('uint8', 1, 3, 5, 5), constant(bytes('uint8', 2, 3, 3, 3)), scalar(120, 'uint8'), scalar(130, 'uint8')],
    { pads: [1, 1, 1, 1] },
  ),
  op('QLinearMatMul', [
    ...quantized(bytes('uint8', 2, 3, 9)),
    ...quantized(constant(bytes('uint8', 9, 4))),
    ...INTO_BYTES,
  ]),
  op(
    'QLinearConv',
    [
      ...quantized(bytes('uint8', 1, 3, 5, 5)),
      constant(bytes('int8', 2, 3, 2, 2)),
      floats(1 / 64, 1 / 32),
      constant(fed('int8', [2], [0, 0])),
      ...INTO_BYTES,
      constant(fed('int32', [2], [900, -500])),
    ],
    { pads: [1, 0, 0, 1] },
  ),
];

export const NETWORK_CASES = [PRODUCTS, CONVOLUTIONS, POOLS, RESIZES, NORMS, RECURRENT, ATTENTION, QUANTIZATION].flat();
