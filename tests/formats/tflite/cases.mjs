// Files of one operator each: [operator, inputs, outputs, options, name]. Options are bytes, or start with their kind in
// the schema's union. An input may have `range`, or `fed` with its values.
import { encode } from 'flatbuffers/js/flexbuffers.js';
import { sizeOf } from '../../support/plain.mjs';
import {
  as,
  bool,
  byte,
  constant,
  f32,
  float,
  holding,
  i32,
  int,
  ints,
  noise,
  oneNode,
  real,
  weights,
} from './write.mjs';

const [SAME, VALID] = [byte(0), byte(1)];
const [NONE, RELU, RELU1, RELU6] = [0, 1, 2, 3].map(byte);
const [NO, YES] = [byte(0), byte(1)];

const within = (tensor, ...range) => ({ ...tensor, range });
const positive = (tensor) => within(tensor, 1, 5);
const fed = (tensor, values) => ({ ...tensor, fed: values });
const int8 = (tensor, scale = 1 / 32, zeroPoint = -5) => as('int8', tensor, { scale, zeroPoint });
const uint8 = (tensor, scale = 1 / 32, zeroPoint = 120) => as('uint8', tensor, { scale, zeroPoint });
const int16 = (tensor, scale = 1 / 4096) => as('int16', tensor, { scale });
const stored = (type, shape, limit, more) =>
  as(type, holding(f32(...shape), noise(sizeOf(shape), type === 'uint8' ? 0 : -limit, limit).map(Math.round)), more);
const scalesOf = (count, factor = 1) => noise(count, 1 / 256, 1 / 64).map((scale) => scale * factor);

const each = (names, row) => names.split(' ').map((name) => [name, ...row()]);

// prettier-ignore
const ELEMENTWISE = [
  ...each('ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1', () => [[within(f32(3, 7), -8, 8)], f32(3, 7)]),
  ...each('RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE', () => [[f32(3, 7)], f32(3, 7)]),
  ...each('LOG RSQRT SQRT', () => [[positive(f32(9))], f32(9)]),
  ...each('ADD SUB MUL DIV FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM PRELU SQUARED_DIFFERENCE', () => [[f32(2, 3, 5), f32(3, 1)], f32(2, 3, 5)]),
  ...each('ADD SUB MUL DIV FLOOR_DIV BITWISE_XOR RIGHT_SHIFT', () => [[within(i32(3, 5), -99, 99), positive(i32(5))], i32(3, 5)]),
  ...each('EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL', () => [[i32(4, 5), i32(5)], bool(4, 5)]),
  ...each('LOGICAL_AND LOGICAL_OR', () => [[bool(4, 5), bool(5)], bool(4, 5)]),
  ['ADD', [f32(3, 5), f32(5)], f32(3, 5), [11, RELU1]],
  ['ADD', [i32(3, 5), i32(5)], i32(3, 5), [11, RELU]],
  ['ADD_N', [f32(5), f32(5), f32(5)], f32(5)],
  ['ATAN2', [f32(9), f32(9)], f32(9)],
  ['BITCAST', [f32(7)], i32(7)],
  ['BITCAST', [within(as('int8', i32(7)), -128, 127)], as('uint8', i32(7))],
  ['BUCKETIZE', [fed(f32(5), [-1, 0, 0.5, 1, 7])], i32(5), [115, Float32Array.of(0, 1, 2)]],
  ['CAST', [f32(9)], i32(9)],
  ['CAST', [within(i32(9), -999, 999)], as('int8', i32(9))],
  ['CAST', [within(i32(9), -999, 999)], as('uint8', i32(9))],
  ['CAST', [uint8(f32(9))], f32(9)],
  ['GELU', [f32(9)], f32(9), [116, NO]],
  ['GELU', [f32(9)], f32(9), [116, YES]],
  ['LEAKY_RELU', [f32(9)], f32(9), [75, float(1.5)]],
  ['LOGICAL_NOT', [bool(5)], bool(5)],
  ['POW', [positive(f32(2, 5)), f32(5)], f32(2, 5)],
  ['SELECT', [bool(3), f32(3, 3), f32(3, 3)], f32(3, 3)],
  ['SELECT_V2', [bool(3), f32(3, 3), f32(1)], f32(3, 3)],
];

// prettier-ignore
const PRODUCTS = [
  ['BATCH_MATMUL', [f32(2, 1, 4, 3), f32(3, 5, 4)], f32(2, 3, 3, 5), [101, YES, YES]],
  ['CONV_2D', [f32(2, 7, 6, 3), weights(4, 3, 2, 3), weights(4)], f32(2, 3, 6, 4), [1, SAME, int(1), int(3), RELU6]],
  ['CONV_2D', [f32(1, 7, 9, 3), f32(4, 2, 3, 3), f32(4)], f32(1, 4, 5, 4), [1, VALID, int(1), int(1), RELU1, int(2), int(3)]],
  ['CONV_2D', [f32(1, 4, 4, 6), weights(9, 3, 3, 2), weights(9)], f32(1, 4, 4, 9), [1, SAME, int(1), int(1), RELU]],
  ['CONV_3D', [f32(1, 4, 5, 7, 2), weights(2, 3, 2, 2, 3), weights(3)], f32(1, 4, 2, 4, 3), [106, SAME, int(1), int(2), int(3), RELU]],
  ['CONV_3D', [f32(1, 4, 5, 7, 2), weights(2, 2, 2, 2, 3)], f32(1, 3, 2, 5, 3), [106, VALID, int(1), int(1), int(1), NONE, int(1), int(2), int(3)]],
  ['CONV_3D_TRANSPOSE', [constant([1, 2, 6, 5, 3]), weights(2, 3, 2, 3, 2), f32(1, 2, 2, 3, 2), weights(3)], f32(1, 2, 6, 5, 3), [106, SAME, int(1), int(2), int(3), NONE]],
  ['DEPTHWISE_CONV_2D', [f32(1, 6, 5, 3), weights(1, 3, 2, 6), weights(6)], f32(1, 6, 3, 6), [2, SAME, int(2), int(1), int(2), RELU]],
  ['DEPTHWISE_CONV_2D', [f32(1, 6, 7, 3), f32(1, 2, 2, 3), weights(3)], f32(1, 4, 4, 3), [2, VALID, int(1), int(1), int(1), NONE, int(3), int(2)]],
  ['FULLY_CONNECTED', [f32(2, 3, 4), weights(5, 6), undefined], f32(4, 5), [8, RELU]],
  ['FULLY_CONNECTED', [f32(2, 3, 4), weights(5, 4), weights(5)], f32(2, 3, 5), [8, RELU1, NO, YES]],
  ['TRANSPOSE_CONV', [constant([1, 5, 9, 2]), weights(2, 3, 4, 3), f32(1, 3, 3, 3), weights(2)], f32(1, 5, 9, 2), [49, SAME, int(3), int(2), RELU]],
];

const pooling = (padding, activation) => [5, padding, int(2), int(1), int(3), int(2), activation];

// prettier-ignore
const IMAGES = [
  ...each('AVERAGE_POOL_2D MAX_POOL_2D', () => [[f32(2, 5, 6, 3)], f32(2, 5, 3, 3), pooling(SAME, RELU1)]),
  ...each('AVERAGE_POOL_2D MAX_POOL_2D', () => [[f32(2, 5, 6, 3)], f32(2, 4, 2, 3), pooling(VALID, NONE)]),
  ['BATCH_TO_SPACE_ND', [f32(6, 2, 2, 1), constant([2, 3]), constant([[0, 1], [2, 0]])], f32(1, 3, 4, 1)],
  ['DEPTH_TO_SPACE', [f32(1, 2, 3, 8)], f32(1, 4, 6, 2), [94, int(2)]],
  ['LOCAL_RESPONSE_NORMALIZATION', [f32(1, 2, 2, 7)], f32(1, 2, 2, 7), [13, int(2), float(1.5), float(0.3), float(0.7)]],
  ...[[NO, NO], [YES, NO], [NO, YES]].flatMap((flags) => [
    ['RESIZE_BILINEAR', [f32(1, 4, 7, 2), constant([9, 3])], f32(1, 9, 3, 2), [15, undefined, undefined, ...flags]],
    ['RESIZE_NEAREST_NEIGHBOR', [f32(1, 4, 7, 2), constant([9, 3])], f32(1, 9, 3, 2), [74, ...flags]],
  ]),
  ['RESIZE_NEAREST_NEIGHBOR', [f32(1, 4, 7, 2), constant([9, 3])], f32(1, 9, 3, 2), [74, YES, YES]],
  ['SPACE_TO_BATCH_ND', [f32(1, 3, 4, 1), constant([2, 3]), constant([[0, 1], [2, 0]])], f32(6, 2, 2, 1)],
  ['SPACE_TO_DEPTH', [f32(2, 4, 6, 2)], f32(2, 2, 3, 8), [19, int(2)]],
];

// prettier-ignore
const REDUCTIONS = [
  ...each('MEAN REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM', () => [[f32(2, 3, 4), constant([0, -1, 2])], f32(1, 3, 1), [27, YES]]),
  ...each('MEAN SUM', () => [[i32(2, 3, 4), constant(1)], i32(2, 4), [27, NO]]),
  ...each('REDUCE_ALL REDUCE_ANY', () => [[bool(9, 2), constant([1])], bool(9), [27, NO]]),
  ['ARG_MAX', [i32(3, 7, 2), constant(-2)], i32(3, 2), [40, byte(2)]],
  ['ARG_MIN', [i32(3, 7), constant([1])], as('int64', i32(3)), [57, byte(4)]],
  ['CUMSUM', [f32(3, 4), constant(-2)], f32(3, 4), [102, YES, NO]],
  ['CUMSUM', [f32(3, 4), constant(1)], f32(3, 4), [102, NO, YES]],
  ['L2_NORMALIZATION', [fed(f32(3, 2), [3, 4, 0, 0, 1e-8, 0])], f32(3, 2), [12, NONE]],
  ['LOG_SOFTMAX', [within(f32(2, 7), 80, 100)], f32(2, 7)],
  ['SOFTMAX', [f32(2, 7)], f32(2, 7), [9, float(0.5)]],
  ['SUM', [f32(2, 3), constant([])], f32(2, 3), [27, NO]],
  ['TOPK_V2', [i32(2, 9), constant(4)], [i32(2, 4), i32(2, 4)]],
];

// prettier-ignore
const SHAPES = [
  ['BROADCAST_ARGS', [constant([3, 1]), constant([2, 1, 4])], i32(3)],
  ['BROADCAST_TO', [f32(3, 1), constant([2, 3, 4])], f32(2, 3, 4)],
  ['CONCATENATION', [f32(2, 3), f32(2, 1)], f32(2, 4), [10, int(-1), NONE]],
  ['EXPAND_DIMS', [f32(2, 3), constant(-1)], f32(2, 3, 1)],
  ['FILL', [constant([2, 3]), f32()], f32(2, 3)],
  ...[0, 1].map((mode) => ['MIRROR_PAD', [f32(3, 4), constant([[2, 0], [1, 3]])], f32(5, 8), [77, byte(mode)]]),
  ['PACK', [f32(2, 3), f32(2, 3)], f32(2, 2, 3), [59, int(2), int(-2)]],
  ['PAD', [f32(2, 3), constant([[1, 0], [2, 1]])], f32(3, 6)],
  ['PADV2', [f32(2, 3), constant([[1, 0], [2, 1]]), real(7)], f32(3, 6)],
  ['RANGE', [constant(7), constant(-2), constant(-3)], i32(3)],
  ['RANGE', [real(0), real(0.3), real(0.1)], f32(3)],
  ['RANK', [f32(2, 3)], i32()],
  ['RESHAPE', [f32(2, 6), constant([-1, 4])], f32(3, 4)],
  ['RESHAPE', [f32(2, 6)], f32(4, 3), [17, ints([4, -1])]],
  ['RESHAPE', [f32(1, 1)], f32(), [17, ints([0])]],
  ['REVERSE_V2', [f32(2, 3), constant([-1])], f32(2, 3)],
  ['SHAPE', [f32(2, 3)], i32(2), [55, byte(2)]],
  ['SLICE', [f32(4, 5), constant([1, 2]), constant([2, -1])], f32(2, 3)],
  ['SPLIT', [constant(-1), f32(2, 6)], [f32(2, 3), f32(2, 3)], [35, int(2)]],
  ['SPLIT', [constant(0), f32(2, 6)], f32(2, 6), [35, int(1)]],
  ['SPLIT_V', [f32(2, 6), constant([-1, 2]), constant(1)], [f32(2, 4), f32(2, 2)], [79, int(2)]],
  ['SQUEEZE', [f32(1, 3, 1)], f32(1, 3), [30, ints([-1])]],
  ['SQUEEZE', [f32(1, 3, 1)], f32(3), [30]],
  ['STRIDED_SLICE', [f32(3, 4, 5), constant([1, 0, -1]), constant([2, 3, 0]), constant([1, 1, -2])], f32(4, 2), [32, int(0), int(2), int(0), int(0), int(1)]],
  ['STRIDED_SLICE', [f32(4, 5), constant([1, 2]), constant([2, 3]), constant([1, 1])], f32(2, 3), [32, int(0), int(0), int(0), int(0), int(0), YES]],
  ['TILE', [f32(2, 3), constant([2, 2])], f32(4, 6)],
  ['TRANSPOSE', [f32(2, 3, 4), constant([2, 0, 1])], f32(4, 2, 3)],
  ['UNPACK', [f32(3, 2)], [f32(3), f32(3)], [64, int(2), int(-1)]],
];

const boxes = (count) => fed(f32(count, 4), noise(4 * count, 0, 0.5).map((x, i) => (i % 4 < 2 ? x : x + 0.5))); // prettier-ignore
const scores = (...shape) => within(f32(...shape), 0, 1);

// prettier-ignore
const INDEXING = [
  ['DYNAMIC_UPDATE_SLICE', [f32(3, 5, 2), f32(2, 2, 2), within(i32(3), -2, 6)], f32(3, 5, 2)],
  ['DYNAMIC_UPDATE_SLICE', [f32(3, 5), f32(3, 2), within(i32(2), -2, 6)], f32(3, 5)],
  ['EMBEDDING_LOOKUP', [within(i32(4), 0, 5), weights(6, 3)], f32(4, 3)],
  ['GATHER', [f32(2, 3, 4), within(i32(2, 5), 0, 3)], f32(2, 3, 5), [23, int(2), int(1)]],
  ['GATHER_ND', [f32(3, 3, 4), within(i32(5, 2), 0, 2)], f32(5, 4)],
  ['MATRIX_DIAG', [f32(2, 3)], f32(2, 3, 3)],
  ['MATRIX_SET_DIAG', [f32(2, 3, 4), f32(2, 3)], f32(2, 3, 4)],
  ['MATRIX_SET_DIAG', [f32(2, 4, 3), f32(2, 3)], f32(2, 4, 3)],
  ['NON_MAX_SUPPRESSION_V4', [boxes(12), scores(12), constant(9), real(0.4), real(0.2)], [i32(9), i32()]],
  ['NON_MAX_SUPPRESSION_V5', [boxes(12), scores(12), constant(9), real(0.7), real(0.2), real(0.5)], [i32(9), f32(9), i32()]],
  ['ONE_HOT', [i32(2, 3), constant(4), real(5), real(-1)], f32(2, 4, 3), [61, int(1)]],
  ['ONE_HOT', [i32(3), constant(4), constant(1), constant(0)], i32(3, 4), [61, int(-1)]],
  ['REVERSE_SEQUENCE', [f32(4, 2, 3), within(i32(3), 0, 4)], f32(4, 2, 3), [87, int(0), int(2)]],
  ['SCATTER_ND', [within(i32(6, 1), 0, 3), f32(6, 2), constant([4, 2])], f32(4, 2)],
  ['SPARSE_TO_DENSE', [constant([[0, 1], [2, 0]]), constant([3, 2]), f32(2), f32()], f32(3, 2)],
  ...each('UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_SUM',
    () => [[f32(5, 3), constant([2, 0, -1, 2, 0]), constant(4)], f32(4, 3)]),
  ['WHERE', [holding(bool(2, 3), [0, 1, 1, 0, 0, 1])], as('int64', i32(3, 2))],
];

// prettier-ignore
const QUANTIZED = [
  ['ADD', [int8(f32(3, 5)), int8(f32(5), 1 / 16, 9)], int8(f32(3, 5), 1 / 64), [11, RELU]],
  ['AVERAGE_POOL_2D', [uint8(f32(1, 5, 6, 3))], uint8(f32(1, 5, 3, 3)), pooling(SAME, NONE)],
  ['CONCATENATION', [uint8(f32(2, 3)), uint8(f32(2, 3), 1 / 128)], uint8(f32(4, 3), 1 / 128), [10, int(0), NONE]],
  ['CONV_2D', [int8(f32(1, 4, 4, 3)), stored('int8', [5, 3, 3, 3], 127, { scale: scalesOf(5) }), stored('int32', [5], 999, { scale: scalesOf(5, 1 / 32) })],
    int8(f32(1, 4, 4, 5), 6 / 255, -128), [1, SAME, int(1), int(1), NONE]],
  ['CONV_2D', [uint8(f32(1, 4, 4, 3)), stored('uint8', [5, 1, 1, 3], 255, { scale: 1 / 128, zeroPoint: 100 }), stored('int32', [5], 999, { scale: 1 / 4096 })],
    uint8(f32(1, 4, 4, 5)), [1, SAME, int(1), int(1), NONE]],
  ['DEPTHWISE_CONV_2D', [int8(f32(1, 4, 4, 3)), stored('int8', [1, 3, 3, 3], 127, { scale: scalesOf(3), axis: 3 }), stored('int32', [3], 999, { scale: scalesOf(3, 1 / 32) })],
    int8(f32(1, 4, 4, 3)), [2, SAME, int(1), int(1), int(1), NONE]],
  ['DEQUANTIZE', [stored('int8', [3, 4], 127, { scale: scalesOf(4), zeroPoint: [1, -2, 3, 0], axis: 1 })], f32(3, 4)],
  ['DEQUANTIZE', [holding(as('float16', f32(4)), [0, -1.5, 1024, 0.375])], f32(4)],
  ['EMBEDDING_LOOKUP', [within(i32(4), 0, 5), stored('int8', [6, 4], 127, { scale: scalesOf(6) })], f32(4, 4)],
  ['EMBEDDING_LOOKUP', [within(i32(4), 0, 5), stored('int4', [6, 4], 7, { scale: 0.25 })], f32(4, 4)],
  ['FULLY_CONNECTED', [int16(f32(2, 6)), stored('int8', [3, 6], 127, { scale: 1 / 128 }), stored('int64', [3], 1e6, { scale: 2 ** -19 })], int16(f32(2, 3)), [8, NONE]],
  ['LOGISTIC', [int8(f32(9))], int8(f32(9), 1 / 256, -128)],
  ['PAD', [int8(f32(3)), constant([[1, 2]])], int8(f32(6))],
  ['QUANTIZE', [int8(f32(9))], uint8(f32(9), 1 / 32, 123)],
  ['QUANTIZE', [int8(f32(9))], int8(f32(9), 1 / 100, 40)],
  ['SOFTMAX', [uint8(f32(2, 5))], uint8(f32(2, 5), 1 / 256, 0), [9, float(1)]],
];

const sparse = (shape, count, sparsity) => ({ ...holding(f32(...shape), noise(count, 1, 2)), sparsity });

// prettier-ignore
const SPARSE = [
  ['DENSIFY', [sparse([4, 5], 4, { order: [0, 1], levels: [4, [[0, 0, 3, 3, 4], [0, 2, 4, 1]]] })], f32(4, 5)],
  ['DENSIFY', [sparse([3, 4], 3, { order: [1, 0], levels: [[[0, 2], [1, 3]], [Uint8Array.of(0, 1, 3), Uint8Array.of(2, 0, 1)]] })], f32(3, 4)],
  ['DENSIFY', [sparse([4, 6], 12, { order: [0, 1, 2, 3], blockMap: [0, 1], levels: [2, [[0, 1, 2], [1, 0]], 2, 3] })], f32(4, 6)],
];

function detection(options) {
  const settings = { max_detections: 6, max_classes_per_detection: 1, num_classes: 3, ...options };
  const limits = { nms_score_threshold: 0.6, nms_iou_threshold: 0.3, y_scale: 10, x_scale: 9, h_scale: 5, w_scale: 4 };
  const anchors = holding(f32(10, 4), noise(40, 0.2, 0.8));
  const length = settings.max_detections * settings.max_classes_per_detection;
  const outputs = [f32(1, length, 4), f32(1, length), f32(1, length), f32(1)];
  const inputs = [f32(1, 10, 4), scores(1, 10, 4), anchors];
  return ['TFLite_Detection_PostProcess', inputs, outputs, encode({ ...limits, ...settings }), JSON.stringify(options)];
}

const DETECTIONS = [
  detection({ max_detections: 3 }),
  detection({ max_detections: 3, max_classes_per_detection: 2, nms_score_threshold: 0 }),
  detection({ num_classes: 4, max_detections: 3 }),
  detection({ use_regular_nms: true, max_detections: 12, detections_per_class: 2 }),
];

export const CASES = [
  ELEMENTWISE,
  PRODUCTS,
  IMAGES,
  REDUCTIONS,
  SHAPES,
  INDEXING,
  QUANTIZED,
  SPARSE,
  DETECTIONS,
].flat();

export const graphOf = ([op, inputs, outputs, options]) =>
  oneNode(op, inputs, outputs, options instanceof Uint8Array ? { custom: options } : { options });
