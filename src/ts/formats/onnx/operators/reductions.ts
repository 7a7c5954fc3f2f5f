// Reductions, scans and the softmax family. They work on a tensor as it lies.
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  abs,
  add,
  cast,
  equal,
  exp,
  kernel,
  log,
  positions,
  reduce,
  reshape,
  reverse,
  select,
  sqrt,
  square,
  subtract,
  type Reduction,
} from '../kernels';
import { inPlace, numberOf, numbersOf, orderOf, permuted, reshaped, tensorIn, withAxisLast } from '../layout';
import { FLAG, NUMBER, operator, typed, type Operator, type Operators } from '../operator';
import { axisIn, dtypeIn, rankOf, shapeOf, sizeOf, span, type Value } from '../values';

/** It gets positions in the tensor, and drops those axes unless it is to keep them. */
type Fold = (x: Tensor, axes: number[], keeps: boolean) => Tensor;

export function reduced(x: Value, axes: number[], keeps: boolean, fold: Fold): Value {
  const order = orderOf(x);
  const result = fold(
    tensorIn(x),
    axes.map((axis) => order.indexOf(axis)),
    keeps,
  );
  if (keeps) return permuted(result, order);
  const left = span(0, order.length).filter((axis) => !axes.includes(axis));
  return permuted(
    result,
    order.filter((axis) => left.includes(axis)).map((axis) => left.indexOf(axis)),
  );
}

export const folding =
  (name: Reduction): Fold =>
  (x, axes, keeps) =>
    reduce(name, x, axes, keeps);

const sum = folding('Sum');

function logSumExp(input: Tensor, axes: number[], keeps: boolean): Tensor {
  const x = cast(input, 'float32');
  const top = reduce('Max', x, axes, true);
  const shift = select(kernel('IsFinite', { x: top }), top, 0);
  const total = sum(exp(subtract(x, shift)), axes, keeps);
  return add(log(total), reshape(shift, total.shape));
}

const reduction = (fold: Fold): Operator =>
  operator({
    inputs: [1, 2],
    attributes: { keepdims: [1, 0], noop_with_empty_axes: FLAG },
    formerAttributes: { axes: 1 },
    run([x, given], { keepdims, noop_with_empty_axes }) {
      const rank = rankOf(x);
      const named = given ? numbersOf(given).map((axis) => axisIn(axis, rank)) : [];
      const axes = named.length > 0 || noop_with_empty_axes ? [...new Set(named)] : span(0, rank);
      return reduced(x, axes, keepdims === 1, (...args) => cast(fold(...args), dtypeIn(x)));
    },
  });

const extremePlace = (name: string): Operator =>
  operator({
    attributes: { axis: 0, keepdims: [1, 0], select_last_index: FLAG },
    types: typed('int64'),
    run: ([x], { axis, keepdims, select_last_index }) =>
      reduced(x, [axisIn(axis, rankOf(x))], keepdims === 1, (tensor, [own], keeps) => {
        const first = kernel(name, { x: select_last_index ? reverse(tensor, own) : tensor }, { axis: own });
        const place = select_last_index ? subtract(tensor.shape[own] - 1, first) : first;
        return keeps
          ? reshape(
              place,
              tensor.shape.map((length, i) => (i === own ? 1 : length)),
            )
          : place;
      }),
  });

const cumulative = (name: string, since: number): Operator =>
  operator({
    since,
    inputs: 2,
    attributes: { exclusive: FLAG, reverse: FLAG },
    run: ([x, axis], attributes) =>
      inPlace(x, (tensor, order) =>
        kernel(name, { x: tensor }, { ...attributes, axis: order.indexOf(axisIn(numberOf(axis), order.length)) }),
      ),
  });

/** `apply` works along the last axis. Before opset 13, all axes from `axis` on count as one. */
const alongRows = (apply: (rows: Tensor) => Tensor, opset?: number): Operator =>
  operator({
    attributes: { axis: NUMBER },
    run([x], attributes, node) {
      const version = opset ?? node.version;
      const shape = shapeOf(x);
      const axis = axisIn(attributes.axis ?? (version < 13 ? 1 : -1), shape.length);
      const merges = version < 13 && axis < shape.length - 1;
      const { tensor, order } = withAxisLast(
        merges ? reshaped(x, [...shape.slice(0, axis), sizeOf(shape.slice(axis))]) : x,
        axis,
      );
      const result = permuted(tensor.size === 0 ? tensor : apply(tensor), order);
      return merges ? reshaped(result, shape) : result;
    },
  });

export const softmax = (logits: Tensor): Tensor => kernel('Softmax', { logits });

/** Softmax as it is before opset 13. */
export const FLAT_SOFTMAX = alongRows(softmax, 12);

export const REDUCTIONS: Operators = {
  ArgMax: extremePlace('ArgMax'),
  ArgMin: extremePlace('ArgMin'),
  CumProd: cumulative('Cumprod', 26),
  CumSum: cumulative('Cumsum', 11),
  Hardmax: alongRows((x) => {
    const winners = reshape(kernel('ArgMax', { x }, { axis: -1 }), [...x.shape.slice(0, -1), 1]);
    return cast(equal(winners, positions(x.shape[x.rank - 1])), 'float32');
  }),
  LogSoftmax: alongRows((x) => {
    const shifted = subtract(x, reduce('Max', x, [-1], true));
    return subtract(shifted, log(sum(exp(shifted), [-1], true)));
  }),
  ReduceL1: reduction((x, ...how) => sum(abs(x), ...how)),
  ReduceL2: reduction((x, ...how) => sqrt(sum(square(cast(x, 'float32')), ...how))),
  ReduceLogSum: reduction((x, ...how) => log(sum(x, ...how))),
  ReduceLogSumExp: reduction(logSumExp),
  ReduceMax: reduction(folding('Max')),
  ReduceMean: reduction(folding('Mean')),
  ReduceMin: reduction(folding('Min')),
  ReduceProd: reduction(folding('Prod')),
  ReduceSum: reduction(sum),
  ReduceSumSquare: reduction((x, ...how) => sum(square(x), ...how)),
  Softmax: alongRows(softmax),
};
