// Turns a part of a converted graph into a graph for the runner. Control flow of both forms becomes nodes of the runner's
// own, and every other node is executed by the converter.
import { scalar, type Tensor } from '@tensorflow/tfjs-core';
import { pureNodes } from '../compile/pure_nodes';
import { activeTrace } from '../compile/watch';
import type { Context, Graph, GraphNode, Task, Value } from '../graph/nodes';
import { FunctionCall, nodeExecutor, parseName } from './converter';
import type { CallState, ConverterGraph, ConverterNode, Executor } from './converter';
import { suppressInKernel } from './suppression';

/** By category. The converter's own executors of these are asynchronous. */
const CUTS: Record<string, string | undefined> = {
  control: 'it uses a tensor array or list',
  dynamic: 'its shape depends on data',
  hash_table: 'it uses a hash table',
};
const SHAPE_QUERIES = ['Rank', 'Shape', 'ShapeN', 'Size'];
const LOOP = 'it is a loop';

type Behaviour = Pick<GraphNode, 'run' | 'cut' | 'readsShapesOnly'>;

const isTrue = (value: Value): boolean => Boolean((value as Tensor).dataSync()[0]);
const isControl = (node: ConverterNode, op: string): boolean => node.op === op && node.category === 'control';
const loopCondOf = (node: ConverterNode): ConverterNode | undefined =>
  isControl(node, 'Switch') && isControl(node.inputs[1], 'LoopCond') ? node.inputs[1] : undefined;

/** The name of what a loop's Merge takes from its input of this op. */
function through(merge: ConverterNode, op: 'Enter' | 'NextIteration'): string | undefined {
  return isControl(merge, 'Merge') ? merge.inputs.find((input) => isControl(input, op))?.inputNames[0] : undefined;
}

function* loop(condition: Graph, body: Graph, inputs: Value[], context: Context): Task<Value[]> {
  for (let state = inputs; ;) {
    const test = yield* context.call(condition, state);
    if (!isTrue(test[0])) return state;
    context.drop(test);
    const next = yield* context.call(body, state);
    context.drop(state);
    state = next;
  }
}

/** What all graphs that are made for one set of inputs and outputs share. */
export class Lowering {
  /** The weights that they use. */
  readonly weights: [name: string, index: number, tensor: Tensor][] = [];
  /** The converter's `execute` refuses the graph. */
  isAsynchronous = false;
  readonly graph: Graph;
  private readonly functions = new Map<string, Graph>();

  /** Throws if the outputs cannot be computed from the inputs. */
  constructor(
    readonly executor: Executor,
    inputs: string[],
    outputs: string[],
  ) {
    this.graph = this.lower(executor.graph, inputs, outputs);
  }

  hasSameWeights(): boolean {
    const { weightMap } = this.executor;
    return this.weights.every(([name, index, tensor]) => weightMap[name]?.[index] === tensor);
  }

  functionNamed(name: string): Graph {
    if (!this.functions.has(name)) {
      const source = this.executor.graph.functions?.[name];
      if (!source) throw new Error(`the graph has no function '${name}'`);
      const outputs = Object.values(source.signature.outputs).map((output) => output.name);
      this.functions.set(
        name,
        this.lower(
          source,
          source.inputs.map((input) => input.name),
          outputs,
        ),
      );
    }
    return this.functions.get(name)!;
  }

  private lower(source: ConverterGraph, inputs: string[], outputs: string[]): Graph {
    const fed = new Set(inputs.map((name) => parseName(name, source.nodes).node));
    const builder = new Builder(this, source, fed, undefined);
    return builder.finish(
      inputs.map((name) => builder.numberOf(name)),
      outputs.map((name) => builder.numberOf(name)),
    );
  }
}

/** A loop of Enter, Merge, Switch, NextIteration and Exit nodes, as its condition and body are being made. */
interface Frame {
  loopCond: ConverterNode;
  /** The loop's state: a Merge for each variable, and an Enter for each value that stays. */
  slots: Set<ConverterNode>;
}

/** Makes one graph, from its outputs backward. */
class Builder {
  private readonly nodes: GraphNode[] = [];
  private readonly constants = new Map<number, Value>();
  /** The numbers of each node's outputs, with -1 for those that nothing uses. */
  private readonly outputs = new Map<ConverterNode, number[]>();
  private readonly waiting: ConverterNode[] = [];
  private readonly exits = new Set<ConverterNode>();
  private count = 0;

  constructor(
    private readonly lowering: Lowering,
    private readonly source: ConverterGraph,
    private readonly fed: Set<ConverterNode>,
    private readonly frame: Frame | undefined,
  ) {}

  numberOf(name: string): number {
    const { node, index } = parseName(name, this.source.nodes);
    // Inside the loop, its Switch always passes its input on.
    if (this.frame && (loopCondOf(node) === this.frame.loopCond || node === this.frame.loopCond))
      return this.numberOf(node.inputNames[0]);
    const numbers = this.outputsOf(node);
    while (numbers.length <= index) numbers.push(-1);
    if (numbers[index] >= 0) return numbers[index];
    const weight = this.fed.has(node) ? undefined : this.lowering.executor.weightMap[node.name]?.[index];
    if (weight) {
      this.constants.set(this.count, weight);
      this.lowering.weights.push([node.name, index, weight]);
    }
    return (numbers[index] = this.count++);
  }

  finish(inputs: number[], outputs: number[]): Graph {
    this.addWaiting();
    return { inputs, outputs, nodes: this.nodes, constants: this.constants };
  }

  private outputsOf(node: ConverterNode): number[] {
    if (!this.outputs.has(node)) {
      this.outputs.set(node, []);
      this.waiting.push(node);
    }
    return this.outputs.get(node)!;
  }

  private addWaiting(): void {
    for (const node of this.waiting) {
      if (this.fed.has(node) && this.frame) throw new Error(`the input '${node.name}' lies in a loop`);
      if (this.fed.has(node) || this.exits.has(node) || this.lowering.executor.weightMap[node.name]?.[0]) continue;
      if (this.frame && (isControl(node, 'Enter') || through(node, 'NextIteration'))) this.frame.slots.add(node);
      else if (isControl(node, 'Exit')) this.addFrame(node);
      else this.add(node, node.inputNames, this.outputsOf(node), this.behaviourOf(node));
    }
    this.waiting.length = 0;
  }

  private add({ op }: { op: string }, inputNames: string[], outputs: number[], behaviour: Behaviour): void {
    const { run } = behaviour;
    // On the side of a Switch that is not taken, values are undefined and no node runs.
    const runIfLive: GraphNode['run'] = (inputs, context) => (inputs.includes(undefined) ? [] : run(inputs, context));
    const inputs = inputNames.map((name) => this.numberOf(name));
    this.nodes.push({ ...behaviour, op, inputs, outputs, run: op === 'Merge' ? run : runIfLive });
  }

  private behaviourOf(node: ConverterNode): Behaviour {
    const { lowering } = this;
    const called = (role: string): Graph => lowering.functionNamed(node.attrParams[role].value as string);
    const cut = CUTS[node.category!];
    lowering.isAsynchronous ||= cut !== undefined && this.source === lowering.executor.graph;
    if (['Const', 'Placeholder'].includes(node.op)) throw new Error(`'${node.name}' has no value`);
    switch (node.category === 'control' && node.op.replace('Stateless', '')) {
      case 'Enter':
      case 'NextIteration':
        throw new Error(`'${node.name}' lies in a loop, and is used outside it`);
      case 'If':
        return {
          run: ([condition, ...args], context) =>
            context.call(called(isTrue(condition) ? 'thenBranch' : 'elseBranch'), args),
        };
      case 'Merge':
        return { run: (inputs) => [inputs.find((input) => input !== undefined)] };
      case 'Switch':
        return { run: ([data, condition]) => (isTrue(condition) ? [undefined, data] : [data, undefined]) };
      case 'While':
        return { cut: LOOP, run: (inputs, context) => loop(called('cond'), called('body'), inputs, context) };
      default:
        return {
          cut: node.op === 'Print' ? 'it prints' : cut,
          readsShapesOnly: SHAPE_QUERIES.includes(node.op),
          run: this.throughConverter(node),
        };
    }
  }

  private throughConverter(node: ConverterNode): GraphNode['run'] {
    const { lowering } = this;
    const ports = node.inputNames.map((name) => parseName(name, this.source.nodes));
    const execute = nodeExecutor(lowering.executor, node, ports);
    if (node.category !== 'custom') {
      return (inputs, context) =>
        suppressInKernel(node, inputs as Tensor[]) ?? execute(inputs as Tensor[], context.state as CallState);
    }
    return (inputs, context) => {
      pureNodes.delete(node);
      const outputs = execute(inputs as Tensor[], context.state as CallState);
      const [first] = Array.isArray(outputs) ? (outputs as unknown[]) : [];
      if (first instanceof FunctionCall) {
        const graph = lowering.functionNamed(first.name);
        // A node that waits for this one needs a value from it.
        return graph.outputs.length > 0 ? context.call(graph, first.args) : [scalar(1)];
      }
      if (!pureNodes.has(node)) activeTrace?.refuse("it is the application's own node, or has state");
      return outputs;
    };
  }

  /** Adds one node for the whole loop that ends in this Exit. */
  private addFrame(exit: ConverterNode): void {
    const loopCond = loopCondOf(exit.inputs[0]);
    if (!loopCond) throw new Error(`'${exit.name}' ends no loop`);
    const switches = loopCond.children.filter((child) => loopCondOf(child) === loopCond);
    const exits = [
      ...new Set(switches.flatMap(({ children }) => children.filter((child) => isControl(child, 'Exit')))),
    ];
    const frame: Frame = { loopCond, slots: new Set(exits.map(({ inputs }) => inputs[0].inputs[0])) };
    const [condition, body] = [0, 1].map(() => new Builder(this.lowering, this.source, this.fed, frame));
    const test = condition.numberOf(loopCond.name);
    condition.addWaiting();
    const nextState: number[] = [];
    const firstState: string[] = [];
    // The set grows as the body comes to need more.
    for (const slot of frame.slots) {
      const first = isControl(slot, 'Enter') ? slot.inputNames[0] : through(slot, 'Enter');
      if (!first) throw new Error(`nothing enters the loop at '${slot.name}'`);
      firstState.push(first);
      nextState.push(body.numberOf(through(slot, 'NextIteration') ?? slot.name));
      body.addWaiting();
    }
    const slots = [...frame.slots];
    const graphOf = (builder: Builder, outputs: number[]): Graph =>
      builder.finish(
        slots.map(({ name }) => builder.numberOf(name)),
        outputs,
      );
    const [conditionGraph, bodyGraph] = [graphOf(condition, [test]), graphOf(body, nextState)];
    const exitSlots = exits.map(({ inputs }) => slots.indexOf(inputs[0].inputs[0]));

    this.lowering.isAsynchronous = true;
    for (const other of exits) this.exits.add(other);
    const outputs = exits.map((other) => (this.fed.has(other) ? -1 : this.numberOf(other.name)));
    this.add({ op: 'LoopCond' }, firstState, outputs, {
      cut: LOOP,
      *run(inputs, context): Task<Value[]> {
        const state = yield* loop(conditionGraph, bodyGraph, inputs, context);
        return exitSlots.map((slot) => state[slot]);
      },
    });
  }
}
