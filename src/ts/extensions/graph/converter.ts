// What is used of tfjs-converter, most of which it does not publish, and how a node is registered with it.
import type { NamedTensorMap, Tensor } from '@tensorflow/tfjs-core';

/** The part of `@tensorflow/tfjs-converter`, or of `@tensorflow/tfjs`, that `registerGraphOps` uses. */
export interface GraphOpRegistry {
  registerOp(
    name: string,
    executor: (node: { inputs: Tensor[]; attrs?: object; node?: unknown }) => Tensor | Tensor[],
  ): void;
  /** Tells which nodes the application has registered. Without it, they are replaced. */
  loadGraphModelSync?(source: never): unknown;
}

export interface GraphNode {
  op: string;
  /** 'custom' for a node that was registered. */
  category?: string;
  /** The attributes as model.json holds them. */
  rawAttrs: Record<string, { func?: { name: string }; type?: string | number } | undefined>;
  /** The names of its outputs. */
  outputs?: string[];
}

/** A list or array of tensors. It is known by the id of its handle, and freed when the model's call ends. */
export interface Resource {
  readonly id: number;
  clearAndClose(): void;
}

export type Resources = Record<number, Resource>;

/** Runs a graph, or a function of its library. */
export interface GraphExecutor {
  graph: { nodes: Record<string, GraphNode>; signature: { outputs: Record<string, { name: string }> } };
  inputs: { name: string }[];
  execute(inputs: NamedTensorMap, outputs: string[]): Tensor[];
  _executeAsync(
    inputs: NamedTensorMap,
    outputs: string[],
    isFunction: true,
    arrays: Resources,
    lists: Resources,
  ): Promise<Tensor[]>;
}

/** The state of one call of a model. */
export interface Context {
  functionMap: Record<string, GraphExecutor | undefined>;
  tensorArrayMap: Resources;
  tensorListMap: Resources;
  addTensorArray(array: Resource): void;
  addTensorList(list: Resource): void;
  getTensorArray(id: number): Resource | undefined;
  getTensorList(id: number): Resource | undefined;
  /** A runner that has this runs the graph's functions itself. */
  callFunction?(name: string, inputs: Tensor[]): Tensor[] | Promise<Tensor[]>;
}

/** What the converter gives a registered node. */
export interface NodeCall {
  inputs: Tensor[];
  attrs?: object;
  node: GraphNode;
  context: Context;
}

type Registered = Parameters<GraphOpRegistry['registerOp']>[1];

/** Loads a graph with one node of each op, under the op's name. It has no tensors, so it needs no backend. */
function loadProbe(converter: GraphOpRegistry, ops: string[]): GraphExecutor | undefined {
  const modelTopology = { node: ops.map((op) => ({ name: op, op })), versions: { producer: 1 } };
  const source = { load: (): object => ({ modelTopology, weightSpecs: [], weightData: new ArrayBuffer(0) }) };
  return (converter.loadGraphModelSync?.(source as never) as { executor: GraphExecutor } | undefined)?.executor;
}

export function unregisteredAmong(converter: GraphOpRegistry, ops: string[]): string[] {
  const nodes = loadProbe(converter, ops)?.graph.nodes;
  return ops.filter((op) => nodes?.[op].category !== 'custom');
}

/** A graph's functions refer to outputs by name, as in `pop:tensor:0`, so a node with several must give `outputs`. */
export function register(
  converter: GraphOpRegistry,
  op: string,
  execute: (call: NodeCall) => unknown,
  outputs?: string[],
): void {
  if (!outputs || !converter.loadGraphModelSync) return converter.registerOp(op, execute as Registered);
  // registerOp takes no names. The converter's record of the op does, and that is an executor's `this`.
  converter.registerOp(op, function (this: object) {
    Object.assign(this, { customExecutor: execute, outputs });
    return [];
  });
  loadProbe(converter, [op])!.execute({}, [op]);
}
