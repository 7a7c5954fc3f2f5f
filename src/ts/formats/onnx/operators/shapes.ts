// The operators that tell a shape, or give a tensor's elements another.
import { broadcastTo, kernel } from '../kernels';
import { inPlace, joined, numbersOf, plain, reshaped, transposed } from '../layout';
import { FLAG, LIST, NUMBER, operator, required, typed, type Operators } from '../operator';
import { axisIn, broadcastShapes, ensure, isKnown, known, MAX_KNOWN, rankOf, sameNumbers, shapeOf } from '../values';
import { shapeOfRank, sizeOf, span, type Value } from '../values';

function resolveShape(from: number[], wanted: number[], allowsZero: boolean): number[] {
  const shape = wanted.map((length, axis) => (length === 0 && !allowsZero ? from[axis] : length));
  const open = shape.indexOf(-1);
  if (open >= 0) shape[open] = sizeOf(from) / -sizeOf(shape);
  ensure(
    shape.every((length) => Number.isInteger(length) && length >= 0),
    () => `cannot reshape [${from}] to [${wanted}]`,
  );
  return shape;
}

export function unsqueezed(x: Value, axes: number[]): Value {
  const lengths = [...shapeOf(x)];
  const rank = lengths.length + axes.length;
  const added = new Set(axes.map((axis) => axisIn(axis, rank)));
  ensure(added.size === axes.length, () => `the axes [${axes}] repeat`);
  return reshaped(
    x,
    span(0, rank).map((axis) => (added.has(axis) ? 1 : lengths.shift()!)),
  );
}

export function squeezed(x: Value, axes: number[] | undefined): Value {
  const shape = shapeOf(x);
  const dropped = axes?.map((axis) => axisIn(axis, shape.length));
  ensure(
    !dropped?.some((axis) => shape[axis] !== 1),
    () => `cannot squeeze the axes [${axes}] of the shape [${shape}]`,
  );
  return reshaped(
    x,
    shape.filter((length, axis) => (dropped ? !dropped.includes(axis) : length !== 1)),
  );
}

/** Splits the axes as `parts` has them, puts those in another order, and merges them into `shape`. */
const shuffled = (x: Value, parts: number[], perm: number[], shape: number[]): Value =>
  reshaped(transposed(reshaped(x, parts), perm), shape);

function blocksIn(length: number, blockSize: number): number {
  ensure(length % blockSize === 0, `a length of ${length} does not divide into blocks of ${blockSize}`);
  return length / blockSize;
}

export const SHAPES: Operators = {
  Concat: operator({
    inputs: [1, Infinity],
    attributes: { axis: required(NUMBER) },
    folds: true,
    run(parts, attributes) {
      const axis = axisIn(attributes.axis, rankOf(parts[0]));
      if (parts.every(isKnown) && parts.every(({ shape }) => shape.length === 1)) {
        const numbers = parts.flatMap((part) => part.numbers);
        if (numbers.length <= MAX_KNOWN) return known(numbers, [numbers.length], parts[0].dtype);
      }
      // An empty cache may come in any shape.
      const filled = parts.filter((part) => sizeOf(shapeOf(part)) > 0);
      return joined(filled.length > 0 ? filled : parts, axis);
    },
  }),
  DepthToSpace: operator({
    attributes: { blocksize: required(NUMBER), mode: ['DCR', 'CRD'] },
    run([x], { blocksize: b, mode }) {
      const [n, depth, h, w] = shapeOfRank(x, 4, 'the input');
      const c = blocksIn(depth, b * b);
      const shape = [n, c, h * b, w * b];
      if (mode === 'DCR') return shuffled(x, [n, b, b, c, h, w], [0, 3, 4, 1, 5, 2], shape);
      return shuffled(x, [n, c, b, b, h, w], [0, 1, 4, 2, 5, 3], shape);
    },
  }),
  Expand: {
    since: 8,
    inputs: 2,
    run([x, wanted]) {
      const shape = broadcastShapes(shapeOf(x), numbersOf(wanted));
      return sizeOf(shape) === sizeOf(shapeOf(x)) ? reshaped(x, shape) : broadcastTo(plain(x), shape);
    },
  },
  Flatten: operator({
    attributes: { axis: 1 },
    folds: true,
    run([x], { axis }) {
      const shape = shapeOf(x);
      const middle = axis === shape.length ? axis : axisIn(axis, shape.length);
      return reshaped(x, [sizeOf(shape.slice(0, middle)), sizeOf(shape.slice(middle))]);
    },
  }),
  Reshape: operator({
    inputs: 2,
    attributes: { allowzero: FLAG },
    folds: true,
    run: ([x, shape], { allowzero }) => reshaped(x, resolveShape(shapeOf(x), numbersOf(shape), allowzero === 1)),
  }),
  Shape: operator({
    attributes: { start: 0, end: NUMBER },
    types: typed('int64'),
    folds: true,
    readsShapesOnly: true,
    run: ([x], { start, end }) => known(shapeOf(x).slice(start, end)),
  }),
  Size: { types: typed('int64'), folds: true, readsShapesOnly: true, run: ([x]) => known([sizeOf(shapeOf(x))], []) },
  SpaceToDepth: operator({
    attributes: { blocksize: required(NUMBER) },
    run([x], { blocksize: b }) {
      const [n, c, height, width] = shapeOfRank(x, 4, 'the input');
      const [h, w] = [blocksIn(height, b), blocksIn(width, b)];
      return shuffled(x, [n, c, h, b, w, b], [0, 3, 5, 1, 2, 4], [n, c * b * b, h, w]);
    },
  }),
  Squeeze: {
    inputs: [1, 2],
    formerAttributes: { axes: 1 },
    folds: true,
    run: ([x, axes]) => squeezed(x, axes && sizeOf(shapeOf(axes)) > 0 ? numbersOf(axes) : undefined),
  },
  Tile: {
    inputs: 2,
    run([x, repeats]) {
      const counts = numbersOf(repeats);
      ensure(counts.length === rankOf(x), () => `the repeats [${counts}] do not fit the shape [${shapeOf(x)}]`);
      return inPlace(x, (tensor, order) => kernel('Tile', { x: tensor }, { reps: order.map((axis) => counts[axis]) }));
    },
  },
  Transpose: operator({
    attributes: { perm: LIST },
    folds: true,
    run([x], attributes) {
      const axes = span(0, rankOf(x));
      const perm = attributes.perm ?? [...axes].reverse();
      const sorted = [...perm].sort((a, b) => a - b);
      ensure(sameNumbers(sorted, axes), () => `perm [${perm}] does not fit the shape [${shapeOf(x)}]`);
      if (!isKnown(x) || axes.length > 2) return transposed(x, perm);
      if (perm[0] !== 1) return x;
      // PyTorch's exporter reorders paddings in this way.
      const [rows, columns] = x.shape;
      const numbers = x.numbers.map((_, i) => x.numbers[(i % rows) * columns + Math.floor(i / rows)]);
      return known(numbers, [columns, rows], x.dtype);
    },
  }),
  Unsqueeze: {
    inputs: 2,
    formerAttributes: { axes: 1 },
    folds: true,
    run: ([x, axes]) => unsqueezed(x, numbersOf(axes)),
  },
};
