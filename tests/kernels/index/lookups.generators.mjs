import {
  anyAxis,
  anyConstant,
  anyDtype,
  anyTensor,
  buildElements,
  constantOf,
  elementOf,
  fromStart,
  remap,
} from '../shape/reference.mjs';
import { at, build, forEachPosition, sizeOf } from '../../support/plain.mjs';
import { indexTuples } from './reference.mjs';

export default {
  GatherNd: {
    call(draw) {
      const params = anyTensor(draw, { minRank: 1, maxSize: 300, empty: false });
      const indexed = params.shape.slice(0, draw.int(0, params.shape.length));
      return { inputs: { params, indices: indexTuples(draw, draw.shape({ maxRank: 2, maxSize: 40 }), indexed) } };
    },
    reference({ params, indices }) {
      const [batch, depth] = [indices.shape.slice(0, -1), indices.shape.at(-1)];
      return remap(params, [...batch, ...params.shape.slice(depth)], (p) => [
        ...Array.from({ length: depth }, (_, i) => at(indices, ...p.slice(0, batch.length), i)),
        ...p.slice(batch.length),
      ]);
    },
  },
  GatherV2: {
    call(draw) {
      const x = anyTensor(draw, { minRank: 1, maxRank: 4, maxSize: 300, empty: false });
      const axis = anyAxis(draw, x.shape.length);
      const batchDims = draw.int(0, fromStart(axis, x.shape.length));
      const shape = [...x.shape.slice(0, batchDims), ...draw.shape({ maxRank: 2, maxSize: 40 })];
      const indices = draw.tensor(shape, 'int32', { min: 0, max: x.shape.at(axis) - 1 });
      return {
        inputs: { x, indices },
        attrs: { axis, batchDims: batchDims - draw.pick(0, batchDims < shape.length ? shape.length : 0) },
      };
    },
    reference({ x, indices }, attrs) {
      const axis = fromStart(attrs.axis, x.shape.length);
      const batchDims = fromStart(attrs.batchDims, indices.shape.length);
      const inserted = indices.shape.slice(batchDims);
      return remap(x, x.shape.toSpliced(axis, 1, ...inserted), (p) =>
        p.toSpliced(
          axis,
          inserted.length,
          at(indices, ...p.slice(0, batchDims), ...p.slice(axis, axis + inserted.length)),
        ),
      );
    },
  },
  OneHot: {
    call(draw) {
      const [depth, dtype] = [draw.length(37), anyDtype(draw)];
      const indices = draw.tensor(draw.shape({ maxSize: 200 }), 'int32', { min: -1, max: depth, special: true });
      return {
        inputs: { indices },
        attrs: { depth, dtype, onValue: anyConstant(draw, dtype), offValue: anyConstant(draw, dtype) },
      };
    },
    reference: ({ indices }, { depth, dtype, onValue, offValue }) =>
      buildElements(dtype, [...indices.shape, depth], (p) =>
        constantOf(dtype, at(indices, ...p.slice(0, -1)) === p.at(-1) ? onValue : offValue),
      ),
  },
  SearchSorted: {
    call(draw) {
      const [rows, length, dtype] = [draw.length(7), draw.length(257), draw.pick('float32', 'int32', 'bool')];
      const row = () =>
        draw
          .tensor([length], dtype, { special: true })
          .values.map((x) => (Number.isNaN(x) ? 1 : x))
          .sort((a, b) => (a > b) - (a < b));
      const sortedSequence = { dtype, shape: [rows, length], values: draw.list(rows, row).flat() };
      const values = draw.chance()
        ? draw.tensor([rows, draw.length()], dtype, { special: true })
        : draw.tensor([rows, draw.length()], 'int32');
      return { inputs: { sortedSequence, values }, attrs: { side: draw.pick('left', 'right') } };
    },
    reference({ sortedSequence: { shape, values: sorted }, values }, { side }) {
      const before = (value) => (x) => x < value || (side === 'right' && x === value);
      return build(
        'int32',
        values.shape,
        (row, i) => sorted.slice(row * shape[1], (row + 1) * shape[1]).filter(before(at(values, row, i))).length,
      );
    },
  },
  Unique: {
    call(draw) {
      // Slices drawn from a pool, so that some are equal.
      const pool = anyTensor(draw, { minRank: 1, maxRank: 3, maxSize: 1000 });
      const axis = anyAxis(draw, pool.shape.length);
      const length = pool.shape.at(axis);
      const picks = draw.tensor([length && length + 3], 'int32', { min: 0, max: length - 1 }).values;
      const x = remap(pool, pool.shape.with(axis, picks.length), (p) => p.with(axis, picks[p.at(axis)]));
      return { inputs: { x }, attrs: { axis } };
    },
    reference({ x }, { axis }) {
      const keys = new Array(x.shape.at(axis)).fill('');
      if (sizeOf(x.shape) > 0) forEachPosition(x.shape, (p) => (keys[p.at(axis)] += `${elementOf(x, p)};`));
      const distinct = [...new Set(keys)];
      const firsts = distinct.map((key) => keys.indexOf(key));
      return [
        remap(x, x.shape.with(axis, firsts.length), (p) => p.with(axis, firsts[p.at(axis)])),
        build('int32', [keys.length], (i) => distinct.indexOf(keys[i])),
      ];
    },
  },
};
