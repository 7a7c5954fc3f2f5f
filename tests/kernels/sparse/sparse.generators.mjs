import { build, sizeOf } from '../../support/plain.mjs';
import { anyDtype, ints, rowsOf } from './values.mjs';

const indicesIn = (draw, shape, count) =>
  ints(draw.list(count, () => shape.map((length) => draw.int(0, length - 1))).flat(), [count, shape.length]);

function fillEmptyRows({ indices, values, denseShape, defaultValue }) {
  const [count, rank] = indices.shape;
  const entries = Array.from({ length: count }, (_, i) => [rowsOf(indices, i, i + 1), rowsOf(values, i, i + 1)]);
  const isEmpty = build('bool', [denseShape.values[0]], (row) => entries.every(([index]) => index[0] !== row));
  const fillers = isEmpty.values.flatMap((empty, row) =>
    empty ? [[[row, ...new Array(rank - 1).fill(0)], defaultValue.values]] : [],
  );
  const all = [...entries, ...fillers].sort(([a], [b]) => a[0] - b[0]);
  return [
    ints(
      all.flatMap(([index]) => index),
      [all.length, rank],
    ),
    { dtype: values.dtype, shape: [all.length], values: all.flatMap(([, value]) => value) },
    isEmpty,
    ints(entries.map((entry) => all.indexOf(entry))),
  ];
}

const segmentReduction = (isMean) => ({
  call(draw) {
    const dtype = draw.pick('float32', 'int32');
    const shape = [draw.int(1, 9), ...draw.shape({ maxRank: 2, maxSize: 67 })];
    const count = draw.length(67);
    const { values: ids } = draw.tensor([count], 'int32', { min: 0, max: draw.int(0, 12) });
    return {
      inputs: {
        data: draw.tensor(shape, dtype, { special: dtype === 'int32' }),
        indices: draw.tensor([count], 'int32', { min: 0, max: shape[0] - 1 }),
        segmentIds: ints(ids.sort((a, b) => a - b)),
      },
    };
  },
  reference({ data, indices, segmentIds: { values: ids } }) {
    const shape = [(ids.at(-1) ?? -1) + 1, ...data.shape.slice(1)];
    const length = sizeOf(shape.slice(1));
    const result = build(data.dtype, [shape[0], length], (id, column) => {
      const rows = indices.values.filter((_, i) => ids[i] === id);
      const sum = rows.reduce((total, row) => total + data.values[row * length + column], 0);
      const value = isMean ? sum / Math.max(1, rows.length) : sum;
      return data.dtype === 'int32' ? value | 0 : value;
    });
    return { ...result, shape };
  },
  tolerance: 2e-5,
});

export default {
  ChildPositions: {
    call(draw) {
      const [count, length] = [draw.length(9), draw.int(1, 19)];
      const inputs = { parents: draw.tensor([count], 'int32', { min: 0, max: 999 }) };
      if (draw.chance()) {
        const rows = draw.list(count, () => draw.list(draw.length(11), () => draw.int(0, length - 1)));
        const bounds = [...rows, []].map((_, i) => rows.slice(0, i).flat().length);
        Object.assign(inputs, { segments: ints(bounds, [count + 1]), indices: ints(rows.flat(), [bounds.at(-1)]) });
      }
      return { inputs, attrs: { length, stride: draw.int(0, 99) } };
    },
    reference({ parents, segments, indices }, { length, stride }) {
      const indicesOf = (i) =>
        segments ? [...indices.values].slice(segments.values[i], segments.values[i + 1]) : [...Array(length).keys()];
      const children = [...parents.values].flatMap((parent, i) => indicesOf(i).map((k) => parent + k * stride));
      return ints(children, [children.length]);
    },
  },
  SparseFillEmptyRows: {
    call(draw) {
      const shape = draw.list(draw.int(1, 3), () => draw.length(17));
      const count = sizeOf(shape) === 0 ? 0 : draw.length(31);
      const dtype = anyDtype(draw);
      return {
        inputs: {
          indices: indicesIn(draw, shape, count),
          values: draw.tensor([count], dtype),
          denseShape: ints(shape),
          defaultValue: draw.tensor([], dtype),
        },
      };
    },
    reference: fillEmptyRows,
  },
  SparseReshape: {
    call(draw) {
      const shape = draw.list(draw.int(1, 4), () => draw.pick(1, 2, 3, 7, 12, 4099));
      const newShape = draw.permutation(shape.length).map((axis) => shape[axis]);
      if (newShape.length > 1 && draw.chance()) newShape.push(newShape.pop() * newShape.pop());
      if (draw.chance()) newShape[draw.int(0, newShape.length - 1)] = -1;
      const inputIndices = indicesIn(draw, shape, draw.length(17));
      return { inputs: { inputIndices, inputShape: ints(shape), newShape: ints(newShape) } };
    },
  },
  SparseSegmentMean: segmentReduction(true),
  SparseSegmentSum: segmentReduction(false),
};
