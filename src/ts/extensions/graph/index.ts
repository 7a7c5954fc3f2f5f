// The nodes of TensorFlow graphs that tfjs-converter lacks, refuses or gets wrong. docs/graphs.md lists them.
import { synchronousNodes } from '../../compile/synchronous_nodes';
import { elementwiseNodes } from './elementwise';
import { IMAGE_NODES } from './image';
import { PRODUCT_NODES } from './linalg';
import { MOVEMENT_NODES } from './movement';
import { tf, type Tensor } from './node';
import { windowNodes } from './windows';

/** The part of `@tensorflow/tfjs-converter`, or of `@tensorflow/tfjs`, that `registerGraphOps` uses. */
export interface GraphOpRegistry {
  registerOp(
    name: string,
    executor: (node: { inputs: Tensor[]; attrs?: object; node?: unknown }) => Tensor | Tensor[],
  ): void;
}

/**
 * Lets converted TensorFlow graphs hold the nodes that tfjs-converter lacks, and replaces those that it gets wrong.
 * Call it before loading a graph, and before registering nodes of your own.
 */
export function registerGraphOps(converter: GraphOpRegistry): void {
  if (typeof converter?.registerOp !== 'function') {
    throw new Error('registerGraphOps: expected the module @tensorflow/tfjs-converter, which has registerOp');
  }
  const nodes = { ...elementwiseNodes(), ...IMAGE_NODES, ...MOVEMENT_NODES, ...PRODUCT_NODES, ...windowNodes() };
  for (const [name, execute] of Object.entries(nodes)) {
    converter.registerOp(name, ({ inputs, attrs = {}, node }) => {
      if (node) synchronousNodes.add(node);
      try {
        return tf.tidy(() => execute(inputs, attrs));
      } catch (error) {
        const cause = error as Error;
        if (!cause.message.startsWith(`${name}: `)) cause.message = `${name}: ${cause.message}`;
        throw cause;
      }
    });
  }
}
