// The nodes that call a function of the graph, and Assert.
import type { NamedTensorMap } from '@tensorflow/tfjs-core';
import type { Context, GraphExecutor, GraphNode, NodeCall } from './converter';
import { numberOf, tf, type Definition, type Family, type Tensor } from './node';

const CALLS = ['PartitionedCall', 'StatefulPartitionedCall'];

/** The converter's categories of nodes that give promises, or may. */
const ASYNCHRONOUS = ['control', 'custom', 'dynamic', 'hash_table'];

/** The converter runs a node only when each of its control inputs has given a tensor. */
const controlToken = (): Tensor => tf.scalar(1);

export const ASSERT: Definition = {
  attrs: ['summarize'],
  execute([condition, ...data], attrs) {
    if (numberOf(condition, 'the condition')) return controlToken();
    const { summarize = 3, T: dtypes } = attrs as { summarize?: number; T?: unknown[] };
    const texts = data.slice(0, dtypes?.length).map((x) => {
      const shown = Array.from(x.dataSync().slice(0, summarize < 0 ? undefined : summarize));
      return `[${shown.join(' ')}${shown.length < x.size ? '...' : ''}]`;
    });
    throw new Error(`the condition is false: ${texts.join(' ')}`);
  },
};

function functionOf(node: GraphNode, context: Context): [string, GraphExecutor] {
  const name = node.rawAttrs.f?.func?.name ?? '';
  const executor = context.functionMap[name];
  if (!executor) throw new Error(`the graph has no function '${name}'`);
  return [name, executor];
}

/** The converter's own list of a function's results confuses the outputs of one node. */
function resultsOf({ graph }: GraphExecutor): string[] {
  return Object.values(graph.signature.outputs).map(({ name }) => {
    const [node, output] = name.split(':');
    const index = graph.nodes[node].outputs?.indexOf(output) ?? -1;
    return index < 0 ? name : `${node}:${index}`;
  });
}

/** The converter disposes of a node's inputs and results apart, so an argument that is returned needs a clone. */
function handOver(results: Tensor[], args: NamedTensorMap): Tensor[] {
  if (results.length === 0) return [controlToken()];
  return results.map((y) => (!y.kept && Object.values(args).includes(y) ? tf.clone(y) : y));
}

function callNow(executor: GraphExecutor, args: NamedTensorMap): Tensor[] {
  // As in the asynchronous call, the dtypes of the arguments are not checked: tfjs does not always keep TensorFlow's.
  const lenient: GraphExecutor = Object.create(executor, { checkInputShapeAndType: { value: () => {} } });
  return handOver(lenient.execute(args, resultsOf(executor)), args);
}

async function callLater(executor: GraphExecutor, args: NamedTensorMap, context: Context): Promise<Tensor[]> {
  // `execute` throws at the sight of a promise and ends its tidy. Nobody would then free a result, or catch an error.
  const witness = controlToken();
  await Promise.resolve();
  if (witness.isDisposed) return [];
  witness.dispose();
  const { tensorArrayMap, tensorListMap } = context;
  return handOver(await executor._executeAsync(args, resultsOf(executor), true, tensorArrayMap, tensorListMap), args);
}

/** `needsNoContext` tells the registered ops that are synchronous and use no list or array. */
export function callNodes(needsNoContext: (op: string) => boolean): Family {
  const verdicts = new WeakMap<GraphExecutor, boolean>();
  function isSynchronous(executor: GraphExecutor, context: Context): boolean {
    if (!verdicts.has(executor)) {
      // This is what a function that calls itself finds.
      verdicts.set(executor, false);
      const verdict = Object.values(executor.graph.nodes).every((node) =>
        CALLS.includes(node.op)
          ? isSynchronous(functionOf(node, context)[1], context)
          : needsNoContext(node.op) || !ASYNCHRONOUS.includes(node.category!),
      );
      verdicts.set(executor, verdict);
    }
    return verdicts.get(executor)!;
  }

  function callsFunction({ inputs, node, context }: NodeCall): Tensor[] | Promise<Tensor[]> {
    const [name, executor] = functionOf(node, context);
    const parameters = executor.inputs;
    if (inputs.length < parameters.length) {
      throw new Error(`the function '${name}' takes ${parameters.length} inputs, but is given ${inputs.length}`);
    }
    if (context.callFunction) return context.callFunction(name, inputs.slice(0, parameters.length));
    const args = Object.fromEntries(parameters.map((parameter, i) => [parameter.name, inputs[i]]));
    return isSynchronous(executor, context) ? callNow(executor, args) : callLater(executor, args, context);
  }
  return Object.fromEntries(CALLS.map((op) => [op, { callsFunction }]));
}
