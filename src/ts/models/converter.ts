// The private parts of tfjs-converter that are used, and how one of its nodes runs alone.
import type { NamedTensorMap, Tensor } from '@tensorflow/tfjs-core';

export interface ConverterNode {
  name: string;
  op: string;
  category?: string;
  /** As "name", "name:index" or "name:output:index". Control inputs come last. */
  inputNames: string[];
  inputs: ConverterNode[];
  children: ConverterNode[];
  /** The names of its outputs, for the few that have any. */
  outputs?: string[];
  attrParams: Record<string, { value: unknown }>;
}

export interface ConverterGraph {
  nodes: Record<string, ConverterNode>;
  inputs: ConverterNode[];
  signature: { outputs: Record<string, { name: string }> };
  functions?: Record<string, ConverterGraph>;
}

type TensorMap = Record<string, (Tensor | undefined)[]>;

export interface Executor {
  graph: ConverterGraph;
  weightMap: Record<string, Tensor[]>;
  weightIds: number[];
  functionExecutorMap: unknown;
  _resourceManager: { hashTableMap: Record<number, unknown> };
  execute(inputs: NamedTensorMap, outputs: string[]): Tensor[];
  executeAsync(inputs: NamedTensorMap, outputs: string[]): Promise<Tensor[]>;
  mapInputs(inputs: NamedTensorMap): NamedTensorMap;
  mapOutputs(outputs: string[]): string[];
  checkInputs(inputs: NamedTensorMap): void;
  checkInputShapeAndType(inputs: NamedTensorMap): void;
  checkOutputs(outputs: string[]): void;
  disposeIntermediateTensors(): void;
  processStack(fed: [], stack: { node: ConverterNode }[], context: CallState, tensors: TensorMap): Promise<Tensor[]>[];
}

/** A tensor array or list. */
interface Container {
  id: number;
  clearAndClose(keptIds: Set<number>): void;
}

/** What a node that calls a function of the graph returns, so that the runner makes the call. */
export class FunctionCall {
  constructor(
    readonly name: string,
    readonly args: Tensor[],
  ) {}
}

/** Stands in for the converter's ExecutionContext during one call. Loops are nodes of their own, so it has no frames. */
export class CallState {
  readonly currentContextId = '';
  readonly currentContextIds = [''];
  readonly tensorArrayMap: Record<number, Container> = {};
  readonly tensorListMap: Record<number, Container> = {};
  readonly functionMap: unknown;

  constructor(
    private readonly executor: Executor,
    private readonly inputs: Tensor[],
  ) {
    this.functionMap = executor.functionExecutorMap;
  }

  addTensorArray(array: Container): void {
    this.tensorArrayMap[array.id] = array;
  }

  getTensorArray(id: number): Container {
    return this.tensorArrayMap[id];
  }

  addTensorList(list: Container): void {
    this.tensorListMap[list.id] = list;
  }

  getTensorList(id: number): Container {
    return this.tensorListMap[id];
  }

  callFunction(name: string, args: Tensor[]): FunctionCall {
    return new FunctionCall(name, args);
  }

  close(): void {
    const containers = [...Object.values(this.tensorArrayMap), ...Object.values(this.tensorListMap)];
    if (containers.length === 0) return;
    const keptIds = new Set([...this.executor.weightIds, ...this.inputs.map(({ id }) => id)]);
    for (const container of containers) container.clearAndClose(keptIds);
  }
}

export function parseName(text: string, nodes: ConverterGraph['nodes']): { node: ConverterNode; index: number } {
  const [name, ...rest] = text.split(':');
  const node = nodes[name];
  if (!node) throw new Error(`the graph has no node '${name}'`);
  const named = rest.length === 2 ? (node.outputs?.indexOf(rest[0]) ?? -1) : -1;
  return { node, index: named >= 0 ? named : Number(rest[rest.length - 1] ?? 0) };
}

/** The converter does not export the function that executes a node. Its loop over a stack of one node does nothing else. */
export function nodeExecutor(
  executor: Executor,
  node: ConverterNode,
  ports: { node: ConverterNode; index: number }[],
): (inputs: Tensor[], state: CallState) => Tensor[] | Promise<Tensor[]> {
  const { processStack, _resourceManager } = executor;
  const bare = { _resourceManager, checkTensorForDisposal(): void {}, processChildNodes(): void {} };
  return (inputs, state) => {
    const tensors: TensorMap = Object.create(null);
    ports.forEach((port, i) => ((tensors[port.node.name] ||= [])[port.index] = inputs[i]));
    const [promise] = processStack.call(bare, [], [{ node }], state, tensors);
    return promise ?? tensors[node.name];
  };
}
