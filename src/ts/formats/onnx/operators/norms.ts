// Normalisations.
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  abs,
  add,
  addIfAny,
  binary,
  cast,
  divide,
  fill,
  gather,
  kernel,
  multiply,
  positions,
  power,
  reduce,
  reshape,
} from '../kernels';
import { sqrt, square, subtract, unary, padAlong } from '../kernels';
import { elementwise, inPlace, permuted, plain, plainIfAny, reshaped, withAxisLast } from '../layout';
import { FLAG, LIST, NUMBER, operator, required, wants, type Operator, type Operators } from '../operator';
import { axisIn, ensure, rankOf, sameNumbers, shapeOf, shapeOfRank, sizeOf, span, type Value } from '../values';
import { folding, reduced } from './reductions';
import { axesIn } from './slices';

const meanOver = (x: Value, axes: number[]): Value => reduced(x, axes, true, folding('Mean'));

function momentsOver(x: Value, axes: number[]): [mean: Value, variance: Value] {
  const mean = meanOver(x, axes);
  return [mean, meanOver(elementwise([x, mean], binary('SquaredDifference')), axes)];
}

/** `parts` are the mean, variance, scale and offset, which broadcast to x. */
const standardized = (x: Value, parts: Value[], varianceEpsilon: number): Value =>
  elementwise([x, ...parts], (tensor, mean, variance, scale, offset) =>
    kernel('FusedBatchNorm', { x: tensor, mean, variance, scale, offset }, { varianceEpsilon }),
  );

/** Lets a vector, or a tensor that has all axes but the batch, broadcast from the channels on. */
function fromChannelsOn(part: Value, rank: number): Value {
  const shape = shapeOf(part);
  return reshaped(
    part,
    span(1, Math.max(rank, 2)).map((axis) => shape[axis - 1] ?? 1),
  );
}

/** Over the axes from `axis` on. */
function layerNorm(x: Value, [scale, offset]: Value[], axis: number, epsilon: number, uncentered: boolean): Value {
  const shape = shapeOf(x);
  const row = shape.slice(axis);
  const length = sizeOf(row);
  const rows = row.length > 1 ? reshaped(x, [...shape.slice(0, axis), length]) : x;
  const { tensor, order } = withAxisLast(rows, axis);
  const isRow = (part: Value | undefined): boolean =>
    !part || (sizeOf(shapeOf(part)) === length && sameNumbers(shapeOf(part).slice(-row.length), row));
  const fuses = isRow(scale) && isRow(offset);
  const asRow = (part: Value | undefined): Tensor | undefined =>
    fuses && part ? reshape(plain(part), [length]) : undefined;
  const normal = kernel(
    'LayerNorm',
    { x: tensor, scale: asRow(scale), offset: asRow(offset) },
    { epsilon, uncentered },
  );
  const result = row.length > 1 ? reshaped(permuted(normal, order), shape) : permuted(normal, order);
  return fuses
    ? result
    : elementwise([result, scale, offset], (y, gain, shift) => addIfAny(gain ? multiply(y, gain) : y, shift));
}

const LAYER_ATTRIBUTES = { axis: -1, epsilon: 1e-5, stash_type: NUMBER };
const inverseDeviation = (variance: Value, epsilon: number): Value =>
  elementwise([variance], (v) => unary('Rsqrt')(add(v, epsilon)));

/** Fusion makes these without a scale too. */
const rmsNorm = (since?: number): Operator =>
  operator({
    since,
    inputs: [1, 2],
    outputs: 2,
    attributes: LAYER_ATTRIBUTES,
    run([x, ...parts], { axis, epsilon }, node) {
      const first = axisIn(axis, rankOf(x));
      const result = layerNorm(x, parts, first, epsilon, true);
      return wants(node, 1)
        ? [result, inverseDeviation(meanOver(elementwise([x], square), span(first, rankOf(x))), epsilon)]
        : result;
    },
  });

/** Its inputs are x, the skip, the norm's own weights, and a bias. Its fourth output is the sum that it normalises. */
const skipNorm = (norm: string, weightCount: number): Operator =>
  operator({
    inputs: [3, 3 + weightCount],
    outputs: 4,
    attributes: { epsilon: 1e-12 },
    expand([x, skip, ...rest], { epsilon }, emit) {
      const bias = rest[weightCount];
      const [sum] = emit('Add', [bias ? emit('Add', [x, bias])[0] : x, skip]);
      const [y, ...statistics] = emit(norm, [sum, ...rest.slice(0, weightCount)], { epsilon }, 1 + weightCount);
      return [y, weightCount === 2 ? statistics[0] : undefined, statistics[weightCount - 1], sum];
    },
  });

export const NORMS: Operators = {
  BatchNormalization: operator({
    inputs: 5,
    attributes: { epsilon: 1e-5, momentum: NUMBER, spatial: FLAG, training_mode: [0] },
    run: ([x, scale, offset, mean, variance], { epsilon }) =>
      standardized(
        x,
        [mean, variance, scale, offset].map((part) => fromChannelsOn(part, rankOf(x))),
        epsilon,
      ),
  }),
  GroupNormalization: operator({
    since: 18,
    inputs: 3,
    attributes: { epsilon: 1e-5, num_groups: required(NUMBER), stash_type: NUMBER },
    run([x, ...weights], { epsilon, num_groups: groups }) {
      const [batch, channels, ...spatial] = shapeOf(x);
      ensure(channels % groups === 0, `${channels} channels do not divide into ${groups} groups`);
      const grouped = reshaped(x, [batch, groups, channels / groups, sizeOf(spatial)]);
      // Before opset 21 there is a weight for each group, and from then on one for each channel.
      const parts = weights.map((part) => reshaped(part, [groups, sizeOf(shapeOf(part)) / groups, 1]));
      return reshaped(standardized(grouped, [...momentsOver(grouped, [2, 3]), ...parts], epsilon), shapeOf(x));
    },
  }),
  InstanceNormalization: operator({
    inputs: 3,
    attributes: { epsilon: 1e-5 },
    run([x, ...weights], { epsilon }) {
      const rank = rankOf(x);
      return standardized(
        x,
        [...momentsOver(x, span(2, rank)), ...weights.map((part) => fromChannelsOn(part, rank))],
        epsilon,
      );
    },
  }),
  // ONNX Runtime's optimiser writes it into opsets before 17 too.
  LayerNormalization: operator({
    inputs: [1, 3],
    outputs: 3,
    attributes: LAYER_ATTRIBUTES,
    run([x, ...parts], { axis, epsilon }, node) {
      const first = axisIn(axis, rankOf(x));
      const result = layerNorm(x, parts, first, epsilon, false);
      if (!wants(node, 1) && !wants(node, 2)) return result;
      const [mean, variance] = momentsOver(x, span(first, rankOf(x)));
      return [result, mean, inverseDeviation(variance, epsilon)];
    },
  }),
  LpNormalization: operator({
    attributes: { axis: -1, p: [2, 1] },
    run: ([x], { axis, p }) =>
      inPlace(x, (tensor, order) => {
        const sum = reduce(
          'Sum',
          p === 1 ? abs(tensor) : square(tensor),
          [order.indexOf(axisIn(axis, order.length))],
          true,
        );
        return binary('DivNoNan')(tensor, p === 1 ? sum : sqrt(sum));
      }),
  }),
  LRN: operator({
    attributes: { alpha: 1e-4, beta: 0.75, bias: 1, size: required(NUMBER) },
    run([x], { alpha, beta, bias, size }) {
      const { tensor, order } = withAxisLast(x, axisIn(1, rankOf(x)));
      const rows = reshape(tensor, [1, 1, -1, shapeOf(x)[1]]);
      const depthRadius = Math.floor((size - 1) / 2);
      if (size % 2)
        return permuted(
          reshape(kernel('LRN', { x: rows }, { depthRadius, bias, alpha: alpha / size, beta }), tensor.shape),
          order,
        );
      // An even window reaches further up than down.
      const squares = padAlong(reshape(square(rows), [...rows.shape.slice(1), 1]), 2, depthRadius, depthRadius + 1);
      const means = kernel('AvgPool', { x: squares }, { filterSize: [1, size], strides: 1, pad: 'valid' });
      return permuted(divide(tensor, power(add(multiply(reshape(means, tensor.shape), alpha), bias), beta)), order);
    },
  }),
  MeanVarianceNormalization: operator({
    since: 9,
    attributes: { axes: LIST },
    run: ([x], { axes = [0, 2, 3] }) =>
      elementwise([x, ...momentsOver(x, axesIn(axes, rankOf(x)))], (tensor, mean, variance) =>
        divide(subtract(tensor, mean), add(sqrt(variance), 1e-9)),
      ),
  }),
  RMSNormalization: rmsNorm(23),
  SimplifiedLayerNormalization: rmsNorm(),

  'com.microsoft.EmbedLayerNormalization': operator({
    inputs: [1, 9],
    outputs: 3,
    attributes: { epsilon: 1e-12, mask_index_type: FLAG },
    types: ({ inputs }) => [inputs[2]?.type, 'int32', inputs[2]?.type],
    refuses: ({ inputs }) => (![2, 3, 5, 6].every((i) => inputs[i]) || !inputs[1] !== !inputs[4]) && 'a missing input',
    run(inputs, { epsilon }) {
      const [ids, segmentIds, words, places, segments, gamma, beta, mask, placeIds] = inputs.map(
        plainIfAny,
      ) as Tensor[];
      const [batch, length] = shapeOfRank(ids, 2, 'input_ids');
      const placed = add(gather(words, ids, 0), gather(places, placeIds ?? positions(length), 0));
      const sum = addIfAny(placed, segments && gather(segments, segmentIds, 0));
      const lengths = mask ? reduce('Sum', cast(mask, 'int32'), [1]) : fill([batch], 0, 'int32');
      return [layerNorm(sum, [gamma, beta], 2, epsilon, false), lengths, sum];
    },
  }),
  'com.microsoft.SkipLayerNormalization': skipNorm('LayerNormalization', 2),
  'com.microsoft.SkipSimplifiedLayerNormalization': skipNorm('RMSNormalization', 1),
};
