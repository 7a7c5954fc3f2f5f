import assert from 'node:assert/strict';
import { tf } from '../../support/backend.mjs';
import { expectRefusal, expectTensor } from '../../support/plain.mjs';

const ODD = 2 ** 24 + 1;
const expect = (f, dtype, shape, values) => tf.tidy(() => expectTensor(f(), { dtype, shape, values }));

describe('the shape kernels', () => {
  it('keep int32 constants exact', () => {
    expect(() => tf.fill([2], -(2 ** 31), 'int32'), 'int32', [2], [-(2 ** 31), -(2 ** 31)]);
    expect(() => tf.pad(tf.tensor([5], [1], 'int32'), [[1, 0]], ODD), 'int32', [2], [ODD, 5]);
    expect(() => tf.range(2 ** 31 - 3, 2 ** 31, 2, 'int32'), 'int32', [2], [2 ** 31 - 3, 2 ** 31 - 1]);
  });

  it('build up no error along a sequence', () => {
    expect(() => tf.slice(tf.range(0, 100000, 0.1), 999999), 'float32', [1], [99999.9]);
    expect(() => tf.stridedSlice(tf.linspace(-1, 1, 300001), [0], [300001], [150000]), 'float32', [3], [-1, 0, 1]);
    expect(() => tf.linspace(3, 9, 1), 'float32', [1], [3]);
  });

  it('give an empty range when a fractional step points away from the stop', () => {
    expect(() => tf.range(5, 0, 0.5), 'float32', [0], []);
  });

  it('give a concatenation the dtype of its first input', () => {
    expect(
      () => tf.concat([tf.tensor([0.5]), tf.tensor([2], [1], 'int32'), tf.tensor([true])]),
      'float32',
      [3],
      [0.5, 2, 1],
    );
  });

  it('pad an empty tensor', () => {
    expect(
      () =>
        tf.pad(
          tf.zeros([0, 2]),
          [
            [1, 1],
            [0, 0],
          ],
          7,
        ),
      'float32',
      [2, 2],
      [7, 7, 7, 7],
    );
    expect(() => tf.spaceToBatchND(tf.zeros([1, 0, 1]), [2], [[1, 1]]), 'float32', [2, 1, 1], [0, 0]);
  });

  it('share the buffer when nothing changes', () => {
    tf.tidy(() => {
      const x = tf.ones([1, 3]);
      const unchanged = [
        tf.slice(x, [0, 0]),
        tf.reverse(x, 0),
        tf.tile(x, [1, 1]),
        tf.pad(x, [
          [0, 0],
          [0, 0],
        ]),
        tf.concat([tf.zeros([0, 3]), x]),
        tf.unstack(x)[0],
        tf.split(x, [0, 3], 1)[1],
      ];
      for (const [i, result] of unchanged.entries()) assert.equal(result.dataId, x.dataId, `result ${i}`);
    });
  });

  it('name what is wrong with a call', () => {
    const x = () => tf.ones([2, 3]);
    const kernel = (name, attrs) => () => tf.engine().runKernel(name, { x: x() }, attrs);
    expectRefusal(() => tf.slice(x(), [0, 2], [1, 2]), /^Slice: begin 2 and size 2 go past the end of axis 1/);
    expectRefusal(() => tf.slice(x(), [-2, 0], [1, 1]), /^Slice: .*negative begin/);
    expectRefusal(() => tf.stridedSlice(x(), [0], [2], [0]), /^StridedSlice: strides\[0\] must be non-zero/);
    expectRefusal(() => tf.stridedSlice(x(), [2], [3], [1], 0, 0, 0, 0, 1), /^StridedSlice: .*out of bounds/);
    expectRefusal(() => tf.concat([x(), tf.ones([3, 2])]), /^Concat: the shapes \[2,3\] and \[3,2\]/);
    expectRefusal(() => tf.concat([x(), tf.fill([1, 3], 'a')]), /^Concat: .*string/);
    expectRefusal(() => tf.split(x(), [2, 2, -1], 1), /^SplitV: the sizes sum to 4/);
    expectRefusal(() => tf.unstack(tf.zeros([2 ** 30, 0])), /^Unpack: .*above the limit/);
    expectRefusal(() => tf.tile(x(), [2 ** 30, 1]), /^Tile: .*too large/);
    expectRefusal(() => tf.range(2 ** 31 - 1, 2 ** 31 + 1, 1, 'int32'), /^Range: .*do not fit an int32/);
    expectRefusal(() => tf.broadcastArgs([2, 3], [2]), /^BroadcastArgs: the lengths 3 and 2/);
    expectRefusal(
      kernel('PadV2', {
        paddings: [
          [0, 0],
          [-1, 0],
        ],
      }),
      /^PadV2: paddings must be at least 0/,
    );
    expectRefusal(
      kernel('MirrorPad', {
        paddings: [
          [2, 0],
          [0, 0],
        ],
        mode: 'reflect',
      }),
      /^MirrorPad: cannot mirror 2/,
    );
    expectRefusal(kernel('BatchToSpaceND', { blockShape: [2], crops: [[4, 3]] }), /^BatchToSpaceND: .*negative length/);
  });
});
