// The operators that tell a shape, fill one, or move elements to new places.
import { tensor1d, zeros, type Tensor } from '@tensorflow/tfjs-core';
import { define, ONE_OR_MORE, type Operator, type Operators } from '../operator';
import { activation, choice, flag, int, intList, moot } from '../options';
import { axisOf, integer, kernel, numberOf, numbersOf, reshape, transpose, withLeadingAxes } from '../tensors';

function broadcastTo(x: Tensor, shape: number[]): Tensor {
  const aligned = withLeadingAxes(x, shape.length);
  if (x.rank > shape.length || aligned.shape.some((length, axis) => length !== 1 && length !== shape[axis])) {
    throw new Error(`the shape [${x.shape}] does not broadcast to [${shape}]`);
  }
  const reps = shape.map((length, axis) => (aligned.shape[axis] === 1 ? length : 1));
  return kernel('Tile', { x: aligned }, { reps });
}

function range([start, limit, step]: number[], dtype: string): Tensor {
  // The interpreter counts in the tensors' own type, in which 0.3 / 0.1 is 3.
  const inType = dtype === 'int32' ? Number : Math.fround;
  const count = Math.ceil(inType(inType(limit - start) / step));
  if (!(count >= 0 && count < Infinity)) throw new Error(`steps of ${step} do not lead from ${start} to ${limit}`);
  if (count === 0) return zeros([0], dtype as 'int32');
  return kernel('Range', {}, { start, stop: dtype === 'int32' ? limit : start + (count - 0.5) * step, step, dtype });
}

const pad: Operator = {
  inputs: [2, 3],
  run: ([x, paddings, value]) =>
    kernel('PadV2', { x }, { paddings: numbersOf(paddings), constantValue: value ? numberOf(value) : 0 }),
};

const MOVING: Operators = {
  BROADCAST_TO: { inputs: 2, run: ([x, shape]) => broadcastTo(x, numbersOf(shape)) },
  CONCATENATION: {
    inputs: ONE_OR_MORE,
    options: { axis: int, fused_activation_function: activation },
    run: (inputs, { axis }) => kernel('Concat', inputs, { axis }),
  },
  EXPAND_DIMS: { inputs: 2, run: ([input, axis]) => kernel('ExpandDims', { input }, { dim: numberOf(axis) }) },
  FILL: { inputs: 2, run: ([shape, value]) => broadcastTo(value, numbersOf(shape)) },
  MIRROR_PAD: {
    inputs: 2,
    options: { mode: choice(['reflect', 'symmetric']) },
    run: ([x, paddings], { mode }) => kernel('MirrorPad', { x }, { paddings: numbersOf(paddings), mode }),
  },
  PACK: {
    inputs: ONE_OR_MORE,
    options: { values_count: moot, axis: int },
    run: (inputs, { axis }) => kernel('Pack', inputs, { axis }),
  },
  PAD: pad,
  PADV2: pad,
  RESHAPE: define({
    inputs: [1, 2],
    options: { new_shape: intList },
    run([x, shape], { new_shape }) {
      if (shape?.rank === 1) return reshape(x, numbersOf(shape));
      // Older converters write [0] for a scalar.
      return reshape(x, new_shape.join() === '0' ? [] : new_shape);
    },
  }),
  REVERSE_V2: { inputs: 2, run: ([x, axes]) => kernel('Reverse', { x }, { dims: numbersOf(axes) }) },
  SLICE: {
    inputs: 3,
    run: ([x, begin, size]) => kernel('Slice', { x }, { begin: numbersOf(begin), size: numbersOf(size) }),
  },
  SPLIT: {
    inputs: 2,
    outputs: ONE_OR_MORE,
    options: { num_splits: int },
    run: ([axis, x], { num_splits }) =>
      kernel<Tensor[]>('SplitV', { x }, { numOrSizeSplits: num_splits, axis: numberOf(axis) }),
  },
  SPLIT_V: {
    inputs: 3,
    outputs: ONE_OR_MORE,
    options: { num_splits: moot },
    run: ([x, sizes, axis]) =>
      kernel<Tensor[]>('SplitV', { x }, { numOrSizeSplits: numbersOf(sizes), axis: numberOf(axis) }),
  },
  SQUEEZE: define({
    inputs: 1,
    options: { squeeze_dims: intList },
    run([x], { squeeze_dims }) {
      const axes = squeeze_dims.map((axis) => axisOf(axis, x.rank));
      if (axes.some((axis) => x.shape[axis] !== 1)) throw new Error(`the axes ${axes} of [${x.shape}] are not all 1`);
      const shape = x.shape.filter((length, axis) => (axes.length > 0 ? !axes.includes(axis) : length !== 1));
      return reshape(x, shape);
    },
  }),
  STRIDED_SLICE: define({
    inputs: 4,
    options: {
      begin_mask: int,
      end_mask: int,
      ellipsis_mask: int,
      new_axis_mask: int,
      shrink_axis_mask: int,
      offset: flag,
    },
    run([x, ...bounds], options) {
      const [begin, end, strides] = bounds.map(numbersOf);
      const attrs = {
        begin,
        end: options.offset ? end.map((length, i) => begin[i] + length) : end,
        strides,
        beginMask: options.begin_mask,
        endMask: options.end_mask,
        ellipsisMask: options.ellipsis_mask,
        newAxisMask: options.new_axis_mask,
        shrinkAxisMask: options.shrink_axis_mask,
      };
      return kernel('StridedSlice', { x }, attrs);
    },
  }),
  TILE: { inputs: 2, run: ([x, reps]) => kernel('Tile', { x }, { reps: numbersOf(reps) }) },
  TRANSPOSE: {
    inputs: 2,
    run([x, listed]) {
      const axes = numbersOf(listed).map((axis) => axisOf(axis, x.rank));
      return transpose(x, axes);
    },
  },
  UNPACK: {
    inputs: 1,
    outputs: ONE_OR_MORE,
    options: { num: moot, axis: int },
    run: ([value], { axis }) => kernel<Tensor[]>('Unpack', { value }, { axis }),
  },
};

export const SHAPES: Operators = {
  ...Object.fromEntries(Object.entries(MOVING).map(([name, operator]) => [name, { ...operator, keepsRange: true }])),
  BROADCAST_ARGS: { inputs: 2, run: ([s0, s1]) => kernel('BroadcastArgs', { s0, s1 }) },
  RANGE: { inputs: 3, run: (bounds) => range(bounds.map(numberOf), bounds[0].dtype) },
  RANK: { inputs: 1, readsShapesOnly: true, run: ([x]) => integer(x.rank) },
  SHAPE: { inputs: 1, options: { out_type: moot }, readsShapesOnly: true, run: ([x]) => tensor1d(x.shape, 'int32') },
  ZEROS_LIKE: { inputs: 1, run: ([x]) => kernel('ZerosLike', { x }) },
};
