// A file's graph while it is loaded: nodes and the edges between them, in a form that can be rewritten.
import type { StoredType } from '../weights';
import type { Operator } from './operator';
import type { Activation } from './operators/products';
import type { StoredTensor } from './stored';
import type { Value } from './values';

export interface Edge {
  /** Undefined where it cannot be told. */
  type?: StoredType;
  /** The graph that makes it. The subgraphs of that may use it too. */
  body: Body;
  producer?: Node;
  consumers: Set<Node>;
  /** A constant is `stored` until something needs its `value`. */
  stored?: StoredTensor;
  value?: Value;
}

export interface Node {
  /** With its domain, as in com.microsoft.Gelu. */
  op: string;
  /** The node of the file that it stands for, as messages name it. */
  label: string;
  operator: Operator;
  /** The opset. */
  version: number;
  inputs: (Edge | undefined)[];
  outputs: Edge[];
  attributes: Record<string, unknown>;
  body: Body;
  subgraphs: Body[];
  /** What fusion has moved into a convolution or a product. */
  ending?: Activation;
  isRemoved?: boolean;
}

/** The main graph, or a subgraph. */
export interface Body {
  parent: Body | undefined;
  inputs: Edge[];
  /** Each comes after those that make its inputs. */
  nodes: Node[];
  /** Each is made by a node of its own, which is never removed. */
  outputs: Edge[];
  /** As the file declares them, with -1 for an open axis. */
  outputShapes: (number[] | undefined)[];
  /** What it and its subgraphs use of the graphs around it, as the file has it. */
  captured: Set<Edge>;
}

export const newEdge = (body: Body, type?: StoredType, stored?: StoredTensor): Edge => ({
  type,
  body,
  consumers: new Set(),
  stored,
});
export const isConstant = (edge: Edge | undefined): edge is Edge => Boolean(edge?.stored ?? edge?.value);

/** With a stack of its own, since a chain of nodes can be longer than JavaScript's. */
export function sortNodes(body: Body): void {
  const sorted = new Set<Node>();
  const begun = new Set<Node>();
  const stack = [...body.nodes].reverse();
  while (stack.length > 0) {
    const node = stack[stack.length - 1];
    const waiting = stack.length;
    const awaitProducer = (edge: Edge | undefined): void => {
      if (edge?.producer?.body === body && !sorted.has(edge.producer)) stack.push(edge.producer);
    };
    node.inputs.forEach(awaitProducer);
    for (const { captured } of node.subgraphs) captured.forEach(awaitProducer);
    if (stack.length === waiting) sorted.add(stack.pop()!);
    else if (begun.has(node)) throw new Error(`the graph has a cycle through ${node.label}`);
    begun.add(node);
  }
  body.nodes = [...sorted];
}

/** Visits the nodes in order, each after those of its subgraphs. */
export function forEachNode(body: Body, visit: (node: Node) => void): void {
  for (const node of body.nodes) {
    if (node.isRemoved) continue;
    for (const subgraph of node.subgraphs) forEachNode(subgraph, visit);
    visit(node);
  }
}
