// RNN, GRU and LSTM. The input's products are one for all steps, and the two directions are a batch of each product.
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  add,
  addIfAny,
  clamp,
  concat,
  fill,
  kernel,
  less,
  multiply,
  positions,
  reshape,
  reverse,
  scaled,
  select,
} from '../kernels';
import { sigmoid, split, stack, subtract, tanh, unary, unstack } from '../kernels';
import { arranged, permuted, plain, plainIfAny, reshaped, transposed } from '../layout';
import { FLAG, LIST, NUMBER, operator, TEXTS, wants, type Attributes, type Operators } from '../operator';
import type { Node } from '../graph';
import { ensure, sameNumbers, shapeOfRank, type Value } from '../values';
import { elu, hardSigmoid, leakyRelu, thresholdedRelu } from './activations';
import { reverseSequences } from './indexing';
import { lastTwoSwapped, matrixTransposed, product } from './products';

const ATTRIBUTES = {
  activation_alpha: LIST,
  activation_beta: LIST,
  activations: TEXTS,
  clip: NUMBER,
  direction: ['forward', 'bidirectional', 'reverse'],
  hidden_size: NUMBER,
  layout: FLAG,
} as const;
type Recurrence = Attributes<typeof ATTRIBUTES>;

/** Each has the defaults of its alpha and beta, as far as it takes those. */
const FUNCTIONS = new Map<string, [apply: (x: Tensor, alpha: number, beta: number) => Tensor, ...defaults: number[]]>([
  ['affine', [(x, alpha, beta) => add(scaled(x, alpha), beta), 1, 0]],
  ['elu', [elu, 1]],
  ['hardsigmoid', [hardSigmoid, 0.2, 0.5]],
  ['leakyrelu', [leakyRelu, 0.01]],
  ['relu', [unary('Relu')]],
  ['scaledtanh', [(x, alpha, beta) => scaled(tanh(scaled(x, beta)), alpha), 1, 1]],
  ['sigmoid', [sigmoid]],
  ['softplus', [unary('Softplus')]],
  ['softsign', [unary('Softsign')]],
  ['tanh', [tanh]],
  ['thresholdedrelu', [thresholdedRelu, 1]],
]);

const directionsOf = ({ direction }: Recurrence): number => (direction === 'bidirectional' ? 2 : 1);

function refusesActivations(how: Recurrence, count: number): string | false {
  const names = how.activations;
  const fit =
    !names || (names.length >= count * directionsOf(how) && names.every((name) => FUNCTIONS.has(name.toLowerCase())));
  return !fit && `activations=${names}`;
}

/** Each takes a tensor whose first axis is the directions. */
function activationsOf(how: Recurrence, defaults: string[]): ((x: Tensor) => Tensor)[] {
  const [alphas, betas] = [[...(how.activation_alpha ?? [])], [...(how.activation_beta ?? [])]];
  const functions = (how.activations ?? defaults).map((name) => {
    const [apply, ...usual] = FUNCTIONS.get(name.toLowerCase())!;
    const [alpha, beta] = usual.map((fallback, i) => (i ? betas : alphas).shift() ?? fallback);
    return { key: `${name} ${alpha} ${beta}`, apply: (x: Tensor) => apply(x, alpha, beta) };
  });
  return defaults.map((_, i) => {
    const [forward, backward = forward] = [functions[i], functions[i + defaults.length]];
    if (directionsOf(how) === 1 || forward.key === backward.key) return forward.apply;
    return (x) =>
      concat(
        split(x, 2, 0).map((half, direction) => (direction ? backward : forward).apply(half)),
        0,
      );
  });
}

const clipped = (x: Tensor, { clip }: Recurrence): Tensor => (clip === undefined ? x : clamp(x, -clip, clip));

/** Gets a step's input products and the states, all [directions, batch, ...], and gives the next states. */
type Cell = (given: Tensor, states: Tensor[]) => Tensor[];

interface Network {
  gates: number;
  stateCount: number;
  /** The recurrent bias is not to be added to the input's products. */
  keepsBiasApart?: boolean;
  /** `weights` is [directions, units, gates * units]. */
  cellOf(weights: Value, bias: Tensor | undefined, units: number): Cell;
}

/** Turns time round in the direction that goes backwards. x is [directions, time, batch, ...]. */
function inStepOrder(x: Tensor, { direction }: Recurrence, lengths: Tensor | undefined): Tensor {
  const backwards = (one: Tensor): Tensor => {
    if (!lengths) return reverse(one, 1);
    const byBatch = arranged(reshaped(one, one.shape.slice(1)), [1, 0, 2]);
    return reshape(plain(permuted(reverseSequences(byBatch, lengths), [1, 0, 2])), one.shape);
  };
  if (direction !== 'bidirectional') return direction === 'reverse' ? backwards(x) : x;
  const [forward, backward] = split(x, 2, 0);
  return concat([forward, backwards(backward)], 0);
}

function recur(
  [input, w, r, b, sequenceLengths, ...initial]: Value[],
  how: Recurrence,
  node: Node,
  network: Network,
): (Value | undefined)[] {
  const timeFirst = (x: Value): Value => (how.layout ? transposed(x, [1, 0, 2]) : x);
  shapeOfRank(input, 3, 'X');
  const x = plain(timeFirst(input));
  const [time, batch, features] = x.shape;
  const [directions, width, units] = shapeOfRank(r, 3, 'R');
  const fits =
    directions === directionsOf(how) && width === network.gates * units && units === (how.hidden_size ?? units);
  ensure(fits, `R of shape [${directions},${width},${units}] does not fit the direction and hidden_size`);
  ensure(
    sameNumbers(shapeOfRank(w, 3, 'W'), [directions, width, features]),
    `W must have shape [${directions},${width},${features}]`,
  );

  const [inputBias, recurrentBias] = b ? split(reshape(plain(b), [directions, 1, 2 * width]), 2, 2) : [];
  const bias = b && !network.keepsBiasApart ? add(inputBias, recurrentBias) : inputBias;
  const products = product(reshape(x, [1, time * batch, features]), matrixTransposed(w), bias);
  const lengths = plainIfAny(sequenceLengths);
  const steps = inStepOrder(reshape(products, [directions, time, batch, width]), how, lengths);
  const cell = network.cellOf(matrixTransposed(r), recurrentBias, units);

  const stateShape = [directions, batch, units];
  let states = Array.from({ length: network.stateCount }, (_, i) =>
    initial[i] ? plain(timeFirst(initial[i])) : fill(stateShape, 0, 'float32'),
  );
  ensure(
    states.every(({ shape }) => sameNumbers(shape, stateShape)),
    `an initial state does not have ${batch} rows of ${units} in each direction`,
  );
  const isRunning = lengths && unstack(less(positions(time, 0, 3), reshape(lengths, [1, batch, 1])), 0);
  const outputs = (time === 1 ? [reshape(steps, [directions, batch, width])] : unstack(steps, 1)).map((given, step) => {
    const next = cell(given, states);
    states = isRunning ? next.map((state, i) => select(isRunning[step], state, states[i])) : next;
    return isRunning && wants(node, 0) ? select(isRunning[step], next[0], 0) : next[0];
  });

  let sequence: Value | undefined;
  if (wants(node, 0)) {
    const all = time > 0 ? stack(outputs, 1) : fill([directions, 0, batch, units], 0, 'float32');
    sequence = transposed(inStepOrder(all, how, lengths), how.layout ? [2, 1, 0, 3] : [1, 0, 2, 3]);
  }
  return [sequence, ...states.map(timeFirst)];
}

function gruCell(how: Recurrence, isLinearFirst: boolean): Network['cellOf'] {
  const [gate, squash] = activationsOf(how, ['Sigmoid', 'Tanh']);
  return (weights, bias, units) => {
    const partsOf = (x: Tensor): Tensor[] => split(x, [2 * units, units], 2);
    const [gateWeights, candidateWeights] = isLinearFirst ? [] : partsOf(plain(weights));
    return (given, [hidden]) => {
      const [givenGates, givenCandidate] = partsOf(given);
      const [ownGates, ownCandidate] = isLinearFirst
        ? partsOf(product(hidden, weights, bias))
        : [product(hidden, gateWeights)];
      const [update, reset] = split(gate(clipped(add(givenGates, ownGates), how)), 2, 2);
      const remembered = isLinearFirst
        ? multiply(reset, ownCandidate)
        : product(multiply(reset, hidden), candidateWeights);
      const candidate = squash(clipped(add(givenCandidate, remembered), how));
      return [add(candidate, multiply(update, subtract(hidden, candidate)))];
    };
  };
}

function lstmCell(how: Recurrence, couplesGates: boolean, peepholes: Tensor | undefined): Network['cellOf'] {
  const defaults = ['Sigmoid', 'Tanh', 'Tanh'];
  const isUsual =
    !peepholes &&
    !couplesGates &&
    how.clip === undefined &&
    !how.activations?.some((name, i) => name !== defaults[i % 3]);
  const [gate, squash, squashCell] = activationsOf(how, defaults);
  return (weights, _, units) => {
    const peeps = peepholes && split(reshape(peepholes, [directionsOf(how), 1, 3 * units]), 3, 2);
    return (given, [hidden, cell]) => {
      const gates = add(product(hidden, weights), given);
      if (isUsual) return kernel<Tensor[]>('LstmCell', { gates, cell });
      const parts = split(gates, 4, 2);
      const opened = (i: number, seen: Tensor): Tensor =>
        gate(clipped(addIfAny(parts[i], peeps && multiply(peeps[i], seen)), how));
      const admitted = opened(0, cell);
      const kept = couplesGates ? subtract(1, admitted) : opened(2, cell);
      const next = add(multiply(kept, cell), multiply(admitted, squash(clipped(parts[3], how))));
      return [multiply(opened(1, next), squashCell(next)), next];
    };
  };
}

const LAYOUTS = { 1: lastTwoSwapped, 2: lastTwoSwapped };

export const RECURRENT: Operators = {
  GRU: operator({
    inputs: [3, 6],
    outputs: 2,
    attributes: { ...ATTRIBUTES, linear_before_reset: FLAG },
    refuses: (_, how) => refusesActivations(how, 2),
    layouts: LAYOUTS,
    run(inputs, how, node) {
      const isLinearFirst = how.linear_before_reset === 1;
      return recur(inputs, how, node, {
        gates: 3,
        stateCount: 1,
        keepsBiasApart: isLinearFirst,
        cellOf: gruCell(how, isLinearFirst),
      });
    },
  }),
  LSTM: operator({
    inputs: [3, 8],
    outputs: 3,
    attributes: { ...ATTRIBUTES, input_forget: FLAG },
    refuses: (_, how) => refusesActivations(how, 3),
    layouts: LAYOUTS,
    run: (inputs, how, node) =>
      recur(inputs, how, node, {
        gates: 4,
        stateCount: 2,
        cellOf: lstmCell(how, how.input_forget === 1, plainIfAny(inputs[7])),
      }),
  }),
  RNN: operator({
    inputs: [3, 6],
    outputs: 2,
    attributes: ATTRIBUTES,
    refuses: (_, how) => refusesActivations(how, 1),
    layouts: LAYOUTS,
    run(inputs, how, node) {
      const [squash] = activationsOf(how, ['Tanh']);
      const cellOf: Network['cellOf'] =
        (weights) =>
        (given, [hidden]) => [squash(clipped(add(product(hidden, weights), given), how))];
      return recur(inputs, how, node, { gates: 1, stateCount: 1, cellOf });
    },
  }),
};
