// The gradients of the ops that gather, scatter and count.
import { tf, type Tensor } from './core';
import { axesOf, define, kernel, named, partialsBy, sizeOf, words, type Shape } from './rule';

const int = (value: number): Tensor => tf.scalar(value, 'int32');

/** Sums the slices of `updates` into a tensor. Each `depth` numbers of `indices` name the place of one. */
export function scatter(indices: Tensor, updates: Tensor, shape: Shape, depth = 1): Tensor {
  const slice = shape.slice(depth);
  const count = updates.size / sizeOf(slice);
  return tf.scatterND(tf.reshape(indices, [count, depth]), tf.reshape(updates, [count, ...slice]), shape);
}

/** As tf.gather, with zeros for the indices that are out of range. The axes before `axis` are batches. */
export function gatherOrZero(x: Tensor, indices: Tensor, axis = 0): Tensor {
  const paddings = axesOf(x).map((i): [number, number] => (i === axis ? [1, 1] : [0, 0]));
  const inside = tf.minimum(tf.maximum(indices, int(-1)), int(x.shape[axis]));
  return tf.gather(tf.pad(x, paddings), tf.add(inside, int(1)), axis, axis);
}

/** The gradient of a gather from a tensor of this shape, which it sees as [batches, outer, length, inner]. */
function ungather(dy: Tensor, indices: Tensor, shape: Shape, axis: number, batchRank: number): Tensor {
  const [batches, outer, length] = [
    sizeOf(shape.slice(0, batchRank)),
    sizeOf(shape.slice(batchRank, axis)),
    shape[axis],
  ];
  const inner = sizeOf(shape.slice(axis + 1));
  const swap = (x: Tensor, first: number, second: number): Tensor =>
    outer > 1 ? tf.transpose(tf.reshape(x, [batches, first, second, inner]), [0, 2, 1, 3]) : x;
  const starts = tf.mul(tf.range(0, batches, 1, 'int32'), int(length));
  const rows = tf.add(tf.reshape(indices, [batches, -1]), tf.expandDims(starts, 1));
  return swap(scatter(rows, swap(dy, outer, -1), [batches * length, outer * inner]), length, outer);
}

/**
 * For a kernel that only copies the elements of its `sources`, or writes zeros. Running it on the elements' numbers
 * shows where each goes, so its rules for masks, edges and duplicates need not be written again.
 */
function defineCopy(name: string, sources: string, others = '', output = 0): void {
  const [copied, saves] = [words(sources), `${sources} ${others}`];
  define<object>(name, saves, (dy, saved, attrs) => {
    const pick = (outputs: Tensor): Tensor => [outputs].flat().slice(output)[0];
    return partialsBy(copied, (index) => {
      const { size, shape } = saved[index];
      const inputs = saved.map((x, i) => (i < copied.length ? tf.fill(x.shape, 0, 'int32') : x));
      inputs[index] = tf.reshape(tf.range(1, size + 1, 1, 'int32'), shape);
      return tf.slice(scatter(pick(kernel(name, named(saves, inputs), attrs)), pick(dy), [size + 1]), 1);
    });
  });
}

export function defineIndexing(): void {
  define<{ binaryOutput?: boolean }>('Bincount DenseBincount', 'x weights', (dy, [x], { binaryOutput }) =>
    binaryOutput ? null : { weights: () => gatherOrZero(dy, x, dy.rank - 1) },
  );
  define<{ dtype?: string }>('ConfusionMatrix', 'labels predictions weights', (dy, saved, { dtype }) => {
    if (dtype === 'int32') return null;
    const classes = saved.slice(0, 2).map((x) => tf.cast(x, 'int32'));
    return { weights: () => tf.gatherND(dy, tf.stack(classes, classes[0].rank)) };
  });
  define('GatherNd', 'params indices', (dy, [params, indices]) => ({
    // Indices of no numbers broadcast params.
    params: () => (indices.size ? scatter(indices, dy, params.shape, indices.shape[indices.rank - 1]) : dy),
  }));
  define<{ axis: number; batchDims?: number }>('GatherV2', 'x indices', (dy, [x, indices], attrs) => {
    const [axis] = tf.util.parseAxisParam(attrs.axis ?? 0, x.shape);
    const batchDims = attrs.batchDims ?? 0;
    return { x: () => ungather(dy, indices, x.shape, axis, batchDims < 0 ? batchDims + indices.rank : batchDims) };
  });
  define('ScatterNd', 'indices updates', (dy, [indices]) => ({
    updates: () => tf.gatherND(dy, indices.rank > 1 ? indices : tf.reshape(indices, [-1, 1])),
  }));
  for (const name of ['SparseSegmentMean', 'SparseSegmentSum']) {
    define(name, 'data indices segmentIds', (dy, [data, indices, ids]) => ({
      data() {
        let rows = tf.reshape(dy, [dy.shape[0], -1]);
        if (name.endsWith('Mean'))
          rows = tf.div(rows, tf.maximum(scatter(ids, tf.fill(ids.shape, 1), [dy.shape[0], 1]), 1));
        return scatter(indices, tf.gather(rows, ids), data.shape);
      },
    }));
  }
  define(
    'TopK',
    'x',
    (dys, [x, indices]) => ({ x: () => ungather([dys].flat()[0], indices, x.shape, x.rank - 1, x.rank - 1) }),
    [false, true],
  );
  define('UnsortedSegmentSum', 'segmentIds', (dy, [ids]) => ({ x: () => gatherOrZero(dy, ids) }));

  defineCopy('MirrorPad', 'x');
  defineCopy('RaggedGather', 'paramsDenseValues', 'paramsNestedSplits indices', -1);
  defineCopy('RaggedTensorToTensor', 'values defaultValue', 'shape rowPartitionTensors');
  defineCopy('SparseFillEmptyRows', 'values defaultValue', 'indices denseShape', 1);
  defineCopy('SparseToDense', 'sparseValues defaultValue', 'sparseIndices');
  defineCopy('StridedSlice', 'x');
  defineCopy('TensorScatterUpdate', 'tensor updates', 'indices');
}
