// Turns a file's subgraphs into the runner's graphs, and collects all that is not supported on the way.
import type { Graph } from '../../graph/nodes';
import type { Weights } from '../weights';
import { Constants } from './constants';
import { CUSTOM_OPERATORS } from './custom';
import type { FileGraph, FileNode, FileTensor, TFLiteFile } from './file';
import { chooseVariant, operandsOf, prepareNode } from './nodes';
import { BUILTINS } from './operators';
import { State } from './state';
import { Values } from './values';

/** Subgraphs that call subgraphs, the first included. This also ends a file in which one calls itself. */
export const MAX_NESTING = 32;

/** For each float tensor, the RELU or RELU6 that is its only use and comes after the node that makes it, if any. */
function findFollowers({ nodes, outputs }: FileGraph): Map<FileTensor | undefined, FileNode | undefined> {
  const followers = new Map<FileTensor | undefined, FileNode | undefined>(outputs.map((output) => [output, undefined]));
  for (const node of nodes) {
    for (const output of node.outputs) if (followers.has(output)) followers.set(output, undefined);
    const isActivation = !node.isCustom && (node.name === 'RELU' || node.name === 'RELU6') && node.outputs.length === 1;
    for (const input of node.inputs) {
      followers.set(input, isActivation && input?.type === 'float32' && !followers.has(input) ? node : undefined);
    }
  }
  return followers;
}

export class GraphBuilder {
  readonly state: State;
  /** Each completes "the file needs ...". Once there is one, no more weights are made. */
  readonly refusals = new Set<string>();
  private readonly constants: Constants;

  private readonly subgraphs = new Map<number, Graph>();
  /** How deep each graph nests, itself included. */
  private readonly heights = new Map<Graph, number>();

  constructor(
    private readonly file: TFLiteFile,
    weights: Weights,
  ) {
    this.constants = new Constants(weights, file.size);
    this.state = new State(this.constants);
  }

  /** `depth` counts the graphs around this one. `values` can number further nodes. */
  build(source: FileGraph, depth = 0): { graph: Graph; values: Values } {
    const values = new Values(source, this.constants);
    const followers = findFollowers(source);
    const absorbed = new Set<FileNode>();
    let height = 1;
    const subgraph = (index: number): Graph => {
      const graph = this.subgraph(index, depth + 1);
      height = Math.max(height, 1 + this.heights.get(graph)!);
      return graph;
    };

    for (const node of source.nodes) {
      const isDecoded = node.outputs.length === 1 && values.constantBehind(node.outputs[0]);
      const refuse = (what: string): void => void this.refusals.add(`${node.name} with ${what}`);
      if (isDecoded && isDecoded.obstacle) refuse(isDecoded.obstacle);
      if (isDecoded || absorbed.has(node)) continue;
      const general = (node.isCustom ? CUSTOM_OPERATORS : BUILTINS).get(node.name);
      if (!general) {
        this.refusals.add(node.isCustom ? `the custom operator ${node.name}` : node.name);
        continue;
      }
      const operator = chooseVariant(node, general, values);
      const follower = followers.get(node.outputs[0]);
      const prepared = prepareNode(node, operator, follower, { state: this.state, subgraph, refuse });
      if (follower && prepared.outputs[0] === follower.outputs[0].index) absorbed.add(follower);
      if (this.refusals.size === 0) values.nodes.push({ ...prepared, inputs: operandsOf(node, operator, values) });
    }

    for (const { obstacle } of [...source.inputs, ...source.outputs]) if (obstacle) this.refusals.add(obstacle);
    const graph = {
      inputs: source.inputs.map(({ index }) => index),
      outputs: source.outputs.map((output) => (this.refusals.size === 0 ? values.numberOf(output) : -1)),
      nodes: values.nodes,
      constants: values.constants,
    };
    this.heights.set(graph, height);
    return { graph, values };
  }

  private subgraph(index: number, depth: number): Graph {
    let graph = this.subgraphs.get(index);
    if (depth + (graph ? this.heights.get(graph)! : 1) > MAX_NESTING) {
      throw new Error(`its subgraphs are nested more than ${MAX_NESTING} deep`);
    }
    if (!graph) this.subgraphs.set(index, (graph = this.build(this.file.readGraph(index), depth).graph));
    return graph;
  }
}
