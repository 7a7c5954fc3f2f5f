// The operators that choose elements by their values. All but TopK have results whose shapes depend on those.
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  binary,
  cast,
  concat,
  fill,
  gather,
  kernel,
  negate,
  positions,
  reduce,
  reshape,
  stack,
  unary,
  unstack,
  upload,
} from '../kernels';
import { numberOf, numbersOf, permuted, plain, withAxisLast } from '../layout';
import { FLAG, NUMBER, operator, typed, type Operators } from '../operator';
import { axisIn, rankOf, shapeOfRank, sizeOf } from '../values';

const VARIES = 'the shape of its result depends on values';

/** It reverses the order of numbers, with no overflow. */
const flipped = (x: Tensor): Tensor => (x.dtype === 'float32' ? negate(x) : unary('Invert')(cast(x, 'int32')));

/** Of equal values the earlier comes first. */
const largest = (x: Tensor, k: number): Tensor[] => kernel<Tensor[]>('TopK', { x }, { k });
const ascendingOrder = (x: Tensor): Tensor => largest(flipped(x), x.size)[1];

/** The positions of the elements that are not 0, in the flattened tensor. */
function nonzeroPlaces(x: Tensor): Tensor {
  const flags = cast(cast(reshape(x, [x.size]), 'bool'), 'int32');
  const count = numberOf(reduce('Sum', flags, [0]));
  if (count === 0) return fill([0], 0, 'int32');
  const sortedSequence = reshape(kernel('Cumsum', { x: flags }, { axis: 0 }), [1, x.size]);
  return reshape(kernel('SearchSorted', { sortedSequence, values: positions(count, 1, 2) }, { side: 'right' }), [
    count,
  ]);
}

/** The order that sorts the slices along an axis, by their first element and then by the next. */
function lexicalOrder(x: Tensor, axis: number): Tensor {
  const count = x.shape[axis];
  const keys = x.size === 0 ? [] : unstack(reshape(withAxisLast(x, axis).tensor, [x.size / count, count]), 0);
  return keys.reduceRight((order, key) => gather(order, ascendingOrder(gather(key, order, 0)), 0), positions(count));
}

/** From [x, y, width, height] to two corners. */
function cornersOf(boxes: Tensor): Tensor {
  const sums = upload([1, 0, 1, 0, 0, 1, 0, 1, -0.5, 0, 0.5, 0, 0, -0.5, 0, 0.5], [4, 4], 'float32');
  return kernel('BatchMatMul', { a: boxes, b: sums });
}

export const SELECTION: Operators = {
  Compress: operator({
    since: 9,
    inputs: 2,
    attributes: { axis: NUMBER },
    cut: VARIES,
    run([x, condition], { axis }) {
      const [tensor, places] = [plain(x), nonzeroPlaces(plain(condition))];
      return axis === undefined ? gather(reshape(tensor, [tensor.size]), places, 0) : gather(tensor, places, axis);
    },
  }),
  NonMaxSuppression: operator({
    since: 10,
    inputs: [2, 5],
    attributes: { center_point_box: FLAG },
    types: typed('int64'),
    cut: VARIES,
    run([boxes, scores, ...limits], { center_point_box }) {
      shapeOfRank(boxes, 3, 'boxes');
      shapeOfRank(scores, 3, 'scores');
      const [most = 0, iouThreshold = 0, scoreThreshold = -Infinity] = limits.map(
        (limit) => limit && numbersOf(limit)[0],
      );
      const rules = { maxOutputSize: Math.max(most, 0), iouThreshold, scoreThreshold };
      const corners = unstack(center_point_box ? cornersOf(plain(boxes)) : plain(boxes), 0);
      const selected = unstack(plain(scores), 0).flatMap((classes, batch) =>
        unstack(classes, 0).flatMap((ofClass, label) => {
          const kept = kernel('NonMaxSuppressionV3', { boxes: corners[batch], scores: ofClass }, rules);
          return kept.size === 0
            ? []
            : stack([fill(kept.shape, batch, 'int32'), fill(kept.shape, label, 'int32'), kept], 1);
        }),
      );
      return selected.length > 0 ? concat(selected, 0) : fill([0, 3], 0, 'int32');
    },
  }),
  NonZero: {
    since: 9,
    types: typed('int64'),
    cut: VARIES,
    run([x]) {
      const tensor = plain(x);
      const column = (numbers: number[]): Tensor => upload(numbers, [tensor.rank, 1], 'int32');
      const strides = column(tensor.shape.map((_, axis) => sizeOf(tensor.shape.slice(axis + 1))));
      return binary('Mod')(binary('FloorDiv')(nonzeroPlaces(tensor), strides), column(tensor.shape));
    },
  },
  TopK: operator({
    inputs: 2,
    outputs: 2,
    attributes: { axis: -1, largest: [1, 0], sorted: FLAG },
    formerAttributes: { k: 1 },
    types: ({ inputs }) => [inputs[0]!.type, 'int64'],
    run([x, k], attributes) {
      const { tensor, order } = withAxisLast(x, axisIn(attributes.axis, rankOf(x)));
      const oriented = attributes.largest ? (t: Tensor) => t : flipped;
      const [values, indices] = largest(oriented(tensor), numberOf(k));
      return [permuted(oriented(values), order), permuted(indices, order)];
    },
  }),
  Unique: operator({
    since: 11,
    outputs: 4,
    attributes: { axis: NUMBER, sorted: [1, 0] },
    types: ({ inputs }) => [inputs[0]!.type, 'int64', 'int64', 'int64'],
    cut: VARIES,
    run([input], attributes) {
      const tensor = plain(input);
      const x = attributes.axis === undefined ? reshape(tensor, [tensor.size]) : tensor;
      const axis = axisIn(attributes.axis ?? 0, x.rank);
      let [values, inverse] = kernel<Tensor[]>('Unique', { x }, { axis });
      if (attributes.sorted) {
        const order = lexicalOrder(values, axis);
        [values, inverse] = [gather(values, order, axis), gather(ascendingOrder(order), inverse, 0)];
      }
      const [length, count] = [inverse.size, values.shape[axis]];
      const tally = (start: number, updates: Tensor, reduction: string): Tensor =>
        kernel(
          'TensorScatterReduce',
          { tensor: fill([count], start, 'int32'), indices: reshape(inverse, [length, 1]), updates },
          { reduction },
        );
      return [values, tally(length, positions(length), 'min'), inverse, tally(0, fill([length], 1, 'int32'), 'add')];
    },
  }),
};
