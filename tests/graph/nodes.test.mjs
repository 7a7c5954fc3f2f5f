// The nodes that tfjs-converter lacks, on small inputs whose results can be worked out on paper.
import assert from 'node:assert/strict';
import { withGradients } from '../gradients/registration.mjs';
import { cwasm, onCpu, tf } from '../support/backend.mjs';
import { expectRefusal, expectTensor, toPlain } from '../support/plain.mjs';
import { ints, loadNode, runNode, useGraphOps } from './nodes.mjs';

const ramp = (...shape) => tf.reshape(tf.range(0, tf.util.sizeFromShape(shape)), shape);
const patches = (padding, rate) => ({
  ksizes: [1, 2, 2, 1],
  strides: [1, 2, 2, 1],
  rates: [1, rate, rate, 1],
  padding,
});

const QINT8 = { T: { type: 'DT_QINT8' } };
const CHANNELS = { ksize: [1, 1, 1, 2], strides: [1, 1, 1, 2], padding: 'VALID' };
const band = () => [
  [
    [1, 2, 3],
    [4, 5, 6],
    [7, 8, 9],
  ],
  ints([-1, 1]),
  ints(-1),
  ints(-1),
  0,
];

/** A node, its inputs, the result's values, and its attributes, shape and dtype. These are made of tfjs's own ops. */
// prettier-ignore
const PORTABLE = [
  ['BatchMatMulV3', () => [ramp(1, 2, 2), ramp(2, 2, 1)], [2, 3, 6, 11], { adj_x: true }, [2, 2, 1]],
  ['Dequantize', () => [ints([-128, 0, 127]), 0, 510], [0, 256, 510], QINT8, [3], 'float32'],
  ['Dequantize', () => [ints([-128, 127]), -1, 509], [-2, 508], { ...QINT8, mode: 'MIN_FIRST' }, [2], 'float32'],
  ['Dequantize', () => [ints([-127, 1]), -254, 127], [-254, 2], { ...QINT8, mode: 'SCALED', narrow_range: true }, [2], 'float32'],
  ['Dequantize', () => [ints([[1], [1]]), [0, 0], [255, 510]], [1, 2], { T: { type: 12 }, axis: 0 }, [2, 1], 'float32'],
  ['EnsureShape', () => [[1, 2]], [1, 2], { shape: { shape: { dim: [{ size: '-1' }] } } }],
  ['ExtractImagePatches', () => [ramp(1, 3, 3, 1)], [0, 2, 6, 8], patches('VALID', 2), [1, 1, 1, 4]],
  ['ExtractImagePatches', () => [ramp(1, 2, 3, 1)], [0, 1, 3, 4, 2, 0, 5, 0], patches('SAME', 1), [1, 1, 2, 4]],
  ['ExtractImagePatches', () => [ramp(1, 2, 3, 1)], [], patches('VALID', 2), [1, 0, 1, 4]],
  ['FakeQuantWithMinMaxArgs', () => [[-9, 1.9, 9]], [-8, 0, 4], { num_bits: 2 }],
  ['FakeQuantWithMinMaxVars', () => [[-3, 0.5, 2.5, 300], -0.4, 254.6], [0, 1, 3, 255]],
  ['FakeQuantWithMinMaxVars', () => [[-3, 0.4, 3], -1, 1], [-1, 0, 1], { num_bits: 2, narrow_range: true }],
  ['FakeQuantWithMinMaxVarsPerChannel', () => [[5, 5, 5], [0, 0, 0], [0, 3, 6]], [0, 3, 6], { num_bits: 2 }],
  ['FloorDiv', () => [[6e9, 1, -7], [2, 0, 2]], [3e9, Infinity, -4]],
  ['FloorDiv', () => [ints([7, -7]), ints([2, 2])], [3, -4]],
  ['FusedBatchNorm', () => [[[[[1]]]], [1], [0], [0], [0]], [100], { is_training: false }, [1, 1, 1, 1]],
  ['FusedBatchNormV3', () => [[[[[1, 3]]]], [2], [1], [], []], [0, 2], { epsilon: 3, data_format: 'NCHW' }, [1, 1, 1, 2]],
  ['InvertPermutation', () => [ints([3, 4, 0, 2, 1])], [2, 4, 3, 0, 1]],
  ['MatrixDiag', () => [[[1, 2], [3, 4]]], [1, 0, 0, 2, 3, 0, 0, 4], {}, [2, 2, 2]],
  ['MatrixDiagV2', band, [4, 1, 0, 7, 5, 2, 0, 8, 6], {}, [3, 3]],
  ['MatrixDiagV3', band, [4, 2, 0, 7, 5, 3, 0, 8, 6], {}, [3, 3]],
  ['MatrixDiagV3', band, [4, 1, 0, 8, 5, 2, 0, 9, 6], { align: 'LEFT_RIGHT' }, [3, 3]],
  ['MatrixDiagV3', () => [[1, 2], ints(-1), ints(3), ints(-1), 9], [9, 9, 1, 9, 9, 2], {}, [3, 2]],
  ['MaxPool', () => [[[[[2, 1, 3, 4]]]]], [2, 4], CHANNELS, [1, 1, 1, 2]],
  ['OneHot', () => [ints([1, -1, 0]), ints(2), 5, 7], [7, 7, 5, 5, 7, 7], { axis: 0 }, [2, 3], 'float32'],
  ['OneHot', () => [ints([0, 1]), ints(1), ints(1), ints(0)], [1, 0], {}, [2, 1]],
  ['ReverseSequence', () => [ramp(3, 2), ints([2, 3])], [2, 5, 0, 3, 4, 1], { seq_dim: 0, batch_dim: 1 }, [3, 2]],
  ['Rint', () => [[-1.5, 0.5, 1.7, 2.5]], [-2, 0, 2, 2]],
  ['Roll', () => [ramp(2, 3), ints([-4, 1, 2]), ints([-1, 0, 1])], [5, 3, 4, 2, 0, 1], {}, [2, 3]],
  ['Roll', () => [[1, 2], ints(2), ints(0)], [1, 2]],
  ['ShapeN', () => [ramp(2, 3)], [2, 3], { N: 1 }, [2], 'int32'],
  ['SpaceToDepth', () => [ramp(1, 2, 4, 1)], [0, 1, 4, 5, 2, 3, 6, 7], { block_size: 2 }, [1, 1, 2, 4]],
  ['SpaceToDepth', () => [ramp(1, 2, 2, 2)], [0, 4, 1, 5, 2, 6, 3, 7], { block_size: 2, data_format: 'NCHW' }, [1, 8, 1, 1]],
  ['TensorScatterAdd', () => [[1, 1, 1], ints([[2], [0], [2]]), [10, 20, 30]], [21, 1, 41]],
  ['UnsortedSegmentSum', () => [ints([[1, 2], [3, 4]]), ints([[2, -1], [0, 2]]), ints(3)], [3, 0, 5]],
];

// prettier-ignore
const OF_OUR_KERNELS = [
  ['BitwiseOr', () => [ints([12]), ints([10])], [14]],
  ['BitwiseXor', () => [ints([12]), ints([10])], [6]],
  ['Digamma', () => [[1, 0]], [-0.5772157, NaN]],
  ['Erfc', () => [[-1, 1]], [1.8427008, 0.1572992]],
  ['Igamma', () => [[1], [0.375]], [1 - Math.exp(-0.375)]],
  ['Igammac', () => [[1], [0.375]], [Math.exp(-0.375)]],
  ['Inv', () => [[4]], [0.25]],
  ['Invert', () => [ints([0, 5])], [-1, -6]],
  ['LeftShift', () => [ints([5, 1, 1]), ints([2, 40, -1])], [20, -(2 ** 31), 1]],
  ['Lgamma', () => [[5, -0.5, -1]], [Math.log(24), Math.log(2 * Math.sqrt(Math.PI)), Infinity]],
  ['MulNoNan', () => [[NaN, 2], [0, 3]], [0, 6]],
  ['ResizeBicubic', () => [ramp(1, 1, 3, 1), ints([1, 5])], [0, 0.40625, 1, 1.59375, 2], { align_corners: true }, [1, 1, 5, 1]],
  ['RightShift', () => [ints([-8, 8]), ints([40, 2])], [-1, 2]],
  ['Softsign', () => [[-3]], [-0.75]],
  ['TruncateDiv', () => [[-7, 1], [2, 0.1]], [-3, 10]],
  ['TruncateDiv', () => [ints([-7]), ints([2])], [-3]],
  ['TruncateMod', () => [[-7, 7], [2, -2]], [-1, 1]],
  ['Xdivy', () => [[0, 1], [0, 4]], [0, 0.25]],
  ['Xlog1py', () => [[0, 2], [-1, 1]], [0, Math.log(4)]],
  ['Xlogy', () => [[0, 2], [0, 3]], [0, Math.log(9)]],
];

describe('graph nodes', () => {
  useGraphOps();

  for (const call of [...PORTABLE, ...OF_OUR_KERNELS]) {
    const [op, makeInputs, values, attrs, shape = [values.length], dtype] = call;
    const prepare = () => {
      const inputs = makeInputs().map((x) => (x.dataId ? x : tf.tensor(x)));
      return [loadNode(op, inputs.length, attrs), inputs, { dtype: dtype ?? inputs[0].dtype, shape, values }];
    };
    const expectValues = () => {
      const [node, inputs, expected] = prepare();
      expectTensor(node(...inputs), expected, 1e-6);
    };
    it(`${op} gives [${values}]`, expectValues);
    if (PORTABLE.includes(call)) it(`${op} gives that on cpu too`, () => onCpu(expectValues));

    it(`${op} reads no data, so it compiles`, () => {
      const [node, [data, ...constants], expected] = prepare();
      const compiled = cwasm.compile((x) => node(x, ...constants));
      for (let i = 0; i < 4; i++) expectTensor(compiled(data), expected, 1e-6);
      assert.equal(compiled.explain().reason, null);
      compiled.dispose();
    });
  }

  it('BatchMatMulV3 conjugates a complex adjoint', () => {
    const z = tf.complex([[1], [3]], [[2], [4]]);
    const product = runNode('BatchMatMulV3', [z, z], { adj_x: true });
    expectTensor(product, { dtype: 'complex64', shape: [1, 1], values: [30, 0] }, 1e-6);
  });

  it('CombinedNonMaxSuppression suppresses within each class, clips, pads, and compiles', () => {
    const boxes = tf.tensor([0, 0, 1, 1, 0, 0, 1, 1.25], [1, 2, 1, 4]);
    const limits = [ints(5), ints(3), tf.scalar(0.5), tf.scalar(0)];
    const node = loadNode('CombinedNonMaxSuppression', 6, {}, ['out:0', 'out:1', 'out:2', 'out:3']);
    const compiled = cwasm.compile((scores) => node(boxes, scores, ...limits));
    for (let i = 0; i < 3; i++) compiled(tf.zeros([1, 2, 2]));
    const results = compiled(tf.tensor([4, 1, 2, 3], [1, 2, 2])).map((result) => [...toPlain(result).values]);
    assert.deepEqual(results, [[0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 0], [4, 3, 0], [0, 1, 0], [2]]);
    assert.equal(compiled.explain().reason, null);
    compiled.dispose();
  });

  it('FusedBatchNormV3 in training gives the running statistics, with an unbiased variance', () => {
    const inputs = [[[[[1], [3]]]], [1], [0], [10], [6]];
    const statistics = (attrs) =>
      runNode('FusedBatchNormV3', inputs, attrs, ['out:1', 'out:2']).map((x) => x.arraySync());
    assert.deepEqual(statistics({ is_training: true }), [[2], [2]]);
    assert.deepEqual(statistics({ is_training: true, exponential_avg_factor: 0.25 }), [[8], [5]]);
    assert.deepEqual(statistics({ is_training: false }), [[10], [6]]);
  });

  it('have the gradients of TensorFlow', () =>
    withGradients(() => {
      const gradient = (op, ...constants) =>
        tf
          .grad((x) => runNode(op, [x, ...constants]))(tf.tensor([-1, 0.3, 7, 300]), tf.tensor([1, 2, 3, 4]))
          .arraySync();
      assert.deepEqual(gradient('Roll', ints(1), ints(0)), [2, 3, 4, 1]);
      assert.deepEqual(gradient('FakeQuantWithMinMaxVars', 0, 255), [0, 2, 3, 0]);
    }));

  it('name the node and the cause when they refuse', () => {
    expectRefusal(() => runNode('Dequantize', [ints([1]), 0, 1]), /^Dequantize: T must be a quantised dtype/);
    expectRefusal(() => runNode('Dequantize', [ints([1]), 0, 1], { ...QINT8, mode: 'X' }), /^Dequantize: .* mode/);
    expectRefusal(() => runNode('EnsureShape', [[1]], { shape: { shape: {} } }), /^EnsureShape: .* \[1\], not \[\]/);
    expectRefusal(() => runNode('FakeQuantWithMinMaxVars', [1, 0, 1], { num_bits: 1 }), /Vars: num_bits/);
    expectRefusal(() => runNode('FakeQuantWithMinMaxVars', [1, [0, 0], 1]), /Vars: min and max must have shape/);
    expectRefusal(() => runNode('MatrixDiagV3', [[1], ints(0), ints(2), ints(2), 0]), /^MatrixDiagV3: the longest/);
    expectRefusal(() => runNode('OneHot', [ints([0]), ints(2), 1, 0], { axis: 2 }), /^OneHot: axis is 2/);
    for (const x of [
      [0, 0],
      [0, 2],
      [-1, 0],
    ]) {
      expectRefusal(() => runNode('InvertPermutation', [ints(x)]), /^InvertPermutation: x must hold each number/);
    }
    for (const length of [-1, 3]) {
      const call = ['ReverseSequence', [[[1, 2]], ints([length])], { seq_dim: 1 }];
      expectRefusal(() => runNode(...call), /^ReverseSequence: seq_lengths must be from 0 to 2/);
    }
    expectRefusal(() => runNode('Roll', [[1], ints([1, 2]), ints([0])]), /^Roll: shift has 2 numbers/);
    expectRefusal(() => runNode('Roll', [[1], ints([1]), ints([1])]), /^Roll: .*axis/);
    expectRefusal(
      () => runNode('SpaceToDepth', [ramp(1, 3, 2, 1)], { block_size: 2 }),
      /^SpaceToDepth: .* blocks of 2/,
    );
    expectRefusal(() => runNode('ExtractImagePatches', [ramp(1, 3, 2, 1)]), /^ExtractImagePatches: ksizes/);
    expectRefusal(() => runNode('LeftShift', [[1.5], [1]]), /^LeftShift: a has dtype float32/);
  });
});
