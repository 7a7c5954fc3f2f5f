// compileModels: sends the inference of every graph and layers model through `compile`.
import { env } from '@tensorflow/tfjs-core';
import { compile, type Compiled, type Explanation } from './compile';
import { synchronousNodes } from './synchronous_nodes';
import type { AnyFunction } from './watch';

type Model = Record<string, unknown>;
type Method = (this: Model, ...args: unknown[]) => unknown;
type Methods = Record<string, Method>;

/** The part of `@tensorflow/tfjs`, `@tensorflow/tfjs-converter` or `@tensorflow/tfjs-layers` that is used. */
export interface ModelModule {
  GraphModel?: { prototype: object };
  LayersModel?: { prototype: object };
  Sequential?: { prototype: object };
}

/** The private parts of a GraphModel that tell whether it needs its own `executeAsync`. */
interface Graph {
  initializer?: unknown;
  executor: { graph: { nodes: Record<string, { category: string }> } };
}

const patched = new WeakSet<object>();
const compiledMethods = new WeakMap<object, Map<Method, Compiled<AnyFunction>>>();
const lastUsed = new WeakMap<object, Compiled<AnyFunction>>();
const doubtfulNodes = new WeakMap<object, object[]>();

function compiled(model: Model, method: Method): Compiled<AnyFunction> {
  const methods = compiledMethods.get(model) ?? new Map<Method, Compiled<AnyFunction>>();
  if (!methods.has(method)) compiledMethods.set(model, methods.set(method, compile(method.bind(model))));
  lastUsed.set(model, methods.get(method)!);
  return methods.get(method)!;
}

function wrap(
  prototype: Methods,
  name: string,
  wrapper: (model: Model, original: Method, args: unknown[]) => unknown,
): void {
  const original = prototype[name];
  prototype[name] = function (...args): unknown {
    return wrapper(this, original, args);
  };
}

/** A Sequential predicts through an inner model, which it replaces in `build` and never disposes of. */
function freeBefore(prototype: Methods, name: string): void {
  wrap(prototype, name, (model, original, args) => {
    for (const owner of [model, model.model as object])
      compiledMethods.get(owner)?.forEach((method) => method.dispose());
    return original.apply(model, args);
  });
}

/** A node of these categories may return a promise. */
const ASYNCHRONOUS = ['control', 'custom', 'dynamic', 'hash_table'];

function isSynchronous({ initializer, executor }: Graph): boolean {
  if (!doubtfulNodes.has(executor)) {
    const nodes = Object.values(executor.graph.nodes);
    doubtfulNodes.set(
      executor,
      nodes.filter(({ category }) => ASYNCHRONOUS.includes(category)),
    );
  }
  return !initializer && doubtfulNodes.get(executor)!.every((node) => synchronousNodes.has(node));
}

function patchGraphModel(prototype: Methods): void {
  const { execute } = prototype;
  const keepsIntermediates = (): boolean => Boolean(env().getFlags().KEEP_INTERMEDIATE_TENSORS);
  wrap(prototype, 'execute', (model, _, args) =>
    keepsIntermediates() ? execute.apply(model, args) : compiled(model, execute)(...args),
  );
  wrap(prototype, 'executeAsync', (model, executeAsync, args) =>
    !keepsIntermediates() && model.executor && isSynchronous(model as unknown as Graph)
      ? compiled(model, execute).async(...args)
      : executeAsync.apply(model, args),
  );
  freeBefore(prototype, 'dispose');
}

function patchLayersModel(prototype: Methods): void {
  for (const name of ['execute', 'predict', 'predictOnBatch'])
    wrap(prototype, name, (model, method, args) => compiled(model, method)(...args));
  freeBefore(prototype, 'dispose');
}

const PATCHES: Record<keyof ModelModule, (prototype: Methods) => void> = {
  GraphModel: patchGraphModel,
  LayersModel: patchLayersModel,
  Sequential: (prototype) => freeBefore(prototype, 'build'),
};

/** Compiles the inference of all models, present and future, of the modules' GraphModel and LayersModel. */
export function compileModels(...modules: ModelModule[]): void {
  if (modules.length === 0 || !modules.every((module) => module?.GraphModel || module?.LayersModel)) {
    throw new Error('compileModels: expected the modules @tensorflow/tfjs, tfjs-converter or tfjs-layers');
  }
  for (const module of modules) {
    for (const [name, patch] of Object.entries(PATCHES)) {
      const prototype = module[name as keyof ModelModule]?.prototype;
      if (!prototype || patched.has(prototype)) continue;
      patched.add(prototype);
      patch(prototype as Methods);
    }
  }
}

/** What `explain` says of a model's last call, after `compileModels`. */
export function explainModel(model: object): Explanation {
  const last = lastUsed.get(model) ?? lastUsed.get((model as { model: object })?.model);
  return last?.explain() ?? { compiled: false, reason: 'it has not run through compileModels' };
}
