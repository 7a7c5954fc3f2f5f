// How one graph runs: its cuts and stretches. It changes when a trace finds another cut.
import { forEachTensor } from '../compile/structure';
import { activeTrace } from '../compile/watch';
import type { Execution } from './execution';
import { graphConstants } from './ledger';
import type { Graph, GraphNode, Task, Value } from './nodes';
import { orderNodes, schedule, type Part } from './schedule';
import { Stretch } from './stretch';

/** A leg of a graph's run: a stretch, or the part that holds one cut. */
export type Leg = Stretch | Part;

const isSameList = <T>(a: T[], b: T[]): boolean => a.length === b.length && a.every((item, i) => item === b[i]);

export class Plan {
  private readonly nodes: GraphNode[];
  private readonly constants: Value[] = [];
  /** What is left when the last node has run. */
  private readonly remains: number[];
  private readonly foundCuts = new Map<GraphNode, string>();
  private legs: Leg[] = [];
  private isCurrent = false;

  /** Throws if the graph has a cycle, or uses a value that nothing makes. */
  constructor(private readonly graph: Graph) {
    this.nodes = orderNodes(graph);
    for (const [number, value] of graph.constants) this.constants[number] = value;
    forEachTensor([...graph.constants.values()], (tensor) => graphConstants.add(tensor));
    this.remains = [...new Set([...graph.inputs, ...graph.outputs])].filter((number) => number >= 0);
  }

  /** The outputs are held once. */
  *run(inputs: Value[], execution: Execution): Task<Value[]> {
    if (!this.isCurrent && execution.mustPause()) yield;
    if (!this.isCurrent) this.divide();
    const values = this.constants.slice();
    execution.store(values, this.graph.inputs, inputs);
    for (const leg of this.legs) {
      if (execution.mustPause()) yield;
      // What is inlined into another stretch is told of as a part of that.
      if (!activeTrace?.isStretch) execution.legs.add(leg);
      if (leg instanceof Stretch) {
        yield* leg.run(values, execution);
      } else {
        activeTrace?.refuse(`it has a node of ${leg.nodes[0].op}, and ${leg.cut}`);
        yield* execution.runPlainly(leg, values);
      }
    }
    const outputs = this.graph.outputs.map((number) => values[number]);
    execution.ledger.hold(outputs);
    execution.discard(values, this.remains);
    return outputs;
  }

  dispose(): void {
    for (const leg of this.legs) if (leg instanceof Stretch) leg.dispose();
  }

  /** A stretch that stays the same keeps its programs. */
  private divide(): void {
    const { parts, settled } = schedule(this.graph, this.nodes, (node) => node.cut ?? this.foundCuts.get(node));
    const former = new Map(this.legs.flatMap((leg) => (leg instanceof Stretch ? [[leg.part.nodes[0], leg]] : [])));
    const onCut = (node: GraphNode, reason: string): void => {
      if (!this.foundCuts.has(node)) this.isCurrent = false;
      this.foundCuts.set(node, reason);
    };
    this.legs = parts.map((part) => {
      if (part.cut) return part;
      const same = former.get(part.nodes[0]);
      const isSame =
        same && isSameList(same.part.nodes, part.nodes) && isSameList(same.part.dying.flat(), part.dying.flat());
      return isSame && former.delete(part.nodes[0]) ? same : new Stretch(part, settled, this.foundCuts.size > 0, onCut);
    });
    for (const stretch of former.values()) stretch.dispose();
    this.isCurrent = true;
  }
}
