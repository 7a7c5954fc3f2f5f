// Small models for every operator, which ONNX Runtime Web runs too. A case is its outputs, and its opset if not 23.
import { CONTRIB_CASES } from './contrib_cases.mjs';
import { FUSION_CASES } from './fusion_cases.mjs';
import { NETWORK_CASES } from './network_cases.mjs';
import { constant, f32, fed, floats, int, ints, node, op, positive, scalar, subgraph, weights } from './write.mjs';

const IMAGE = [2, 3, 4, 5];
const image = () => f32(...IMAGE);
const whole = (type, shape, min, max) => fed(type, shape, { min, max });
const bools = (...shape) => fed('bool', shape);
const each = (names, make) => names.split(' ').map(make);
const since = (opset, outputs) => ({ opset, outputs });
const shape = () => op('Shape', [image()]);

const ELEMENTWISE = [
  ...each(
    'Abs Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity LeakyRelu Mish',
    (name) => op(name, [image()]),
  ),
  ...each('Neg Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Tanh ThresholdedRelu', (name) =>
    op(name, [image()]),
  ),
  ...each('Acos Asin Atanh Tan', (name) => op(name, [fed('float32', IMAGE, { min: -0.9, max: 0.9 })])),
  ...each('Acosh Log Reciprocal Sqrt', (name) => op(name, [fed('float32', IMAGE, { min: 1, max: 9 })])),
  ...each('Elu LeakyRelu Selu HardSigmoid ThresholdedRelu', (name) => op(name, [image()], { alpha: 0.7 })),
  ...each('IsInf IsNaN', (name) => op(name, [fed('float32', [4], [NaN, Infinity, -Infinity, 1])])),
  op('IsInf', [fed('float32', [3], [Infinity, -Infinity, 1])], { detect_positive: 0 }),
  op('Gelu', [image()], { approximate: 'tanh' }),
  since(24, op('Swish', [image()], { alpha: 2 })),
  op('Clip', [image(), -1, 0.5]),
  op('Clip', [image(), null, f32()]),
  op('Clip', [image(), 1, -1]),
  since(9, op('Clip', [image()], { min: -1 })),
  op('PRelu', [image(), weights(3, 1, 1)]),
  ...each('Add Sub Mul Div Max Min Sum Mean Equal Greater GreaterOrEqual Less LessOrEqual', (name) =>
    op(name, [image(), positive(3, 1, 5)]),
  ),
  ...each('Add Sub Mul Div Mod Max Min Equal Greater GreaterOrEqual Less LessOrEqual', (name) => [
    op(name, [whole('int64', IMAGE, -9, 9), ints(-4, -2, 1, 3, 5)]),
    op(name, [shape(), ints(-3, 2, 4, 7)]),
  ]),
  ...each('Add Sub Mul', (name) => op(name, [whole('uint8', [9], 0, 255), whole('uint8', [9], 0, 255)])),
  ...each('And Or Xor', (name) => op(name, [bools(...IMAGE), bools(5)])),
  ...each('BitwiseAnd BitwiseOr BitwiseXor', (name) =>
    op(name, [whole('int32', IMAGE, -99, 99), whole('int32', [5], -99, 99)]),
  ),
  ...each('LEFT RIGHT', (direction) =>
    op('BitShift', [whole('uint8', [9], 0, 255), whole('uint8', [9], 0, 7)], { direction }),
  ),
  op('BitwiseNot', [whole('uint8', [9], 0, 255)]),
  op('Not', [bools(...IMAGE)]),
  op('Sum', [image(), f32(5), image()]),
  op('Mod', [image(), positive(5)], { fmod: 1 }),
  op('Pow', [positive(...IMAGE), f32(5)]),
  op('Pow', [whole('int32', [9], 1, 5), 2]),
  op('Where', [bools(5), image(), f32(4, 1)]),
  op('Where', [op('Equal', [shape(), int(3)]), int(-1), shape()]),
  ...[6, 9].map((to) => op('Cast', [image()], { to })),
  ...[1, 2, 3, 9].map((to) => op('Cast', [whole('int32', [9], -300, 300)], { to })),
  op('CastLike', [shape(), f32(1)]),
  since(26, op('BitCast', [image()], { to: 6 })),
];

const SHAPES = [
  op('Concat', [image(), f32(2, 1, 4, 5), f32(2, 0, 4, 5)], { axis: -3 }),
  op('Concat', [op('Slice', [shape(), ints(-1), ints(-9), ints(0), ints(-2)]), ints(7)], { axis: 0 }),
  ...each('DCR CRD', (mode) => op('DepthToSpace', [f32(2, 8, 3, 2)], { blocksize: 2, mode })),
  op('SpaceToDepth', [f32(2, 3, 4, 6)], { blocksize: 2 }),
  op('Expand', [f32(3, 1, 2), ints(2, 1, 4, 1)]),
  ...[0, 2, -1, 4].map((axis) => op('Flatten', [image()], { axis })),
  ...[[0, 3, -1], [6, 20], [2, 3, 2, 2, 1, 5], [4, 30], [-1], [2, 12, 5]].map((lengths) =>
    op('Reshape', [image(), ints(...lengths)]),
  ),
  op('Reshape', [f32(0, 3, 4), ints(3, 0)], { allowzero: 1 }),
  op('Shape', [image()], { start: 1, end: -1 }),
  op('Size', [image()]),
  op('Squeeze', [f32(1, 3, 1, 2)]),
  op('Squeeze', [f32(2, 1, 3, 1), ints(1)]),
  since(11, op('Unsqueeze', [image()], { axes: [-1, 1] })),
  op('Tile', [image(), ints(1, 2, 1, 3)]),
  op('Transpose', [image()]),
  op('Transpose', [op('Reshape', [op('Concat', [shape(), ints(8, 9)], { axis: 0 }), ints(3, 2)])]),
  op('Slice', [image(), ints(1, -1), ints(99, -99), ints(1, 3), ints(1, -2)]),
  op('Slice', [image(), ints(3), ints(1), ints(2)]),
  since(9, op('Slice', [image()], { starts: [0, 1], ends: [1, -1] })),
  node('Split', [image()], { axis: 3, num_outputs: 3 }, 3),
  since(11, node('Split', [image()], { axis: 1, split: [1, 2] }, 2)),
  ...each('constant edge reflect wrap', (mode) => op('Pad', [image(), ints(0, 1, 2, 0, 0, 2, 0, 3), 1.5], { mode })),
  op('Pad', [image(), ints(-1, 2, 1, -2), null, ints(2, -1)]),
  since(9, op('Pad', [image()], { pads: [0, 0, 1, 1, 0, 0, 1, 1], value: 3 })),
  op('CenterCropPad', [image(), ints(7, 2)], { axes: [2, 3] }),
  op('Constant', [], { value_floats: [1, 2] }),
  op('Constant', [], { value: weights(2, 3) }),
  op('ConstantOfShape', [shape()], { value: floats(3) }),
  op('ConstantOfShape', [op('Shape', [shape()])], { value: ints(3) }),
  node('Dropout', [image()], {}, 2),
  op('EyeLike', [f32(3, 4)], { k: -1, dtype: 7 }),
  op('OneHot', [whole('int64', [3, 4], -6, 6), int(5), floats(2, 7)], { axis: 1 }),
  op('Range', [int(9), op('Neg', [op('Size', [f32(3)])]), int(-5)]),
  op('Range', [fed('float32', [], [0.5]), 2, 0.4]),
  op('Range', [fed('int64', [], [3]), int(1), int(1)]),
  op('Trilu', [image(), int(-1)]),
  op('Trilu', [image()], { upper: 0 }),
];

const INDEXING = [
  ...[0, 1, -1].map((axis) => op('Gather', [image(), whole('int64', [3, 2], -2, 1)], { axis })),
  op('Gather', [image(), int(-1)], { axis: 2 }),
  op('Gather', [shape(), ints(-1, 0)]),
  op('GatherElements', [image(), whole('int64', [2, 7, 3, 5], -3, 2)], { axis: 1 }),
  op('GatherND', [image(), whole('int64', [2, 6, 2], -3, 2)], { batch_dims: 1 }),
  op('ReverseSequence', [f32(4, 3, 2), fed('int64', [3], [4, 1, 3])]),
  since(10, op('Scatter', [f32(3, 3), fed('int64', [1, 3], [2, 0, -2]), f32(1, 3)])),
  ...each('add mul max min', (reduction) => [
    op('ScatterElements', [image(), whole('int64', [2, 2, 6, 5], -4, 3), f32(2, 2, 6, 5)], { axis: 2, reduction }),
    op('ScatterND', [image(), whole('int64', [7, 2], -2, 1), f32(7, 4, 5)], { reduction }),
  ]),
  op('ScatterND', [image(), fed('int64', [2], [1, -1]), f32(4, 5)]),
  ...each('linear circular', (mode) =>
    since(24, op('TensorScatter', [image(), f32(2, 3, 2, 5), ints(0, mode === 'linear' ? 2 : 3)], { mode })),
  ),
  op('Compress', [image(), bools(4)], { axis: 2 }),
  op('Compress', [image(), bools(30)]),
  op('NonZero', [whole('int32', IMAGE, 0, 1)]),
  op('NonZero', [whole('int32', [2, 3], 0, 0)]),
  ...[0, 1].map((center_point_box) =>
    op('NonMaxSuppression', [positive(2, 20, 4), f32(2, 3, 20), ints(5), floats(0.3), floats(0)], { center_point_box }),
  ),
  op('NonMaxSuppression', [positive(1, 5, 4), f32(1, 2, 5)]),
  node('TopK', [image(), ints(2)], { axis: 1 }, 2),
  node('TopK', [whole('int64', [3, 9], -3, 3), ints(4)], { largest: 0 }, 2),
  since(9, node('TopK', [image()], { k: 3 }, 2)),
  ...[0, 1].map((sorted) => node('Unique', [whole('int64', [4, 5], -3, 3)], { sorted }, 4)),
  node('Unique', [whole('int64', [2, 9], 0, 1)], { axis: 1 }, 4),
];

const REDUCTIONS = [
  ...each('L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare', (name) => [
    op(`Reduce${name}`, [positive(...IMAGE), ints(-1, 0)], { keepdims: 0 }),
    op(`Reduce${name}`, [positive(2, 2, 3)]),
  ]),
  op('ReduceSum', [image(), ints()], { noop_with_empty_axes: 1 }),
  op('ReduceMean', [whole('int32', IMAGE, -9, 9), ints(1)]),
  since(11, op('ReduceMax', [image()], { axes: [2] })),
  ...each('ArgMax ArgMin', (name) => [
    op(name, [image()], { axis: 1 }),
    op(name, [whole('int32', IMAGE, 0, 2)], { axis: -1, keepdims: 0, select_last_index: 1 }),
  ]),
  op('CumSum', [image(), int(1)], { exclusive: 1, reverse: 1 }),
  since(26, op('CumProd', [image(), int(-1)])),
  ...each('Softmax LogSoftmax Hardmax', (name) => [op(name, [image()]), op(name, [image()], { axis: 1 })]),
  ...each('Softmax LogSoftmax Hardmax', (name) => since(11, op(name, [image()], { axis: 2 }))),
  ...[
    ['bij,bjk->bik', [2, 3, 4], [2, 4, 5]],
    ['...ij,...jk', [2, 1, 3, 4], [1, 5, 4, 2]],
    ['iji->j', [3, 2, 3]],
    ['ab,bc,cd -> da', [2, 3], [3, 4], [4, 2]],
    ['ba', [2, 3]],
  ].map(([equation, ...shapes]) =>
    op(
      'Einsum',
      shapes.map((lengths) => f32(...lengths)),
      { equation },
    ),
  ),
];

const SIGNALS = [
  ...each('Blackman Hamming Hann', (name) =>
    [0, 1].map((periodic) => op(`${name}Window`, [fed('int64', [], [9])], { periodic })),
  ),
  op('MelWeightMatrix', [fed('int64', [], [10]), int(64), int(16000), 20, 7600]),
  op('DFT', [f32(2, 6, 3, 2), null, int(1)], { inverse: 1 }),
  op('DFT', [f32(2, 6, 1), int(8)], { onesided: 1 }),
  since(17, op('DFT', [f32(2, 3, 7, 2), int(5)], { axis: 2 })),
  op('STFT', [f32(2, 40, 1), int(5), weights(8)]),
];

function controlCases() {
  const [x, state] = [image(), f32(3)];
  const branches = {
    then_branch: subgraph([], () => [op('Relu', [x])]),
    else_branch: subgraph([], () => [op('Add', [x, weights(5)])]),
  };
  const turn = [fed('int64', []), fed('bool', [])];
  const body = () =>
    subgraph([...turn, state], (i, _, sum) => [
      op('Less', [i, int(2)]),
      op('Add', [sum, state]),
      op('Mul', [sum, op('Cast', [i], { to: 1 })]),
    ]);
  const scanning = {
    body: subgraph([state, state], (sum, row) => [op('Add', [sum, row]), op('Mul', [sum, row])]),
    num_scan_inputs: 1,
  };
  const items = () => op('SplitToSequence', [image(), ints(1, 2)], { axis: 1 });
  const joined = (sequence, attributes = { axis: 1 }) => op('ConcatFromSequence', [sequence], attributes);
  const item = { ...image(), declared: [2, -1, 4, 5] };
  return [
    ...[0, 1].map((flag) => op('If', [fed('bool', [], [flag])], branches)),
    op('If', [op('Equal', [op('Size', [x]), int(120)])], branches),
    ...[2, 9].map((trips) => node('Loop', [int(trips), scalar(1, 'bool'), f32(3)], { body: body() }, 2)),
    node('Loop', [null, fed('bool', [], [1]), f32(3)], { body: body() }, 2),
    node(
      'Scan',
      [f32(3), f32(3, 4)],
      { ...scanning, scan_input_axes: [1], scan_input_directions: [1], scan_output_axes: [-1] },
      2,
    ),
    since(8, node('Scan', [null, f32(2, 3), f32(2, 4, 3)], scanning, 2)),
    joined(op('SequenceInsert', [items(), image(), int(-1)])),
    joined(op('SequenceErase', [op('SplitToSequence', [image()], { axis: 2, keepdims: 0 }), int(1)]), {
      axis: -1,
      new_axis: 1,
    }),
    joined(op('SequenceInsert', [op('SequenceEmpty', [], { dtype: 1 }), image()])),
    joined(
      op('SequenceMap', [items(), f32(5)], {
        body: subgraph([item, f32(5)], (part, term) => [{ ...op('Add', [part, term]), type: 'float32' }]),
      }),
    ),
    op('SequenceAt', [op('SequenceConstruct', [image(), image()]), fed('int64', [], [-1])]),
    op('SequenceLength', [op('SplitToSequence', [image(), int(2)], { axis: 3 })]),
    op('OptionalGetElement', [op('Optional', [image()])]),
    op('OptionalHasElement', [op('Optional', [constant(image())])]),
  ];
}

const nameOf = ({ node: { domain, opType } }) => (domain ? `${domain}.${opType}` : opType);

/** Each has a `name`, its `outputs`, and maybe an `opset` and a `tolerance`. */
export const CASES = [
  ELEMENTWISE,
  SHAPES,
  INDEXING,
  REDUCTIONS,
  SIGNALS,
  controlCases(),
  NETWORK_CASES,
  CONTRIB_CASES,
  FUSION_CASES,
]
  .flat()
  .map((entry) => (entry.outputs ? entry : { outputs: entry }))
  .map((entry, i) => ({
    name: `${i}: ${entry.title ?? nameOf([entry.outputs].flat()[0])}`,
    ...entry,
    outputs: [entry.outputs].flat(),
  }));
