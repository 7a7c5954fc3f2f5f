// Runs a graph and its subgraphs, stretch by stretch. docs/compile.md tells what it promises.
import { clone, type Tensor } from '@tensorflow/tfjs-core';
import type { Explanation } from '../compile/compile';
import { forEachTensor, mapTensors } from '../compile/structure';
import { finishInBursts, finishNow, intoScope, outsideScopes } from '../compile/tasks';
import { Execution } from './execution';
import { graphConstants } from './ledger';
import type { Graph, Task, Value } from './nodes';
import { orderNodes, schedule, type Schedule } from './schedule';

export class GraphRunner {
  private readonly schedules = new Map<Graph, Schedule>();

  /** Throws if the graph has a cycle, or uses a value that nothing makes. */
  constructor(private readonly graph: Graph) {
    this.scheduleOf(graph);
  }

  /** The caller owns every tensor of the results. */
  run(inputs: Value[]): Value[] {
    const execution = new Execution(this.runGraph, false, undefined);
    execution.ledger.borrow(inputs);
    return finishNow(this.call(inputs, execution));
  }

  /** The caller may dispose of the inputs at once. */
  async runAsync(inputs: Value[]): Promise<Value[]> {
    const execution = new Execution(this.runGraph, true, undefined);
    const clones = outsideScopes(() => mapTensors(inputs, (tensor) => clone(tensor)));
    const results = await finishInBursts(this.call(clones, execution));
    return intoScope(results);
  }

  explain(): Explanation {
    return { compiled: false, reason: 'it has not been called' };
  }

  /** Frees the programs. `then` runs once no call is under way. */
  dispose(then?: () => void): void {
    then?.();
  }

  private *call(inputs: Value[], execution: Execution): Task<Value[]> {
    const { ledger } = execution;
    try {
      const results = yield* this.runGraph(this.graph, inputs, execution);
      return mapTensors(results, (tensor: Tensor) => (ledger.giveAway(tensor) ? tensor : clone(tensor)));
    } finally {
      ledger.close();
    }
  }

  private scheduleOf(graph: Graph): Schedule {
    if (!this.schedules.has(graph)) {
      forEachTensor([...graph.constants.values()], (tensor) => graphConstants.add(tensor));
      this.schedules.set(
        graph,
        schedule(graph, orderNodes(graph), (node) => node.cut),
      );
    }
    return this.schedules.get(graph)!;
  }

  private readonly runGraph = this.runParts.bind(this);

  private *runParts(graph: Graph, inputs: Value[], execution: Execution): Task<Value[]> {
    const { parts } = this.scheduleOf(graph);
    const values: Value[] = [];
    for (const [number, value] of graph.constants) values[number] = value;
    execution.store(values, graph.inputs, inputs);
    for (const part of parts) yield* execution.runPlainly(part, values);
    const outputs = graph.outputs.map((number) => values[number]);
    execution.ledger.hold(outputs);
    execution.discard(
      values,
      [...graph.inputs, ...graph.outputs].filter((number) => number >= 0),
    );
    return outputs;
  }
}
