// compileModels and compileTraining: they change the model classes of the modules that they are given.
import { explanationOf } from '../compile/compile';
import { learnOptimizersOf } from '../compile/watch_optimizers';
import type { ModelExplanation } from '../graph/explain';
import { patchGraphModel } from './graph_models';
import { freeProgramsBefore, patchInference, patchTraining } from './layers_models';
import { explanations, type Methods } from './patching';

/** The part of `@tensorflow/tfjs`, `@tensorflow/tfjs-converter`, `-layers` or `-core` that is used. */
export interface ModelModule {
  GraphModel?: { prototype: object };
  LayersModel?: { prototype: object };
  Optimizer?: { prototype: object };
  Sequential?: { prototype: object };
}

type Patch = [className: keyof ModelModule, change: (prototype: Methods<never>) => void];

const FREEING: Patch[] = [
  ['LayersModel', (prototype) => freeProgramsBefore(prototype as never, 'dispose')],
  ['Sequential', (prototype) => freeProgramsBefore(prototype as never, 'build')],
];
const INFERENCE: Patch[] = [['GraphModel', patchGraphModel], ['LayersModel', patchInference], ...FREEING] as Patch[];
const TRAINING: Patch[] = [['LayersModel', patchTraining], ...FREEING] as Patch[];

const applied = new WeakMap<object, Set<Patch>>();

function apply(patches: Patch[], modules: ModelModule[]): void {
  for (const module of modules) {
    learnOptimizersOf(module);
    for (const patch of patches) {
      const [className, change] = patch;
      const prototype = module[className]?.prototype;
      if (!prototype || applied.get(prototype)?.has(patch)) continue;
      applied.set(prototype, new Set(applied.get(prototype)).add(patch));
      change(prototype as Methods<never>);
    }
  }
}

/** Compiles the inference of all models, present and future, of the modules' GraphModel and LayersModel. */
export function compileModels(...modules: ModelModule[]): void {
  if (modules.length === 0 || !modules.every((module) => module?.GraphModel || module?.LayersModel)) {
    throw new Error('compileModels: expected the modules @tensorflow/tfjs, tfjs-converter or tfjs-layers');
  }
  apply(INFERENCE, modules);
}

/**
 * Compiles the steps of `fit`, `fitDataset`, `trainOnBatch`, `evaluate` and `evaluateDataset`, for all models of the
 * modules' LayersModel. A second copy of tfjs-core may be given too, so that `compile` can follow its optimizers.
 */
export function compileTraining(...modules: ModelModule[]): void {
  if (modules.length === 0 || !modules.every((module) => module?.LayersModel || module?.Optimizer)) {
    throw new Error('compileTraining: expected the modules @tensorflow/tfjs, tfjs-layers or tfjs-core');
  }
  apply(TRAINING, modules);
}

/** What became of a model's last call, or of its last training step. */
export function explainModel(model: object): ModelExplanation {
  const { model: inner, explain } = Object(model) as { model: object; explain?: () => ModelExplanation };
  const told = explanations.get(inner) ?? explanations.get(model) ?? (typeof explain === 'function' && explain);
  return told ? told.call(model) : explanationOf('it has not been called since compileModels or compileTraining');
}
