// The nodes of TensorFlow graphs that tfjs-converter lacks.
import type { Tensor } from '@tensorflow/tfjs-core';
import { run } from '../run';

/** The part of `@tensorflow/tfjs-converter`, or of `@tensorflow/tfjs`, that `registerGraphOps` uses. */
export interface GraphOpRegistry {
  registerOp(name: string, executor: (node: { inputs: Tensor[] }) => Tensor): void;
}

/** Lets converted TensorFlow graphs hold Igamma, Igammac, Inv and TruncateDiv nodes. Call it before loading one. */
export function registerGraphOps(converter: GraphOpRegistry): void {
  if (typeof converter?.registerOp !== 'function') {
    throw new Error('registerGraphOps: expected the module @tensorflow/tfjs-converter, which has registerOp');
  }
  for (const kernel of ['Igamma', 'Igammac', 'TruncateDiv']) {
    converter.registerOp(kernel, ({ inputs: [a, b] }) => run(kernel, { a, b }));
  }
  converter.registerOp('Inv', ({ inputs: [x] }) => run('Inv', { x }));
}
