// The nodes that registerGraphOps replaces. The reference is tfjs-converter's own node, on the calls that it gets right.
import { registerGradients } from '../gradients/registration.mjs';
import { onCpu, tf } from '../support/backend.mjs';
import { seededTensor } from '../support/draw.mjs';
import { expectRefusal, expectTensor, toPlain, toTensor } from '../support/plain.mjs';
import { loadNode, registerGraphOps, runNode } from './nodes.mjs';

const tensors = (...shapes) =>
  shapes.map((shape, i) => toTensor(seededTensor(i, shape, 'float32', { min: -1, max: 2 })));
const sizes = (...values) => tf.tensor(values, undefined, 'int32');

function withGraphOps(f) {
  const undo = registerGraphOps();
  try {
    return f();
  } finally {
    undo();
  }
}

const BACKENDS = { wasm: (f) => f(), cpu: onCpu };
const IMAGE = [2, 7, 8, 4];
const VOLUME = [1, 4, 5, 6, 2];
const FLAT = { strides: [1, 2, 3, 1], dilations: [1, 1, 1, 1], padding: 'SAME', data_format: 'NHWC' };
const DEEP = { strides: [1, 1, 2, 3, 1], dilations: [1, 1, 1, 1, 1], padding: 'SAME', data_format: 'NDHWC' };
const EXPLICIT = { ...FLAT, padding: 'EXPLICIT', explicit_paddings: [0, 0, 1, 2, 0, 1, 0, 0] };
const fused = (...names) => ({ fused_ops: names, num_args: names.filter((name) => /Bias|Prelu/.test(name)).length });

/** Each is a node, its inputs and its attributes. */
const CALLS = [
  ['_FusedConv2D', () => tensors(IMAGE, [3, 2, 4, 5], [5]), { ...EXPLICIT, ...fused('BiasAdd', 'LeakyRelu') }],
  ['_FusedConv2D', () => tensors(IMAGE, [3, 2, 4, 5], [5]), { ...FLAT, ...fused('NoOp', 'Prelu') }],
  ['AvgPool', () => tensors(IMAGE), { ...FLAT, ksize: [1, 3, 4, 1] }],
  ['AvgPool3D', () => tensors(VOLUME), { ...DEEP, ksize: [1, 2, 2, 3, 1] }],
  ['BiasAdd', () => tensors([2, 4, 4, 4], [4]), { data_format: 'NHWC' }],
  ['Conv2D', () => tensors(IMAGE, [3, 2, 4, 5]), EXPLICIT],
  ['Conv2D', () => tensors(IMAGE, [3, 2, 4, 5]), { ...FLAT, strides: [1, 1, 1, 1], dilations: [1, 2, 3, 1] }],
  ['Conv2DBackpropInput', () => [sizes(...IMAGE), ...tensors([3, 3, 4, 5], [2, 4, 3, 5])], FLAT],
  ['Conv3D', () => tensors(VOLUME, [2, 2, 3, 2, 3]), DEEP],
  ['DepthwiseConv2dNative', () => tensors(IMAGE, [3, 2, 4, 2]), EXPLICIT],
  [
    'FusedBatchNormV3',
    () => tensors(IMAGE, [4], [4], [4], [4]),
    { epsilon: 1.5, data_format: 'NHWC', is_training: false },
  ],
  ['FusedDepthwiseConv2dNative', () => tensors(IMAGE, [3, 2, 4, 2], [8]), { ...FLAT, ...fused('BiasAdd', 'Relu6') }],
  ['MaxPool', () => tensors(IMAGE), { ...FLAT, ksize: [1, 3, 4, 1] }],
  ['MaxPool3D', () => tensors(VOLUME), { ...DEEP, ksize: [1, 2, 2, 3, 1] }],
];

const moveLast = (list) => [list[0], list.at(-1), ...list.slice(1, -1)];
const channelsFirst = (x) => tf.transpose(x, moveLast([...x.shape.keys()]));

/** The same call in the other data format. */
function inChannelsFirst(op, inputs, attrs) {
  const moved = { ...attrs, data_format: attrs.data_format === 'NHWC' ? 'NCHW' : 'NCDHW' };
  for (const name of ['dilations', 'ksize', 'strides']) if (attrs[name]) moved[name] = moveLast(attrs[name]);
  if (attrs.explicit_paddings) moved.explicit_paddings = [0, 0, ...attrs.explicit_paddings.slice(0, 6)];
  if (!op.includes('Backprop')) return [op, inputs.with(0, channelsFirst(inputs[0])), moved];
  return [op, [sizes(...moveLast(inputs[0].arraySync())), inputs[1], channelsFirst(inputs[2])], moved];
}

for (const [backend, on] of Object.entries(BACKENDS)) {
  describe(`replaced graph nodes on ${backend}`, () => {
    for (const [op, makeInputs, attrs] of CALLS) {
      it(`${op} keeps its bits, and gives the same channels first`, () =>
        on(() => {
          const inputs = makeInputs();
          const before = runNode(op, inputs, attrs);
          withGraphOps(() => {
            expectTensor(runNode(op, inputs, attrs), toPlain(before));
            expectTensor(runNode(...inChannelsFirst(op, inputs, attrs)), toPlain(channelsFirst(before)), 1e-5);
          });
        }));
    }

    for (const groups of [2, 4]) {
      /** The dense filter that has zeros between channels of different groups. */
      const dense = (filter) =>
        tf.concat(
          tf.split(filter, groups, -1).map((part, i) => {
            const length = part.shape.at(-2);
            return tf.pad(
              part,
              part.shape.map((_, axis) => (axis === part.rank - 2 ? [i * length, (groups - 1 - i) * length] : [0, 0])),
            );
          }),
          -1,
        );
      const filter = [3, 3, 4 / groups, 8];
      for (const [op, makeInputs, attrs] of [
        ['_FusedConv2D', () => tensors(IMAGE, filter, [8], [8]), { ...EXPLICIT, ...fused('BiasAdd', 'Prelu') }],
        ['Conv2D', () => tensors(IMAGE, filter), FLAT],
        ['Conv2DBackpropInput', () => [sizes(...IMAGE), ...tensors(filter, [2, 4, 3, 8])], FLAT],
        ['Conv3D', () => tensors([1, 3, 4, 5, 4], [2, ...filter]), DEEP],
      ]) {
        it(`${op} in ${groups} groups is the dense one with zeros between the groups`, () =>
          on(() => {
            const inputs = makeInputs();
            const expected = runNode(op, inputs.with(1, dense(inputs[1])), attrs);
            withGraphOps(() => {
              expectTensor(runNode(op, inputs, attrs), toPlain(expected), 1e-5);
              expectTensor(runNode(...inChannelsFirst(op, inputs, attrs)), toPlain(channelsFirst(expected)), 1e-5);
            });
          }));
      }
    }

    it('_FusedMatMul keeps its bits', () =>
      on(() => {
        const call = ['_FusedMatMul', tensors([3, 4], [5, 4], [5]), { transpose_b: true, ...fused('BiasAdd', 'Elu') }];
        const before = toPlain(runNode(...call));
        withGraphOps(() => expectTensor(runNode(...call), before));
      }));

    for (const [activation, values] of Object.entries({
      GeluApproximate: [-0.158808, 1.9545977],
      GeluExact: [-0.1586553, 1.9544997],
      Tanh: [-0.7615942, 0.9640276],
    })) {
      it(`a fused ${activation} follows the bias`, () =>
        on(() => {
          const y = withGraphOps(() =>
            runNode('_FusedMatMul', [[[2]], [[-1, 2]], [1, -2]], fused('BiasAdd', activation)),
          );
          expectTensor(y, { dtype: 'float32', shape: [1, 2], values }, 1e-6);
        }));
    }
  });
}

describe('replaced graph nodes', () => {
  it('Conv3DBackpropInputV2 is the adjoint of Conv3D, also when dilated', () =>
    withGraphOps(() => {
      const attrs = { ...DEEP, strides: [1, 1, 1, 1, 1], dilations: [1, 1, 2, 2, 1] };
      const [x, filter, dy] = tensors(VOLUME, [2, 2, 3, 2, 3], [1, 4, 5, 6, 3]);
      const forward = tf.sum(tf.mul(runNode('Conv3D', [x, filter], attrs), dy));
      const backward = runNode('Conv3DBackpropInputV2', [sizes(...VOLUME), filter, dy], attrs);
      expectTensor(tf.sum(tf.mul(backward, x)), toPlain(forward), 1e-5);
    }));

  for (const [op, shapes, attrs, steps] of [
    ['_FusedConv2D', [IMAGE, [2, 2, 4, 3], [3]], { ...FLAT, ...fused('BiasAdd', 'Relu') }, [1, 2, 2, 1]],
    ['Conv2D', [IMAGE, [2, 2, 2, 4]], FLAT, [1, 2, 2, 1]],
    ['Conv3D', [VOLUME, [2, 2, 2, 2, 3]], DEEP, [1, 2, 2, 2, 1]],
    ['DepthwiseConv2dNative', [IMAGE, [2, 2, 4, 2]], FLAT, [1, 2, 2, 1]],
    ['FusedDepthwiseConv2dNative', [IMAGE, [2, 2, 4, 1], [4]], { ...FLAT, ...fused('BiasAdd') }, [1, 2, 2, 1]],
  ]) {
    it(`${op} with a stride and a dilation takes every other pixel of the dilated result`, () =>
      withGraphOps(() => {
        const inputs = tensors(...shapes);
        const dilated = { ...attrs, padding: 'VALID', dilations: steps };
        const all = runNode(op, inputs, { ...dilated, strides: steps.map(() => 1) });
        const expected = tf.stridedSlice(
          all,
          steps.map(() => 0),
          all.shape,
          steps,
        );
        expectTensor(runNode(op, inputs, { ...dilated, strides: steps }), toPlain(expected), 1e-5);
      }));
  }

  it('Conv2DBackpropInput takes the height and width alone', () => {
    const operands = tensors([3, 3, 4, 5], [2, 4, 3, 5]);
    const expected = toPlain(runNode('Conv2DBackpropInput', [sizes(...IMAGE), ...operands], FLAT));
    withGraphOps(() => expectTensor(runNode('Conv2DBackpropInput', [sizes(7, 8), ...operands], FLAT), expected));
  });

  it('refuse an attribute that they would ignore, by name', () =>
    withGraphOps(() => {
      const inputs = tensors(IMAGE, [1, 1, 4, 4]);
      for (const [op, attrs] of [
        ['AvgPool', { ksize: [1, 1, 1, 2] }],
        ['AvgPool', { dilations: [1, 2, 2, 1] }],
        ['Conv2D', { data_format: 'NCHW_VECT_C' }],
        ['Conv2D', { dilations: [2, 1, 1, 1] }],
        ['Conv2D', { explicit_paddings: [0, 0, 0, 0, 0, 0, 1, 0], padding: 'EXPLICIT' }],
        ['Conv2D', { groups: 2 }],
        ['Conv2D', { strides: [1, 1, 1, 2] }],
        ['_FusedConv2D', { filter_format: 'OIHW' }],
        ['MaxPool', { ksize: [1, 2, 2, 2] }],
        ['MaxPool', { ksize: [2, 1, 1, 1] }],
      ]) {
        expectRefusal(() => runNode(op, inputs, { ...FLAT, ...attrs }), RegExp(`^${op}: .*${Object.keys(attrs)[0]}`));
      }
    }));

  it('let through the attributes that change nothing', () => {
    const call = ['_FusedConv2D', tensors(IMAGE, [1, 1, 4, 4], [4])];
    const attrs = { ...FLAT, ...fused('BiasAdd') };
    const harmless = { T: { type: 'DT_FLOAT' }, TArgs: { list: { type: ['DT_FLOAT'] } }, _class: ['loc:@x'] };
    Object.assign(harmless, { epsilon: 0, filter_format: 'HWIO', num_host_args: 0, use_cudnn_on_gpu: true });
    const expected = toPlain(runNode(...call, attrs));
    withGraphOps(() => expectTensor(runNode(...call, { ...attrs, ...harmless }), expected));
  });

  it('a grouped convolution has a gradient', () =>
    withGraphOps(() => {
      const undo = registerGradients();
      try {
        const conv = loadNode('Conv2D', 2, { ...FLAT, strides: [1, 1, 1, 1] });
        const dx = tf.grad((x) => conv(x, tf.tensor([1, 2, 3, 4], [1, 1, 2, 2])))(tf.ones([1, 1, 1, 4]));
        expectTensor(dx, { dtype: 'float32', shape: [1, 1, 1, 4], values: [1, 3, 2, 4] });
      } finally {
        undo();
      }
    }));

  it('name the node and the cause when they refuse', () =>
    withGraphOps(() => {
      expectRefusal(() => runNode('Conv2D', tensors(IMAGE, [1, 1, 3, 4]), FLAT), /^Conv2D: 4 input channels do not/);
      const call = ['_FusedMatMul', [[[1]], [[1]], [1]], fused('BiasAdd', 'Mish')];
      expectRefusal(() => runNode(...call), /^_FusedMatMul: the fused ops \[biasadd,mish\]/);
    }));
});
