// The nodes of TensorFlow graphs that tfjs-converter lacks, refuses or gets wrong. docs/graphs.md lists them.
import { pureNodes } from '../../compile/pure_nodes';
import { checkAttrs, type Attrs } from './attrs';
import { ASSERT, callNodes } from './control';
import { register, unregisteredAmong, type GraphOpRegistry, type NodeCall } from './converter';
import { elementwiseNodes } from './elementwise';
import { IMAGE_NODES } from './image';
import { indexNodes } from './indexing';
import { productNodes } from './linalg';
import { MOVEMENT_NODES } from './movement';
import { tf, type Definition, type Family } from './node';
import { quantizationNodes } from './quantization';
import { randomNodes } from './random';
import { tensorArrayNodes } from './tensor_arrays';
import { tensorListNodes } from './tensor_lists';
import { windowNodes } from './windows';

export type { GraphOpRegistry };

function runNode(op: string, definition: Definition, call: NodeCall): unknown {
  const attrs: Attrs = call.attrs ?? {};
  try {
    checkAttrs(attrs, definition.attrs ?? []);
    if ('callsFunction' in definition) return definition.callsFunction(call);
    if (call.node && !definition.hasState?.(attrs)) pureNodes.add(call.node);
    return tf.tidy(() => definition.execute(call.inputs, attrs, call));
  } catch (error) {
    const cause = error as Error;
    if (!cause.message.startsWith(`${op}: `)) cause.message = `${op}: ${cause.message}`;
    throw cause;
  }
}

/**
 * Lets converted TensorFlow graphs hold the nodes that tfjs-converter lacks, and replaces those that it gets wrong.
 * Call it before loading a graph. A node that the application has registered stays its own.
 */
export function registerGraphOps(converter: GraphOpRegistry): void {
  if (typeof converter?.registerOp !== 'function') {
    throw new Error('registerGraphOps: expected the module @tensorflow/tfjs-converter, which has registerOp');
  }
  const onTensors: Family = {
    Assert: ASSERT,
    ...elementwiseNodes(),
    ...IMAGE_NODES,
    ...indexNodes(),
    ...MOVEMENT_NODES,
    ...productNodes(),
    ...quantizationNodes(),
    ...randomNodes(),
    ...windowNodes(),
  };
  const calls = callNodes((op) => op in onTensors && ours.includes(op));
  const nodes: Family = { ...onTensors, ...calls, ...tensorArrayNodes(), ...tensorListNodes() };
  const ours: string[] = unregisteredAmong(converter, Object.keys(nodes));
  for (const op of ours) {
    const given = nodes[op];
    const definition: Definition = typeof given === 'function' ? { execute: given } : given;
    register(converter, op, (call) => runNode(op, definition, call), definition.outputs);
  }
}
