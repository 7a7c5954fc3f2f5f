// What the patches of all model classes share.
import type { ModelExplanation } from '../graph/explain';

export type Methods<Model> = Record<string, (this: Model, ...args: unknown[]) => unknown>;

/** What became of each model's last call. */
export const explanations = new WeakMap<object, () => ModelExplanation>();

/** `wrapper` gets a function that calls the original method on the model. */
export function wrap<Model>(
  prototype: Methods<Model>,
  name: string,
  wrapper: (model: Model, call: (args: unknown[]) => unknown, args: unknown[]) => unknown,
): void {
  const original = prototype[name];
  prototype[name] = function (...args): unknown {
    return wrapper(this, (given) => original.apply(this, given), args);
  };
}
