import { tf } from '../../support/backend.mjs';
import { build, expectRefusal, expectTensor } from '../../support/plain.mjs';

const ODD = 2 ** 24 + 1;
const ints = (values) => tf.tensor(values, undefined, 'int32');
const expect = (f, dtype, shape, values) => tf.tidy(() => expectTensor(f(), { dtype, shape, values }));
const confusionMatrix = (inputs, attrs) => tf.engine().runKernel('ConfusionMatrix', inputs, attrs);

describe('the index kernels', () => {
  it('keep int32 exact', () => {
    expect(() => tf.unsortedSegmentSum(ints([ODD, 2, 5]), ints([1, 1, 0]), 2), 'int32', [2], [5, ODD + 2]);
    expect(() => tf.oneHot(ints([1]), 2, ODD, -ODD), 'int32', [1, 2], [-ODD, ODD]);
    expect(() => tf.searchSorted(ints([ODD - 1, ODD, ODD + 1]), ints([ODD])), 'int32', [1, 1], [1]);
    expect(() => tf.unique(ints([ODD, ODD - 1, ODD])).indices, 'int32', [3], [0, 1, 0]);
  });

  it('lose no small term of a long sum', () => {
    for (const width of [1, 9]) {
      const sum = () =>
        tf.unsortedSegmentSum(
          tf.pad(
            tf.ones([1000, width]),
            [
              [1, 0],
              [0, 0],
            ],
            2 ** 24,
          ),
          tf.zeros([1001], 'int32'),
          1,
        );
      expect(sum, 'float32', [1, width], new Array(width).fill(2 ** 24 + 1000));
    }
  });

  it('drop the slices whose id names no segment', () => {
    for (const width of [1, 9]) {
      const x = () => tf.tile([[1], [2], [4], [8], [16]], [1, width]);
      const sums = [...new Array(width).fill(16), ...new Array(width).fill(1)];
      expect(() => tf.unsortedSegmentSum(x(), ints([1, 2, 2 ** 31 - 1, -1, 0]), 2), 'float32', [2, width], sums);
    }
  });

  it('keep a NaN within its own segment', () => {
    expect(() => tf.unsortedSegmentSum([NaN, 1, Infinity], ints([0, 1, -1]), 2), 'float32', [2], [NaN, 1]);
  });

  it('let the last of equal indices win, and leave the input as it was', () => {
    tf.tidy(() => {
      const x = tf.tensor([1, 2, 3]);
      expect(() => tf.tensorScatterUpdate(x, ints([[1], [1]]), [8, 9]), 'float32', [3], [1, 9, 3]);
      expectTensor(x, { dtype: 'float32', shape: [3], values: [1, 2, 3] });
    });
  });

  it('count presence in a vector too', () => {
    expect(() => tf.denseBincount(ints([2, 2, 0]), tf.zeros([0]), 3, true), 'float32', [3], [1, 0, 1]);
  });

  it('put labels in the rows of a confusion matrix', () => {
    const inputs = () => ({ labels: ints([0, 1, 1, 1]), predictions: ints([1, 0, 0, 1]) });
    const weighted = () => ({ ...inputs(), weights: tf.tensor([0.5, 1, 2, 4]) });
    expect(() => confusionMatrix(inputs(), { numClasses: 2 }), 'int32', [2, 2], [0, 1, 2, 1]);
    expect(() => confusionMatrix(weighted(), { numClasses: 2 }), 'float32', [2, 2], [0, 0.5, 3, 4]);
  });

  it('treat both zeros, and all NaNs, as one value in unique', () => {
    const x = () => tf.tensor(new Float32Array(Int32Array.of(1 << 31, 0x7fc00000, 0, 0xffc00001, 1).buffer));
    expect(() => tf.unique(x()).values, 'float32', [3], [-0, NaN, 2 ** -149]);
  });

  it('tell 300,000 rows apart in unique, of which some have equal hashes', () => {
    const count = 300000;
    const rows = build('int32', [count, 2], (row, column) => (column ? row % 1009 : row));
    const twice = () => tf.tile(tf.tensor(rows.values, rows.shape, 'int32'), [2, 1]);
    expect(() => tf.unique(twice()).values, 'int32', rows.shape, rows.values);
  });

  it('refuse an index out of range on any one axis', () => {
    const x = () => tf.ones([3, 2]);
    expectRefusal(() => tf.gather(x(), ints([0, 1, 2, 0, 1, 2, 0, 1, 3])), /^GatherV2: the index value 3/);
    expectRefusal(() => tf.gatherND(x(), ints([[0, 2]])), /^GatherNd: the index \[0,2\] is outside the shape \[3,2\]/);
    expectRefusal(() => tf.scatterND(ints([[1, -1]]), [1], [3, 2]), /^ScatterNd: the index \[1,-1\]/);
    expectRefusal(() => tf.tensorScatterUpdate(x(), ints([[3]]), [[1, 1]]), /^TensorScatterUpdate: the index \[3\]/);
    expectRefusal(() => tf.sparseToDense(ints([4]), 1, [4]), /^SparseToDense: the index \[4\]/);
    expectRefusal(() => tf.bincount(ints([1, -1]), [], 2), /^Bincount: x must be non-negative/);
    expectRefusal(
      () => confusionMatrix({ labels: ints([0]), predictions: ints([2]) }, { numClasses: 2 }),
      /^ConfusionMatrix: predictions has the class index 2/,
    );
  });
});
