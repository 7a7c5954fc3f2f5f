import { sizeOf } from '../../support/plain.mjs';
import { anyDtype, remap } from './reference.mjs';

/** The two shapes of a shuffle between space and batch. */
function anyShuffle(draw) {
  const blockShape = draw.list(draw.int(1, 3), () => draw.int(1, 4));
  const [batch, rest] = [draw.int(1, 2), draw.shape({ maxRank: 2, maxSize: 9 })];
  const blocks = draw.shape({ rank: blockShape.length, maxSize: 300 / sizeOf(blockShape) });
  const margins = blocks.map((count, i) => {
    const length = count * blockShape[i];
    const before = draw.pick(0, draw.int(0, Math.min(5, length >> 1)));
    return [before, draw.pick(0, draw.int(0, Math.min(5, length - before)))];
  });
  const lengths = blocks.map((count, i) => count * blockShape[i] - margins[i][0] - margins[i][1]);
  return {
    blockShape,
    margins,
    space: [batch, ...lengths, ...rest],
    batch: [batch * sizeOf(blockShape), ...blocks, ...rest],
  };
}

/** Maps the spatial entries of a shape or a position, and replaces the first. */
const mapSpatial = (list, first, blockShape, f) =>
  list.map((entry, axis) =>
    axis === 0 ? first : axis <= blockShape.length ? f(entry, blockShape[axis - 1], axis - 1) : entry,
  );

export default {
  BatchToSpaceND: {
    call(draw) {
      const { blockShape, margins, batch } = anyShuffle(draw);
      return { inputs: { x: draw.tensor(batch, anyDtype(draw)) }, attrs: { blockShape, crops: margins } };
    },
    reference({ x }, { blockShape, crops }) {
      const batch = x.shape[0] / sizeOf(blockShape);
      const shape = mapSpatial(
        x.shape,
        batch,
        blockShape,
        (length, block, i) => length * block - crops[i][0] - crops[i][1],
      );
      return remap(x, shape, (p) => {
        const place = blockShape.reduce((sum, block, i) => sum * block + ((p[i + 1] + crops[i][0]) % block), 0);
        return mapSpatial(p, place * batch + p[0], blockShape, (at, block, i) =>
          Math.floor((at + crops[i][0]) / block),
        );
      });
    },
  },
  DepthToSpace: {
    call(draw) {
      const blockSize = draw.int(1, 4);
      const dataFormat = draw.pick('NHWC', 'NCHW');
      const shape = draw.shape({ rank: 4, maxSize: 2000 / blockSize ** 2 });
      shape[dataFormat.indexOf('C')] *= blockSize ** 2;
      return { inputs: { x: draw.tensor(shape, anyDtype(draw)) }, attrs: { blockSize, dataFormat } };
    },
    reference({ x }, { blockSize: b, dataFormat }) {
      const named = (list) => Object.fromEntries([...dataFormat].map((name, axis) => [name, list[axis]]));
      const ordered = (entries) => [...dataFormat].map((name) => entries[name]);
      const size = named(x.shape);
      const depth = size.C / b ** 2;
      return remap(x, ordered({ N: size.N, H: size.H * b, W: size.W * b, C: depth }), (p) => {
        const { N, H, W, C } = named(p);
        return ordered({ N, H: Math.floor(H / b), W: Math.floor(W / b), C: ((H % b) * b + (W % b)) * depth + C });
      });
    },
  },
  SpaceToBatchND: {
    call(draw) {
      const { blockShape, margins, space } = anyShuffle(draw);
      return { inputs: { x: draw.tensor(space, anyDtype(draw)) }, attrs: { blockShape, paddings: margins } };
    },
    reference({ x }, { blockShape, paddings }) {
      const [batch] = x.shape;
      const blocks = (length, block, i) => (length + paddings[i][0] + paddings[i][1]) / block;
      return remap(x, mapSpatial(x.shape, batch * sizeOf(blockShape), blockShape, blocks), (p) =>
        mapSpatial(p, p[0] % batch, blockShape, (at, block, i) => {
          const place = Math.floor(p[0] / batch / sizeOf(blockShape.slice(i + 1))) % block;
          return at * block + place - paddings[i][0];
        }),
      );
    },
  },
};
