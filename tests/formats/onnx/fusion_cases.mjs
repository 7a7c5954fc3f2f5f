// Chains of nodes that the loader rewrites, and near misses that it must leave. `kernels` are all that a call runs.
import { constant, f32, fed, floats, ints, op, positive, scalar, subgraph, weights } from './write.mjs';

const [add, sub, mul, div] = ['Add', 'Sub', 'Mul', 'Div'].map((name) => (a, b) => op(name, [a, b]));
const rows = () => f32(2, 3, 8);
const mean = (x, axis = -1) => op('ReduceMean', [x, ints(axis)]);
const rootOf = (squares, axis) => op('Sqrt', [add(mean(squares, axis), 0.01)]);
const using = (x, f) => f(x);

const layerNorm = (x, axis) => using(sub(x, mean(x, axis)), (d) => div(d, rootOf(op('Pow', [d, 2]), axis)));
const erfGate = (x, divisor = Math.SQRT2) => add(op('Erf', [div(x, divisor)]), 1);
const clipGate = (x, high = 6) => op('Clip', [add(x, 3), 0, high]);

/** An image whose channels lie last already, and the same for a result, so that no transpose need run. */
const image = () => op('Transpose', [f32(1, 6, 5, 4)], { perm: [0, 3, 1, 2] });
const asItLies = (y) => op('Transpose', [y], { perm: [0, 2, 3, 1] });
const conv = (x, attributes) => op('Conv', [x, weights(4, 4, 3, 3), weights(4)], attributes);
const batchNorm = (x) => op('BatchNormalization', [x, weights(4), weights(4), weights(4), constant(positive(4))]);
const PADDED = { pads: [1, 1, 1, 1] };

const requantized = (x, scale = 0.05) =>
  op('DequantizeLinear', [op('QuantizeLinear', [x, 0.05, scalar(9, 'uint8')]), scale, scalar(9, 'uint8')]);

function onRate(rate) {
  const x = rows();
  const [then_branch, else_branch] = ['Abs', 'Neg'].map((name) => subgraph([], () => [op(name, [x])]));
  return op('If', [op('Equal', [fed('int64', [], [rate]), scalar(16000, 'int64')])], { then_branch, else_branch });
}

const fusion = (title, outputs, kernels) => ({ title, outputs, kernels });

export const FUSION_CASES = [
  fusion('a layer norm', add(mul(layerNorm(rows()), weights(8)), weights(8)), 'LayerNorm'),
  fusion(
    'an RMS norm',
    using(rows(), (x) => mul(weights(8), mul(x, div(1, rootOf(mul(x, x)))))),
    'LayerNorm',
  ),
  fusion(
    'an RMS norm by a reciprocal',
    using(rows(), (x) => mul(x, op('Reciprocal', [rootOf(op('Pow', [x, 2]))]))),
    'LayerNorm',
  ),
  fusion('a norm along another axis', layerNorm(rows(), 1)),
  fusion('a norm with one weight for all', add(mul(layerNorm(rows()), floats(2)), weights(3, 1))),
  fusion(
    'a norm that is used twice',
    using(layerNorm(rows()), (y) => [mul(y, weights(8)), y]),
  ),
  fusion(
    'a GELU',
    using(rows(), (x) => mul(mul(x, erfGate(x)), 0.5)),
    'Gelu',
  ),
  fusion(
    'a GELU that halves x first',
    using(rows(), (x) => mul(mul(x, 0.5), erfGate(x))),
    'Gelu',
  ),
  fusion(
    'a GELU that halves its gate first',
    using(rows(), (x) => mul(x, mul(0.5, erfGate(x)))),
    'Gelu',
  ),
  fusion(
    'a GELU of another width',
    using(rows(), (x) => mul(mul(x, erfGate(x, 1.4)), 0.5)),
  ),
  fusion('a gate from another tensor', mul(mul(rows(), erfGate(rows())), 0.5)),
  fusion(
    'a hard swish',
    using(rows(), (x) => div(mul(x, clipGate(x)), 6)),
    'HardSwish',
  ),
  fusion(
    'a hard swish by HardSigmoid',
    using(rows(), (x) => mul(x, op('HardSigmoid', [x], { alpha: 1 / 6 }))),
    'HardSwish',
  ),
  fusion(
    'a hard swish of another height',
    using(rows(), (x) => div(mul(x, clipGate(x, 4)), 6)),
  ),
  fusion(
    'all that follows a convolution',
    asItLies(op('Relu', [sub(div(batchNorm(add(conv(image()), weights(4, 1, 1))), 2), 0.1)])),
    'FusedConv2D',
  ),
  fusion('convolutions in a row', asItLies(conv(op('Clip', [conv(image(), PADDED), 0, 6]))), 'FusedConv2D FusedConv2D'),
  fusion(
    'a factor and a term before a convolution',
    asItLies(conv(add(mul(image(), floats(2)), floats(0.5)))),
    'FusedConv2D',
  ),
  fusion('the same before padding', asItLies(conv(add(mul(image(), 2), 0.5), PADDED)), 'Add FusedConv2D'),
  fusion(
    'a batch norm after a transposed convolution',
    asItLies(batchNorm(op('ConvTranspose', [image(), weights(4, 4, 2, 2)]))),
    'Conv2DBackpropInput Add',
  ),
  fusion(
    'a transposed convolution into tiles',
    asItLies(op('Relu', [op('ConvTranspose', [image(), weights(4, 3, 2, 3), weights(3)], { strides: [2, 3] })])),
    'Tile _FusedMatMul Transpose',
  ),
  fusion('activations that no kernel takes in', [
    op('LeakyRelu', [op('ConvTranspose', [image(), weights(4, 3, 2, 2)])], { alpha: 0.3 }),
    op('Relu', [op('Conv', [f32(1, 2, 3, 3, 3), weights(2, 2, 2, 2, 2)])]),
    op('Clip', [op('Gemm', [f32(3, 4), weights(4, 5)], { alpha: 9 }), 0, 6]),
  ]),
  fusion('a filter of one output', op('Conv', [f32(1, 4, 3), weights(1, 4, 1)])),
  ...[8000, 16000].map((rate) => fusion(`an If on a rate of ${rate}`, onRate(rate), rate === 8000 ? 'Neg' : 'Abs')),
  fusion('a term along the width', add(conv(image()), weights(4, 1))),
  fusion('a batch norm after an activation', batchNorm(op('LeakyRelu', [conv(image())]))),
  fusion(
    'a convolution that is used twice',
    using(conv(image()), (y) => add(op('Relu', [y]), batchNorm(y))),
  ),
  fusion(
    'a filter that is shared',
    using(weights(4, 4, 1, 1), (w) => [mul(op('Conv', [image(), w]), 2), op('Conv', [image(), w]), add(w, f32(1))]),
  ),
  fusion('a dense layer', op('Relu', [add(weights(5), op('MatMul', [rows(), weights(8, 5)]))]), '_FusedMatMul'),
  fusion(
    'weights that are computed',
    op('MatMul', [rows(), op('Transpose', [op('DequantizeLinear', [constant(fed('int8', [5, 8])), 0.5])])]),
    'BatchMatMul',
  ),
  fusion(
    'the arithmetic of a shape',
    using(rows(), (x) =>
      op('Reshape', [x, op('Concat', [mul(op('Shape', [x], { end: 1 }), ints(3)), ints(-1)], { axis: 0 })]),
    ),
    '',
  ),
  fusion('a quantisation that is undone', requantized(rows()), 'RealDiv Round ClipByValue Multiply'),
  fusion('a quantisation that is undone with another scale', requantized(rows(), 0.1)),
];
