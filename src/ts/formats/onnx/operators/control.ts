// The operators that run subgraphs. All that a loop carries is tensors, so that its body needs one program only.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { Task } from '../../../graph/nodes';
import { dtypeOf } from '../../weights';
import type { Body, Node } from '../graph';
import { fill, stack, unstack, upload } from '../kernels';
import { numberOf, plain } from '../layout';
import {
  GRAPH,
  LIST,
  NUMBER,
  operator,
  required,
  type Attributes,
  type Flow,
  type Operator,
  type Operators,
} from '../operator';
import { axisIn, ensure, isKnown, isSequence, known, listOf, type Value } from '../values';
import { itemsOf } from './sequences';

const asTensors = (value: Value): Value => (isSequence(value) ? value : plain(value));

/** Makes an output of the model. */
export const MODEL_RESULT: Operator = { run: ([x]) => plain(x) };
export const SUBGRAPH_RESULT: Operator = { run: ([x]) => (isKnown(x) ? x : asTensors(x)) };

const typesOf = (body: Body, skipped = 0): ReturnType<NonNullable<Operator['types']>> =>
  body.outputs.slice(skipped).map(({ type }) => type);

const refusesBody = (body: Body, inputs: number, leastOutputs: number): string | false =>
  (body.inputs.length !== inputs || body.outputs.length < leastOutputs) &&
  'a subgraph whose inputs or outputs do not fit';

/** One output of a body from each turn. With no turn, only the file can tell its shape. */
function stacked(turns: Value[][], index: number, body: Body, output: number, axis = 0): Tensor {
  const parts = turns.map((values) => plain(values[index]));
  if (parts.length > 0) return stack(parts, axisIn(axis, parts[0].rank + 1));
  const shape = (body.outputShapes[output] ?? []).map((length) => Math.max(length, 0));
  shape.splice(axisIn(axis, shape.length + 1), 0, 0);
  return fill(shape, 0, dtypeOf(body.outputs[output].type ?? 'float32'));
}

const TRUE = known([1], [], 'bool');

function* loop([tripCount, condition, ...initial]: Value[], body: Body, flow: Flow): Task<Value[]> {
  const limit = tripCount ? numberOf(tripCount) : Infinity;
  // The body's own condition has no say in a loop that only counts.
  const onlyCounts = tripCount && !condition;
  let goesOn = !condition || numberOf(condition) !== 0;
  let carried = flow.make(() => initial.map(asTensors));
  const turns: Value[][] = [];
  for (let turn = 0; goesOn && turn < limit; turn++) {
    const counter = flow.make(() => [upload([turn], [], 'int32')]);
    const results = yield* flow.call(body, [...counter, TRUE, ...carried]);
    goesOn = onlyCounts || numberOf(results[0]) !== 0;
    const former = carried;
    carried = flow.make(() => results.slice(1, 1 + initial.length).map(asTensors));
    if (results.length > 1 + initial.length) turns.push(flow.make(() => results.slice(1 + initial.length)));
    for (const values of [counter, results, former]) flow.drop(values);
  }
  const first = 1 + initial.length;
  return flow.make(() => [
    ...carried,
    ...listOf(body.outputs.length - first, (i) => stacked(turns, i, body, first + i)),
  ]);
}

const SCAN_ATTRIBUTES = {
  body: GRAPH,
  directions: LIST,
  num_scan_inputs: required(NUMBER),
  scan_input_axes: LIST,
  scan_input_directions: LIST,
  scan_output_axes: LIST,
  scan_output_directions: LIST,
};
type Scanning = Attributes<typeof SCAN_ATTRIBUTES>;

const inDirection = <T>(list: T[], isReversed: number | undefined): T[] => (isReversed ? [...list].reverse() : list);

/** Splits each of `inputs` along its axis, into lists of one length. */
function slicesOf(inputs: Value[], axes: number[] | undefined, flow: Flow): Tensor[][] {
  const slices = flow.make(() => inputs.map((x, i) => unstack(plain(x), axes?.[i] ?? 0)));
  ensure(
    slices.every(({ length }) => length === slices[0].length),
    'the inputs that it scans differ in length',
  );
  return slices;
}

function* scan(inputs: Value[], how: Scanning, flow: Flow): Task<Value[]> {
  const { body, scan_input_directions = how.directions, scan_output_axes, scan_output_directions } = how;
  const stateCount = inputs.length - how.num_scan_inputs;
  const slices = slicesOf(inputs.slice(stateCount), how.scan_input_axes, flow).map((list, i) =>
    inDirection(list, scan_input_directions?.[i]),
  );
  let state = flow.make(() => inputs.slice(0, stateCount).map(asTensors));
  const turns: Value[][] = [];
  for (const turn of slices[0].keys()) {
    const results = yield* flow.call(body, [...state, ...slices.map((list) => list[turn])]);
    const former = state;
    state = flow.make(() => results.slice(0, stateCount).map(asTensors));
    turns.push(flow.make(() => results.slice(stateCount)));
    for (const values of [results, former]) flow.drop(values);
  }
  const scanned = (i: number): Tensor =>
    stacked(inDirection(turns, scan_output_directions?.[i]), i, body, stateCount + i, scan_output_axes?.[i]);
  return flow.make(() => [...state, ...listOf(body.outputs.length - stateCount, scanned)]);
}

/** In opset 8, everything has a batch axis first. */
function* scanBatches(inputs: Value[], how: Scanning, flow: Flow): Task<Value[]> {
  const batches = slicesOf(inputs, undefined, flow);
  const results: Value[][] = [];
  for (const batch of batches[0].keys())
    results.push(
      yield* scan(
        batches.map((list) => list[batch]),
        how,
        flow,
      ),
    );
  return flow.make(() => how.body.outputs.map((_, i) => stacked(results, i, how.body, i)));
}

function refusesScan({ inputs, outputs, version }: Node, { body, num_scan_inputs }: Scanning): string | false {
  if (version < 9 && inputs[0]) return 'sequence_lens';
  const given = version < 9 ? inputs.slice(1) : inputs;
  if (!(num_scan_inputs >= 1 && num_scan_inputs <= given.length) || given.includes(undefined)) return 'a missing input';
  return refusesBody(body, given.length, Math.max(outputs.length, given.length - num_scan_inputs));
}

const LOOPS = 'it is a loop';

export const CONTROL: Operators = {
  If: operator({
    outputs: Infinity,
    attributes: { then_branch: GRAPH, else_branch: GRAPH },
    types: (_, { then_branch }) => typesOf(then_branch),
    refuses: ({ outputs, subgraphs }) =>
      subgraphs.map((branch) => refusesBody(branch, 0, outputs.length)).find(Boolean),
    // Fusion may give it a second input, with which it compares the first.
    steer([condition, other], { then_branch, else_branch }, flow) {
      const holds = other ? numberOf(condition) === numberOf(other) : numberOf(condition) !== 0;
      return flow.call(holds ? then_branch : else_branch, []);
    },
  }),
  Loop: operator({
    inputs: [0, Infinity],
    outputs: Infinity,
    attributes: { body: GRAPH },
    types: (_, { body }) => typesOf(body, 1),
    refuses: ({ inputs, outputs }, { body }) =>
      inputs.includes(undefined, 2)
        ? 'a missing input'
        : refusesBody(body, Math.max(inputs.length, 2), Math.max(outputs.length + 1, inputs.length - 1)),
    cut: LOOPS,
    steer: (inputs, { body }, flow) => loop(inputs, body, flow),
  }),
  Scan: operator({
    since: 8,
    inputs: [0, Infinity],
    outputs: Infinity,
    attributes: SCAN_ATTRIBUTES,
    types: (_, { body }) => typesOf(body),
    refuses: refusesScan,
    cut: LOOPS,
    steer: (inputs, how, flow, { version }) =>
      version < 9 ? scanBatches(inputs.slice(1), how, flow) : scan(inputs, how, flow),
  }),
  SequenceMap: operator({
    since: 17,
    inputs: [1, Infinity],
    outputs: Infinity,
    attributes: { body: GRAPH },
    types: (_, { body }) => typesOf(body),
    refuses: ({ inputs, outputs }, { body }) =>
      inputs.includes(undefined) ? 'a missing input' : refusesBody(body, inputs.length, outputs.length),
    cut: LOOPS,
    *steer(inputs, { body }, flow) {
      const { length } = itemsOf(inputs[0]);
      ensure(
        inputs.every((x) => !isSequence(x) || x.items.length === length),
        'its sequences differ in length',
      );
      const turns: Value[][] = [];
      for (let i = 0; i < length; i++)
        turns.push(
          yield* flow.call(
            body,
            inputs.map((x) => (isSequence(x) ? x.items[i] : x)),
          ),
        );
      return flow.make(() =>
        body.outputs.map((_, output) => ({ items: turns.map((results) => plain(results[output])) })),
      );
    },
  }),
};
