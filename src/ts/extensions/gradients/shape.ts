// The gradients of the ops that rearrange a tensor by its attributes alone.
import { tf, type Tensor } from './core';
import { byParts, define, defineList, kernel, sizeOf, type Shape } from './rule';

type Pairs = [number, number][];

interface Blocks {
  blockShape: number[];
  crops: Pairs;
  paddings: Pairs;
}

/** Sums the copies along one axis at a time, which needs no high rank. */
function sumTiles(dy: Tensor, shape: Shape): Tensor {
  return dy.shape.reduce((rest, length, axis) => {
    const copies = length / shape[axis];
    return copies > 1 ? tf.sum(tf.reshape(rest, [sizeOf(shape.slice(0, axis)), copies, -1]), 1) : rest;
  }, dy);
}

function spaceToDepth(dy: Tensor, [batch, ...rest]: Shape, size: number, channelsFirst: boolean): Tensor {
  return channelsFirst
    ? tf.transpose(tf.reshape(dy, [batch, -1, rest[1], size, rest[2], size]), [0, 3, 5, 1, 2, 4])
    : tf.transpose(tf.reshape(dy, [batch * rest[0], size, rest[1], -1]), [0, 2, 1, 3]);
}

function sliceOf(parts: Tensor[]): (index: number) => Tensor {
  return (index) => parts[index];
}

export function defineShapes(): void {
  type Axis = { axis: number };
  define<Blocks>('BatchToSpaceND', '', (dy, _, { blockShape, crops }) => ({
    x: () => tf.spaceToBatchND(dy, blockShape, crops),
  }));
  defineList<Axis>('Concat', (dy, inputs, attrs) => {
    const [axis] = tf.util.parseAxisParam(attrs.axis, dy.shape);
    // An empty input may have any shape.
    const lengths = inputs.map((x) => x.size && x.shape[axis]);
    return sliceOf(tf.split(dy, lengths, axis));
  });
  define<{ blockSize: number; dataFormat: string }>('DepthToSpace', 'x', (dy, [x], attrs) => ({
    x: () => spaceToDepth(dy, x.shape, attrs.blockSize, attrs.dataFormat === 'NCHW'),
  }));
  define('Diag', 'x', (dy, [x]) => ({ x: () => tf.stridedSlice(tf.reshape(dy, [-1]), [0], [dy.size], [x.size + 1]) }));
  define('ExpandDims', 'input', (dy) => ({ input: () => dy }));
  define('FlipLeftRight', '', (dy) => ({ image: () => tf.reverse(dy, 2) }));
  defineList<Axis>('Pack', (dy, _, { axis }) => sliceOf(tf.unstack(dy, axis)));
  define<Blocks>('PadV2', 'x', (dy, [x], { paddings }) => {
    const begin = paddings.map(([before]) => before);
    return { x: () => (x.rank ? tf.slice(dy, begin, x.shape) : dy) };
  });
  define('Reshape', 'x', (dy) => ({ x: () => dy }));
  define<object>('Reverse', '', (dy, _, attrs) => ({ x: () => kernel('Reverse', { x: dy }, attrs) }));
  define<{ begin: number | number[] }>('Slice', 'x', (dy, [x], { begin }) => {
    const paddings: Pairs = x.shape.map((length, axis) => {
      const before = [begin].flat()[axis] ?? 0;
      return [before, length - before - dy.shape[axis]];
    });
    return { x: () => (x.rank ? tf.pad(dy, paddings) : dy) };
  });
  define<Blocks>('SpaceToBatchND', '', (dy, _, { blockShape, paddings }) => ({
    x: () => tf.batchToSpaceND(dy, blockShape, paddings),
  }));
  define<Axis>('SplitV', '', (dy, _, { axis }) => ({ x: () => tf.concat([dy].flat(), axis) }));
  define('Tile', 'x', (dy, [x]) => ({ x: () => byParts(dy, (part) => sumTiles(part, x.shape)) }));
  define<{ perm: number[] }>('Transpose', '', (dy, _, { perm }) => ({
    x: () => tf.transpose(dy, tf.backend_util.getUndoAxesPermutation(perm)),
  }));
  define<Axis>('Unpack', '', (dy, _, { axis }) => ({ value: () => tf.stack([dy].flat(), axis) }));
}
