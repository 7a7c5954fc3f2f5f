// Turns registerGradients() on and off again, since all test files share one engine.
import { cwasm, require, tf } from '../support/backend.mjs';

require('@tensorflow/tfjs-layers'); // registers the gradients of tfjs-core

const registry = globalThis._tfGlobals.get('gradRegistry');

/** Returns the function that undoes it. */
export function registerGradients() {
  const engine = tf.engine();
  const [configs, fields] = [new Map(registry), Object.keys(engine)];
  cwasm.registerGradients();
  const methods = Object.keys(engine).filter((field) => !fields.includes(field));
  return () => {
    for (const method of methods) delete engine[method];
    delete registry.set;
    registry.clear();
    configs.forEach((config, name) => registry.set(name, config));
  };
}

/** For the tests of the enclosing `describe`. */
export function useGradients() {
  let undo;
  before(() => (undo = registerGradients()));
  after(() => undo());
}

export function withGradients(f) {
  const undo = registerGradients();
  try {
    return f();
  } finally {
    undo();
  }
}
