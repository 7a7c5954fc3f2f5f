// One call of a graph: its tensors, and the running of single nodes.
import { tidy, type TensorContainer } from '@tensorflow/tfjs-core';
import { isBurstOver } from '../compile/bursts';
import { Ledger } from './ledger';
import type { Context, Graph, GraphNode, Task, Value } from './nodes';
import type { Leg } from './plan';
import type { Part } from './schedule';

export class Execution {
  readonly ledger = new Ledger();
  /** The stretches and cuts that have run. */
  readonly legs = new Set<Leg>();

  /** `runGraph` gives values that are held once. */
  constructor(
    private readonly runGraph: (graph: Graph, inputs: Value[], execution: Execution) => Task<Value[]>,
    readonly mayPause: boolean,
    readonly state: unknown,
  ) {}

  mustPause(): boolean {
    return this.mayPause && isBurstOver();
  }

  /** Gives `results` the numbers `numbers` among a graph's `values`. */
  store(values: Value[], numbers: number[], results: Value[]): void {
    this.ledger.hold(results);
    for (let i = 0; i < numbers.length; i++) if (numbers[i] >= 0) values[numbers[i]] = results[i];
    for (let i = 0; i < results.length; i++) if (!(numbers[i] >= 0)) this.ledger.release(results[i]);
  }

  discard(values: Value[], numbers: number[]): void {
    for (const number of numbers) {
      this.ledger.release(values[number]);
      values[number] = undefined;
    }
  }

  /** Runs a part node by node. `afterNode` gets each node and its outputs. */
  *runPlainly(part: Part, values: Value[], afterNode?: (node: GraphNode, outputs: Value[]) => void): Task<void> {
    const context = new NodeContext(this, (graph, inputs) => this.runGraph(graph, inputs, this));
    for (let i = 0; i < part.nodes.length; i++) {
      if (this.mustPause()) yield;
      const node = part.nodes[i];
      const inputs = node.inputs.map((number) => (number < 0 ? undefined : values[number]));
      let outputs = node.run(inputs, context);
      if (!Array.isArray(outputs)) outputs = 'then' in outputs ? ((yield outputs) as Value[]) : yield* outputs;
      afterNode?.(node, outputs);
      this.store(values, node.outputs, outputs);
      context.dropAll();
      this.discard(values, part.dying[i]);
    }
  }
}

class NodeContext implements Context {
  readonly state: unknown;
  private readonly held = new Set<Value[]>();

  constructor(
    private readonly execution: Execution,
    private readonly runGraph: (graph: Graph, inputs: Value[]) => Task<Value[]>,
  ) {
    this.state = execution.state;
  }

  *call(graph: Graph, inputs: Value[]): Task<Value[]> {
    const outputs = yield* this.runGraph(graph, inputs);
    this.held.add(outputs);
    return outputs;
  }

  make<T extends Value[]>(work: () => T): T {
    const values = tidy(work as () => TensorContainer) as T;
    this.execution.ledger.hold(values);
    this.held.add(values);
    return values;
  }

  drop(values: Value[]): void {
    if (this.held.delete(values)) this.execution.ledger.release(values);
  }

  dropAll(): void {
    if (this.held.size > 0) for (const values of this.held) this.drop(values);
  }
}
