import { anyDtype, buildElements, elementOf } from '../shape/reference.mjs';
import { sizeOf } from '../../support/plain.mjs';
import { indexTuples, scatter, scatterSum, slotsOf } from './reference.mjs';

const numericDtype = (draw) => draw.pick('float32', 'float32', 'int32', 'bool', 'complex64');
const anyValues = (draw, shape, dtype) => draw.tensor(shape, dtype, { special: draw.chance(0.3) });

function anyScatter(draw, dtype) {
  const indexed = draw.shape({ maxRank: 3, maxSize: 20, empty: false });
  const slice = draw.shape({ maxRank: 2, maxSize: draw.pick(9, 67, 600) });
  const batch = draw.shape({ minRank: 1, maxRank: 2, maxSize: 2000 / (1 + sizeOf(slice)) });
  const indices = indexTuples(draw, batch, indexed);
  if (batch.length === 1 && indexed.length === 1 && draw.chance()) indices.shape = batch;
  return { shape: [...indexed, ...slice], indices, updates: anyValues(draw, [...batch, ...slice], dtype) };
}

function bincountCall(draw, maxRank) {
  const size = draw.length();
  const x = draw.tensor(draw.shape({ maxRank, maxSize: 300 }), 'int32', { min: 0, max: size + 1 });
  const weights = anyValues(draw, draw.pick(x.shape, [0]), draw.pick('float32', 'int32'));
  return { inputs: { x, weights }, attrs: { size } };
}

function bincount({ x, weights }, { size, binaryOutput }, rows) {
  const columns = x.values.length / sizeOf(rows);
  const slots = x.values.map((value, i) => (value < size ? Math.floor(i / columns) * size + value : -1));
  const amounts = weights.values.length > 0 && !binaryOutput ? weights.values : slots.map(() => 1);
  const sums = scatterSum(weights.dtype, [...rows, size], slots, amounts);
  return binaryOutput ? { ...sums, values: sums.values.map(Math.sign) } : sums;
}

export default {
  Bincount: { call: (draw) => bincountCall(draw, 3), reference: (inputs, attrs) => bincount(inputs, attrs, []) },
  ConfusionMatrix: {
    call(draw) {
      const [count, numClasses] = [draw.length(1031), draw.length(37, { empty: false })];
      const [labels, predictions] = draw.list(2, () => ({
        ...draw.tensor([count], 'int32', { min: 0, max: numClasses - 1 }),
        dtype: draw.pick('int32', 'float32'),
      }));
      const weights = draw.chance() ? draw.tensor([count], draw.pick('float32', 'int32', 'bool')) : undefined;
      return {
        inputs: { labels, predictions, weights },
        attrs: { numClasses, dtype: draw.pick(undefined, 'float32', 'int32') },
      };
    },
    reference(
      { labels, predictions, weights },
      { numClasses, dtype = weights?.dtype === 'float32' ? 'float32' : 'int32' },
    ) {
      const cells = labels.values.map((label, i) => label * numClasses + predictions.values[i]);
      const amounts = (weights?.values ?? cells.map(() => 1)).map((weight) =>
        dtype === 'int32' ? weight | 0 : weight,
      );
      return scatterSum(dtype, [numClasses, numClasses], cells, amounts);
    },
  },
  DenseBincount: {
    call(draw) {
      const { inputs, attrs } = bincountCall(draw, 2);
      return { inputs, attrs: { ...attrs, binaryOutput: draw.chance(0.3) } };
    },
    reference: (inputs, attrs) => bincount(inputs, attrs, inputs.x.shape.slice(0, -1)),
  },
  ScatterNd: {
    call(draw) {
      const { shape, indices, updates } = anyScatter(draw, numericDtype(draw));
      return { inputs: { indices, updates }, attrs: { shape } };
    },
    reference: ({ indices, updates }, { shape }) =>
      scatterSum(updates.dtype, shape, slotsOf(indices, shape), updates.values),
  },
  SparseToDense: {
    call(draw) {
      const [outputShape, dtype] = [draw.shape({ minRank: 1, maxSize: 2000, empty: false }), anyDtype(draw)];
      const count = draw.length();
      const sparseIndices = indexTuples(draw, [count], outputShape);
      if (outputShape.length === 1 && draw.chance()) sparseIndices.shape = count === 1 ? [] : [count];
      const [sparseValues, defaultValue] = [draw.pick([], [count]), []].map((shape) => anyValues(draw, shape, dtype));
      return { inputs: { sparseIndices, sparseValues, defaultValue }, attrs: { outputShape } };
    },
    reference({ sparseIndices, sparseValues, defaultValue }, { outputShape }) {
      const slots = slotsOf(sparseIndices, outputShape);
      const background = buildElements(defaultValue.dtype, outputShape, () => elementOf(defaultValue, []));
      return scatter(
        background,
        slots,
        slots.flatMap((_, i) => elementOf(sparseValues, [i])),
      );
    },
  },
  TensorScatterReduce: {
    call(draw) {
      const { shape, indices, updates } = anyScatter(draw, draw.pick('float32', 'int32'));
      const attrs = { reduction: draw.pick('add', 'mul', 'max', 'min') };
      return { inputs: { tensor: anyValues(draw, shape, updates.dtype), indices, updates }, attrs };
    },
    reference({ tensor, indices, updates }, { reduction }) {
      const isFloat = tensor.dtype === 'float32';
      const add = (a, b) => (isFloat ? Math.fround(a + b) : (a + b) | 0);
      const mul = isFloat ? (a, b) => Math.fround(a * b) : Math.imul;
      const fold = { add, mul, max: Math.max, min: Math.min }[reduction];
      const [slots, values] = [slotsOf(indices, tensor.shape), [...tensor.values]];
      const length = updates.values.length / slots.length;
      updates.values.forEach((update, i) => {
        const at = slots[Math.floor(i / length)] * length + (i % length);
        values[at] = fold(values[at], update);
      });
      return { ...tensor, values };
    },
    // The sign of a zero is not pinned.
    tolerance: Number.MIN_VALUE,
  },
  TensorScatterUpdate: {
    call(draw) {
      const { shape, indices, updates } = anyScatter(draw, anyDtype(draw));
      return { inputs: { tensor: anyValues(draw, shape, updates.dtype), indices, updates } };
    },
    reference: ({ tensor, indices, updates }) => scatter(tensor, slotsOf(indices, tensor.shape), updates.values),
  },
  UnsortedSegmentSum: {
    call(draw) {
      const x = anyValues(draw, draw.shape({ minRank: 1, maxRank: 3, maxSize: 2000 }), numericDtype(draw));
      const numSegments = draw.length(9);
      const segmentIds = draw.tensor(x.shape.slice(0, draw.pick(1, 1, 2)), 'int32', { min: -1, max: numSegments - 1 });
      return { inputs: { x, segmentIds }, attrs: { numSegments } };
    },
    reference: ({ x, segmentIds }, { numSegments }) =>
      scatterSum(
        x.dtype === 'bool' ? 'int32' : x.dtype,
        [numSegments, ...x.shape.slice(segmentIds.shape.length)],
        segmentIds.values,
        x.values,
      ),
  },
};
