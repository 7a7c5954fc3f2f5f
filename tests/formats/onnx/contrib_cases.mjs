// The cases for the operators of the domain com.microsoft.
import { bytes, INTO_BYTES, quantized } from './network_cases.mjs';
import { constant, f32, fed, floats, node, positive, scalar, weights } from './write.mjs';

const ms = (name, inputs, attributes = {}, outputs = 1) => node(`com.microsoft.${name}`, inputs, attributes, outputs);
const i32 = (shape, values) => fed('int32', shape, values);
const tokens = (width = 8, length = 3) => f32(2, length, width);

const LAYERS = [
  ms('Gelu', [tokens()]),
  ms('BiasGelu', [tokens(), weights(8)]),
  ms('FastGelu', [tokens(), weights(8)]),
  ms('QuickGelu', [tokens()], { alpha: 1 }),
  ms('FusedMatMul', [f32(2, 4, 3), f32(2, 5, 4)], { alpha: 0.5, transA: 1, transB: 1 }),
  ms('FusedGemm', [f32(3, 4), weights(4, 5), weights(5)], { activation: 'LeakyRelu', activation_alpha: 0.2 }),
  ms('FusedConv', [f32(1, 2, 5, 5), weights(3, 2, 3, 3), weights(3), f32(1, 3, 3, 3)], {
    activation: 'Clip',
    activation_params: [0, 1],
  }),
  ms('FusedConv', [f32(1, 2, 5, 5), weights(3, 2, 3, 3)], { activation: 'HardSigmoid', activation_params: [0.3, 0.4] }),
  ms('SkipLayerNormalization', [tokens(), tokens(), weights(8), weights(8), weights(8)], { epsilon: 0.01 }, 4).filter(
    (_, i) => i % 3 === 0,
  ),
  ms('SkipSimplifiedLayerNormalization', [tokens(), f32(3, 8), weights(8), weights(8)], { epsilon: 0.01 }, 4).filter(
    (_, i) => i % 3 === 0,
  ),
  ms(
    'EmbedLayerNormalization',
    [
      i32([2, 3], { min: 0, max: 9 }),
      i32([2, 3], { min: 0, max: 1 }),
      weights(10, 8),
      weights(5, 8),
      weights(2, 8),
      weights(8),
      weights(8),
      i32([2, 3], [1, 1, 0, 1, 0, 0]),
    ],
    {},
    3,
  ),
  ms(
    'EmbedLayerNormalization',
    [
      i32([2, 3], { min: 0, max: 9 }),
      null,
      weights(10, 8),
      weights(5, 8),
      null,
      weights(8),
      weights(8),
      null,
      i32([1, 3], [4, 0, 2]),
    ],
    {},
    2,
  ),
  ms('RotaryEmbedding', [tokens(16), fed('int64', [1], [2]), weights(9, 4), weights(9, 4)]),
  ms('RotaryEmbedding', [f32(2, 2, 3, 8), fed('int64', [2, 3], { min: 0, max: 8 }), weights(9, 2), weights(9, 2)], {
    interleaved: 1,
    num_heads: 2,
    rotary_embedding_dim: 4,
  }),
];

const masks = () => [
  null,
  i32([2], [3, 2]),
  i32([2, 3], [1, 0, 1, 1, 1, 0]),
  i32([2, 3, 3], [1, 0, 0, 1, 1, 0, 1, 0, 1, 0, 1, 0, 0, 0, 1, 1, 1, 1]),
];
const cache = (length, heads = 2, size = 4) => [f32(2, heads, length, size), f32(2, heads, length, size)];

/** `counts` has each batch's tokens so far, with the new ones. */
function groupQuery(length, stored, counts, attributes = {}, { packs, more = [] } = {}) {
  const given = packs
    ? [tokens(128, length), null, null]
    : [tokens(64, length), tokens(32, length), tokens(32, length)];
  const lengths = [
    i32(
      [2],
      counts.map((count) => count - 1),
    ),
    scalar(Math.max(...counts), 'int32'),
  ];
  const inputs = [...given, ...(stored === undefined ? [null, null] : cache(stored, 2, 16)), ...lengths, ...more];
  return ms('GroupQueryAttention', inputs, { num_heads: 4, kv_num_heads: 2, ...attributes }, 3);
}
const angles = () => [weights(9, 8), weights(9, 8)];

const ATTENTION = [
  ...[...masks(), i32([4], [3, 3, 1, 0])].map((mask) =>
    ms('Attention', [tokens(), weights(8, 24), weights(24), mask], { num_heads: 2 }),
  ),
  ms('Attention', [tokens(), weights(8, 22), weights(22), null, null, f32(1, 2, 3, 3)], {
    num_heads: 2,
    qkv_hidden_sizes: [8, 8, 6],
    scale: 0.2,
  }),
  ms(
    'Attention',
    [tokens(), weights(8, 24), weights(24), null, f32(2, 2, 2, 5, 4)],
    { num_heads: 2, unidirectional: 1 },
    2,
  ),
  ...masks().map((mask) =>
    ms('MultiHeadAttention', [tokens(), tokens(), tokens(6), weights(22), mask], { num_heads: 2 }),
  ),
  ms('MultiHeadAttention', [tokens(), ...cache(5)], { num_heads: 2 }),
  ms(
    'MultiHeadAttention',
    [tokens(), tokens(), tokens(), null, null, f32(2, 2, 3, 7), ...cache(4)],
    { num_heads: 2, unidirectional: 1 },
    3,
  ),
  groupQuery(3, undefined, [3, 3]),
  groupQuery(3, 0, [3, 3], { do_rotary: 1 }, { more: angles() }),
  groupQuery(1, 4, [5, 5], { do_rotary: 1, rotary_interleaved: 1 }, { packs: true, more: angles() }),
  groupQuery(1, 4, [5, 3], { softcap: 2, scale: 0.5 }),
  groupQuery(1, 4, [5, 5], { local_window_size: 2 }),
  groupQuery(4, 0, [4, 4], { local_window_size: 2, smooth_softmax: 1 }),
  groupQuery(
    1,
    4,
    [5, 5],
    { do_rotary: 1 },
    { more: [...angles(), fed('int64', [2, 1], [7, 2]), f32(2, 4, 1, 5), weights(4)] },
  ),
  // A cache with room to spare. ONNX Runtime leaves that room undefined.
  groupQuery(1, 8, [5, 3]).slice(0, 1),
];

const image = () => quantized(bytes('uint8', 2, 3, 4, 4));

function blocks(bits, zeroPoints, bias) {
  const [K, N, block_size] = [40, 5, 16];
  const packed = (...shape) => constant(fed('uint8', shape, { min: 0, max: 255 }));
  const zeros = { none: null, packed: packed(N, Math.ceil((3 * bits) / 8)), float: weights(N, 3) }[zeroPoints];
  const scales = constant(fed('float32', [N, 3], { min: 0.001, max: 0.02 }));
  return ms('MatMulNBits', [tokens(K), packed(N, 3, (block_size * bits) / 8), scales, zeros, null, bias], {
    K,
    N,
    bits,
    block_size,
  });
}

const QUANTIZED = [
  ms('QuantizeLinear', [tokens(), 0.05, scalar(3, 'int8')]),
  ms('DequantizeLinear', image()),
  ...['Add', 'Mul'].map((name) =>
    ms(`QLinear${name}`, [...image(), ...quantized(bytes('uint8', 4), 1 / 16), 0.0703, scalar(128, 'uint8')]),
  ),
  ms('QLinearSigmoid', [...image(), 1 / 256, scalar(0, 'uint8')]),
  ms('QLinearLeakyRelu', [...image(), 0.0303, scalar(128, 'uint8')], { alpha: 0.25 }),
  ms('QLinearSoftmax', [...image(), 1 / 256, scalar(0, 'uint8')], { axis: 1, opset: 13 }),
  ms('QLinearConcat', [0.0303, scalar(128, 'uint8'), ...image(), ...image()], { axis: 1 }),
  ms('QLinearWhere', [fed('bool', [4]), ...image(), ...image(), 0.0303, scalar(128, 'uint8')]),
  ...[0, 1].flatMap((channels_last) => [
    ms('QLinearGlobalAveragePool', [...image(), 0.0303, scalar(128, 'uint8')], { channels_last }),
    ms('QLinearAveragePool', [...image(), 0.0303, scalar(128, 'uint8')], { channels_last, kernel_shape: [2, 2] }),
  ]),
  ms(
    'QGemm',
    [
      ...quantized(bytes('uint8', 3, 9)),
      ...quantized(constant(bytes('int8', 4, 9))),
      constant(i32([4], { min: -999, max: 999 })),
      ...INTO_BYTES,
    ],
    { transB: 1 },
  ),
  ms('QGemm', [...quantized(bytes('uint8', 3, 9)), ...quantized(constant(bytes('int8', 9, 4)))], { alpha: 0.5 }),
  ms('DynamicQuantizeMatMul', [tokens(), constant(bytes('int8', 8, 3)), floats(0.01, 0.02, 0.03), null, weights(3)]),
  ms('MatMulIntegerToFloat', [
    bytes('uint8', 2, 3, 8),
    constant(bytes('int8', 8, 3)),
    positive(1),
    0.001,
    scalar(120, 'uint8'),
    scalar(3, 'int8'),
    weights(3),
  ]),
  blocks(4, 'none'),
  blocks(4, 'packed', weights(5)),
  blocks(4, 'float'),
  blocks(8, 'packed'),
  blocks(2, 'none'),
];

export const CONTRIB_CASES = [...LAYERS, ...ATTENTION, ...QUANTIZED];
