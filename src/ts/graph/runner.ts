// Runs a graph and its subgraphs, stretch by stretch. docs/compile.md tells what it promises.
import { clone, type Tensor } from '@tensorflow/tfjs-core';
import { mapTensors } from '../compile/structure';
import { finishInBursts, finishNow, intoScope, outsideScopes } from '../compile/tasks';
import { Execution } from './execution';
import { explainLegs, type ModelExplanation } from './explain';
import type { Graph, Task, Value } from './nodes';
import { Plan, type Leg } from './plan';

export interface CallOptions {
  /** For the nodes. It is closed when the call ends. */
  state?: { close(): void };
  /** A result may be an input or a constant itself, where otherwise the caller gets a clone. */
  passesOn?: boolean;
  /** Whether an input is known by its identity, and outlives the call anyway. */
  isHandle?(input: Tensor): boolean;
}

export class GraphRunner {
  private readonly plans = new Map<Graph, Plan>();
  private lastLegs = new Set<Leg>();
  private callsUnderWay = 0;
  private readonly whenIdle: (() => void)[] = [];

  /** Throws if the graph has a cycle, or uses a value that nothing makes. */
  constructor(private readonly graph: Graph) {
    this.planOf(graph);
  }

  run(inputs: Value[], options: CallOptions = {}): Value[] {
    const execution = new Execution(this.runGraph, false, options.state);
    execution.ledger.borrow(inputs);
    this.callsUnderWay++;
    return finishNow(this.call(inputs, execution, options));
  }

  /** The caller may dispose of the inputs at once. */
  async runAsync(inputs: Value[], options: CallOptions = {}): Promise<Value[]> {
    const execution = new Execution(this.runGraph, true, options.state);
    const take = (input: Tensor): Tensor =>
      options.isHandle?.(input) ? (execution.ledger.borrow(input), input) : clone(input);
    const clones = outsideScopes(() => mapTensors(inputs, take));
    this.callsUnderWay++;
    return intoScope(await finishInBursts(this.call(clones, execution, options)));
  }

  explain(): ModelExplanation {
    return explainLegs(this.lastLegs);
  }

  /** Once no call is under way, frees the programs and calls `then`. */
  dispose(then?: () => void): void {
    if (this.callsUnderWay > 0) return void this.whenIdle.push(() => this.dispose(then));
    for (const plan of this.plans.values()) plan.dispose();
    this.lastLegs.clear();
    then?.();
  }

  private *call(inputs: Value[], execution: Execution, { state, passesOn }: CallOptions): Task<Value[]> {
    const { ledger } = execution;
    try {
      const results = yield* this.runGraph(this.graph, inputs, execution);
      return mapTensors(results, (tensor) => (ledger.giveAway(tensor) || passesOn ? tensor : clone(tensor)));
    } finally {
      this.lastLegs = execution.legs;
      ledger.close();
      state?.close();
      if (--this.callsUnderWay === 0) for (const waiting of this.whenIdle.splice(0)) waiting();
    }
  }

  private planOf(graph: Graph): Plan {
    if (!this.plans.has(graph)) this.plans.set(graph, new Plan(graph));
    return this.plans.get(graph)!;
  }

  private readonly runGraph = (graph: Graph, inputs: Value[], execution: Execution): Task<Value[]> =>
    this.planOf(graph).run(inputs, execution);
}
