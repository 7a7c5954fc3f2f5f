import { tf } from '../../support/backend.mjs';
import { expectRefusal, expectTensor, runKernel, toTensor } from '../../support/plain.mjs';
import { ints } from './values.mjs';

const MAX = 2 ** 31 - 1;
const int32 = (values, shape) => toTensor(ints(values, shape));

describe('sparseReshape', () => {
  it('is exact beyond 2^53 dense elements', () => {
    const { outputIndices } = tf.sparse.sparseReshape([[MAX - 1, 2 ** 30 - 1]], [MAX, 2 ** 30], [2 ** 30, -1]);
    expectTensor(outputIndices, ints([2 ** 30 - 1, MAX - 1], [1, 2]));
  });

  it('refuses an index outside the shape, and sizes that do not fit', () => {
    expectRefusal(() => tf.sparse.sparseReshape([[0, 3]], [2, 3], [6]), /inputIndices\[0,1\] is 3/);
    expectRefusal(() => tf.sparse.sparseReshape([[0, 0]], [MAX, 2], [-1]), /does not fit an int32/);
    expectRefusal(() => tf.sparse.sparseReshape([[0, 0, 0]], [MAX, MAX, MAX], [-1]), /2\^63/);
  });
});

describe('sparseSegmentMean', () => {
  it('does not overflow on int32', () => {
    expectTensor(tf.sparse.sparseSegmentMean(int32([MAX, MAX - 3]), [0, 1], [1, 1]), ints([0, MAX - 2]));
  });

  it('stays accurate over a million rows', () => {
    const zeros = int32(new Int32Array(1e6));
    const mean = tf.sparse.sparseSegmentMean(tf.tensor([1.1]), zeros, zeros);
    expectTensor(mean, { dtype: 'float32', shape: [1], values: [1.1] }, 5e-5);
  });
});

describe('raggedRange', () => {
  it('spans the whole range of int32', () => {
    const { rtDenseValues } = tf.raggedRange(int32([-MAX - 1]), int32([MAX]), int32([MAX]));
    expectTensor(rtDenseValues, ints([-MAX - 1, -1, MAX - 1]));
  });

  it('refuses NaN, and rows that together are too long', () => {
    expectRefusal(() => tf.raggedRange([0], [NaN], [1]), /Requires/);
    expectRefusal(() => tf.raggedRange([0, 0], [2 ** 30, 2 ** 30], [1, 1]), /too large/);
  });
});

describe('raggedGather', () => {
  it('refuses outer splits that point one row past the inner ones', () => {
    expectRefusal(
      () =>
        tf.raggedGather(
          [
            [0, 2],
            [0, 1],
          ],
          [5],
          [0],
          2,
        ),
      /past values/,
    );
  });
});

describe('raggedTensorToTensor', () => {
  const call = (rowIds, rows) => ({
    inputs: {
      shape: ints([2, -1, 2]),
      values: ints([1, 2, 3, 4], [2, 2]),
      defaultValue: ints([8, 9]),
      rowPartitionTensors: [ints([rows], []), ints(rowIds)],
    },
    attrs: { rowPartitionTypes: ['FIRST_DIM_SIZE', 'VALUE_ROWIDS'] },
  });

  it('pads with a default that is not a scalar, and spends nothing on rows that are cut off', () => {
    expectTensor(runKernel('RaggedTensorToTensor', call([1, MAX - 1], MAX))[0], ints([8, 9, 1, 2], [2, 1, 2]));
  });

  it('refuses row ids that are not sorted', () => {
    expectRefusal(() => runKernel('RaggedTensorToTensor', call([1, 0], 2)), /sorted row ids/);
  });
});
