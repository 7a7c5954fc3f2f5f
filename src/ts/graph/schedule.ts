// Puts a graph's nodes in order, and divides them into cuts and the stretches between those.
import type { Graph, GraphNode } from './nodes';

/** Nodes that run one after the other: a stretch, or a single cut. */
export interface Part {
  nodes: GraphNode[];
  cut: string | undefined;
  /** The values that it takes from earlier parts, and those that it leaves for later ones. */
  inputs: number[];
  outputs: number[];
  /** For each node, the values that nothing needs after it. */
  dying: number[][];
}

export interface Schedule {
  parts: Part[];
  /** The values that follow from constants and shapes. */
  settled: Set<number>;
}

/** The nodes that the outputs need, each after those that make its inputs, and otherwise in the graph's order. */
export function orderNodes({ nodes, inputs, outputs, constants }: Graph): GraphNode[] {
  const producers = new Map(nodes.flatMap((node) => node.outputs.map((value) => [value, node] as const)));
  const given = new Set([-1, ...inputs, ...constants.keys()]);
  const producersOf = (values: number[]): GraphNode[] =>
    values
      .filter((value) => !given.has(value))
      .map((value) => {
        if (!producers.has(value)) throw new Error(`nothing in the graph makes its value ${value}`);
        return producers.get(value)!;
      });

  const needed = new Set([...producersOf(outputs), ...nodes.filter((node) => node.hasEffects)]);
  for (const node of needed) for (const producer of producersOf(node.inputs)) needed.add(producer);

  // With a stack of its own, since a chain of nodes can be longer than JavaScript's.
  const ordered = new Set<GraphNode>();
  const begun = new Set<GraphNode>();
  const stack = nodes.filter((node) => needed.has(node)).reverse();
  while (stack.length > 0) {
    const node = stack[stack.length - 1];
    const missing = ordered.has(node) ? [] : producersOf(node.inputs).filter((producer) => !ordered.has(producer));
    if (missing.length === 0) ordered.add(stack.pop()!);
    else if (begun.has(node)) throw new Error(`the graph has a cycle through a node of ${node.op}`);
    for (const producer of missing.reverse()) stack.push(producer);
    begun.add(node);
  }
  return [...ordered];
}

function findSettled(graph: Graph, nodes: GraphNode[], cutOf: (node: GraphNode) => unknown): Set<number> {
  const settled = new Set([-1, ...graph.constants.keys()]);
  for (const node of nodes) {
    const follows = node.readsShapesOnly || node.inputs.every((value) => settled.has(value));
    if (follows && !cutOf(node) && !node.hasEffects) for (const value of node.outputs) settled.add(value);
  }
  return settled;
}

/**
 * Stretches have even stages, and the cuts after each the next odd one. A node runs as early as it can, so that shapes
 * which depend on data reach no more programs than they must. One that computes on constants alone runs as late as it can,
 * so that its result is a constant of the program that uses it.
 */
function assignStages(graph: Graph, nodes: GraphNode[], cutOf: (node: GraphNode) => unknown): Map<GraphNode, number> {
  const stages = new Map<GraphNode, number>();
  const madeIn = new Map<number, number>();
  const onConstants = new Set<GraphNode>();
  const constants = new Set([-1, ...graph.constants.keys()]);
  let lastEffect = 0;
  for (const node of nodes) {
    const earliest = node.inputs.reduce(
      (stage, value) => Math.max(stage, madeIn.get(value) ?? 0),
      node.hasEffects ? lastEffect : 0,
    );
    const stage = earliest % 2 === (cutOf(node) ? 1 : 0) ? earliest : earliest + 1;
    stages.set(node, stage);
    if (node.hasEffects) lastEffect = stage;
    if (!cutOf(node) && !node.hasEffects && node.inputs.every((value) => constants.has(value))) onConstants.add(node);
    for (const value of node.outputs.filter((output) => output >= 0)) {
      madeIn.set(value, stage);
      if (onConstants.has(node)) constants.add(value);
    }
  }

  const firstUse = new Map(graph.outputs.map((value) => [value, 0]));
  for (const node of [...nodes].reverse()) {
    if (onConstants.has(node)) {
      const uses = node.outputs.filter((value) => value >= 0 && firstUse.has(value));
      const stage = Math.min(...uses.map((value) => firstUse.get(value)!));
      stages.set(node, stage - (stage % 2));
    }
    for (const value of node.inputs) firstUse.set(value, Math.min(firstUse.get(value) ?? Infinity, stages.get(node)!));
  }
  return stages;
}

/** `nodes` are those of `orderNodes`. */
export function schedule(graph: Graph, nodes: GraphNode[], cutOf: (node: GraphNode) => string | undefined): Schedule {
  const stages = assignStages(graph, nodes, cutOf);
  const parts: Part[] = [];
  for (const node of [...nodes].sort((a, b) => stages.get(a)! - stages.get(b)!)) {
    const cut = cutOf(node);
    if (cut || parts.length === 0 || parts[parts.length - 1].cut)
      parts.push({ nodes: [], cut, inputs: [], outputs: [], dying: [] });
    parts[parts.length - 1].nodes.push(node);
  }

  const varies = (value: number): boolean => value >= 0 && !graph.constants.has(value);
  const live = new Set(graph.outputs);
  for (const part of [...parts].reverse()) {
    const made = new Set(part.nodes.flatMap((node) => node.outputs).filter(varies));
    part.outputs = [...made].filter((value) => live.has(value));
    part.inputs = [...new Set(part.nodes.flatMap((node) => node.inputs))].filter((v) => varies(v) && !made.has(v));
    for (const node of [...part.nodes].reverse()) {
      const dying = [...new Set([...node.inputs, ...node.outputs])].filter((v) => varies(v) && !live.has(v));
      for (const value of dying) live.add(value);
      part.dying.push(dying);
    }
    part.dying.reverse();
  }
  return { parts, settled: findSettled(graph, nodes, cutOf) };
}
