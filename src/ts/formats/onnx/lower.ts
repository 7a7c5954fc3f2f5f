// Turns a graph into the numbered form that the runner takes.
import { tidy, type TensorContainer } from '@tensorflow/tfjs-core';
import type { Context, Graph, GraphNode, Task } from '../../graph/nodes';
import type { Editor } from './editor';
import { forEachNode, isConstant, type Body, type Edge, type Node } from './graph';
import type { Attributes, Flow } from './operator';
import { rankOf, type Value } from './values';

interface Lowered {
  /** It takes `captured` after the body's own inputs. */
  graph: Graph;
  captured: Edge[];
}

function failure(label: string, error: unknown): Error {
  const { message } = error as Error;
  return new Error(message.startsWith(`${label}: `) ? message : `${label}: ${message}`, { cause: error });
}

function runnerOf(node: Node): GraphNode['run'] {
  const { operator, attributes, label } = node;
  return (inputs) => {
    try {
      const results = tidy(() => operator.run!(inputs as Value[], attributes as Attributes, node) as TensorContainer);
      return Array.isArray(results) ? results : [results];
    } catch (error) {
      throw failure(label, error);
    }
  };
}

/** The node's inputs are its own, and then what each subgraph captures. */
function steererOf(node: Node, subgraphs: Lowered[]): GraphNode['run'] {
  return function* (inputs, context: Context): Task<Value[]> {
    const flow: Flow = {
      make: (work) => context.make(work),
      drop: (values) => context.drop(values),
      call(body, values) {
        const index = node.subgraphs.indexOf(body);
        const first = subgraphs
          .slice(0, index)
          .reduce((sum, { captured }) => sum + captured.length, node.inputs.length);
        const { graph, captured } = subgraphs[index];
        return context.call(graph, [...values, ...inputs.slice(first, first + captured.length)]) as Task<Value[]>;
      },
    };
    try {
      const own = inputs.slice(0, node.inputs.length) as Value[];
      return yield* node.operator.steer!(own, node.attributes as Attributes, flow, node);
    } catch (error) {
      throw failure(node.label, error);
    }
  };
}

function lowerBody(body: Body, editor: Editor): Lowered {
  const numbers = new Map<Edge, number>();
  const constants = new Map<number, Value>();
  const captured: Edge[] = [];
  function numberOf(edge: Edge | undefined): number {
    if (!edge) return -1;
    if (!numbers.has(edge)) {
      if (isConstant(edge)) constants.set(numbers.size, editor.valueOf(edge));
      else if ((edge as Edge).body !== body) captured.push(edge);
      numbers.set(edge, numbers.size);
    }
    return numbers.get(edge)!;
  }

  const nodes = body.nodes
    .filter((node) => !node.isRemoved)
    .map((node): GraphNode => {
      const { steer, cut, readsShapesOnly } = node.operator;
      const subgraphs = node.subgraphs.map((subgraph) => lowerBody(subgraph, editor));
      return {
        op: node.op,
        inputs: [...node.inputs, ...subgraphs.flatMap((subgraph) => subgraph.captured)].map(numberOf),
        outputs: node.outputs.map((edge) => (edge.consumers.size || body.outputs.includes(edge) ? numberOf(edge) : -1)),
        run: steer ? steererOf(node, subgraphs) : runnerOf(node),
        cut,
        readsShapesOnly,
      };
    });
  const outputs = body.outputs.map(numberOf);
  return { graph: { inputs: [...body.inputs, ...captured].map(numberOf), outputs, nodes, constants }, captured };
}

export function lower(body: Body, editor: Editor): Graph {
  forEachNode(body, ({ operator, inputs }) => {
    if (!operator.layouts) return;
    for (const [index, orderFor] of Object.entries(operator.layouts)) {
      const edge = inputs[Number(index)];
      if (isConstant(edge)) editor.arrange(edge, orderFor(rankOf(editor.valueOf(edge))));
    }
  });
  return lowerBody(body, editor).graph;
}
