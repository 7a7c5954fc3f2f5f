import { forEachPosition, indexOf, sizeOf } from '../../support/plain.mjs';
import { anyDtype, ints, rowsOf, splitsOf } from './values.mjs';

/** Nested row splits, outermost first, and the values under them. */
function ragged(draw, rows) {
  const splits = draw.list(draw.int(1, 3), () => {
    const level = splitsOf(draw.tensor([rows], 'int32', { min: 0, max: 3 }).values);
    rows = level.at(-1);
    return level;
  });
  return { splits, values: draw.tensor([rows, ...draw.shape({ maxRank: 2, maxSize: 5 })], anyDtype(draw)) };
}

function gather({ paramsNestedSplits, paramsDenseValues, indices }) {
  const even = (rows, length) => ints(splitsOf(new Array(rows).fill(length)));
  const outputs = indices.shape.slice(1).map((length, axis) => even(sizeOf(indices.shape.slice(0, axis + 1)), length));
  let rows = indices.values;
  for (const { values: splits } of paramsNestedSplits) {
    const children = rows.map((row) =>
      Array.from({ length: splits[row + 1] - splits[row] }, (_, i) => splits[row] + i),
    );
    outputs.push(ints(splitsOf(children.map(({ length }) => length))));
    rows = children.flat();
  }
  const { dtype, shape } = paramsDenseValues;
  const values = rows.flatMap((row) => rowsOf(paramsDenseValues, row, row + 1));
  return [...outputs.slice(indices.shape.length === 0 ? 1 : 0), { dtype, shape: shape.with(0, rows.length), values }];
}

function toTensor({ shape: wanted, values, defaultValue, rowPartitionTensors }, { rowPartitionTypes }) {
  const statesRows = rowPartitionTypes[0] === 'FIRST_DIM_SIZE';
  const rows = statesRows ? rowPartitionTensors[0].values[0] : rowPartitionTensors[0].values.length - 1;
  // For each level, the children of each row.
  const levels = [];
  rowPartitionTensors.forEach(({ values: numbers }, i) => {
    if (rowPartitionTypes[i] === 'FIRST_DIM_SIZE') return;
    const children = [];
    (rowPartitionTypes[i] === 'ROW_SPLITS' ? rowIdsOf(numbers) : numbers).forEach((row, child) => {
      (children[row] ??= []).push(child);
    });
    levels.push(children);
  });
  const longest = levels.map((children) => children.reduce((most, { length }) => Math.max(most, length), 0));
  const shape = [rows, ...longest, ...values.shape.slice(1)].map((length, axis) =>
    (wanted.values[axis] ?? -1) < 0 ? length : wanted.values[axis],
  );
  const parts = values.dtype === 'complex64' ? 2 : 1;
  const result = [];
  forEachPosition(shape, (position) => {
    const row = levels.reduce((parent, children, level) => children[parent]?.[position[level + 1]], position[0]);
    const source = row === undefined ? defaultValue : values;
    const index = indexOf(source.shape, [row, ...position.slice(levels.length + 1)]);
    result.push(...source.values.slice(parts * index, parts * (index + 1)));
  });
  return { dtype: values.dtype, shape, values: result };
}

const rowIdsOf = (splits) => splits.slice(1).flatMap((end, row) => new Array(end - splits[row]).fill(row));

export default {
  RaggedGather: {
    call(draw) {
      const rows = draw.int(1, 7);
      const { splits, values } = ragged(draw, rows);
      const indices = draw.tensor(draw.shape({ maxRank: 3, maxSize: 17 }), 'int32', { min: 0, max: rows - 1 });
      const paramsNestedSplits = splits.map((level) => ints(level));
      return { inputs: { paramsNestedSplits, paramsDenseValues: values, indices }, attrs: { outputRaggedRank: 0 } };
    },
    reference: gather,
  },
  RaggedRange: {
    call(draw) {
      const [rows, dtype] = [draw.length(17), draw.pick('float32', 'int32')];
      const numbers = (min, max) => draw.tensor(draw.chance(0.3) ? [] : [rows], dtype, { min, max });
      const deltas = draw.chance() ? numbers(1, 4) : numbers(-4, -1);
      return { inputs: { starts: numbers(-20, 20), limits: numbers(-20, 20), deltas } };
    },
  },
  RaggedTensorToTensor: {
    call(draw) {
      const rows = draw.length(5);
      const { splits, values } = ragged(draw, rows);
      const types = splits.map(() => draw.pick('ROW_SPLITS', 'VALUE_ROWIDS'));
      const partitions = splits.map((level, i) => ints(types[i] === 'ROW_SPLITS' ? level : rowIdsOf(level)));
      if (types[0] === 'VALUE_ROWIDS' || draw.chance(0.2)) {
        types.unshift('FIRST_DIM_SIZE');
        partitions.unshift(ints([rows], []));
      }
      const element = values.shape.slice(1);
      const lengths = [...draw.list(splits.length + 1, () => draw.int(1, 4)), ...element];
      return {
        inputs: {
          shape: draw.chance(0.2) ? ints([-1], []) : ints(lengths.map((length) => draw.pick(length, -1))),
          values,
          defaultValue: draw.tensor(draw.broadcastable(element), values.dtype),
          rowPartitionTensors: partitions,
        },
        attrs: { rowPartitionTypes: types },
      };
    },
    reference: toTensor,
  },
};
