// Compiles the inference and the training steps of a LayersModel.
import type { Tensor } from '@tensorflow/tfjs-core';
import { Compiler, explanationOf } from '../compile/compile';
import type { FieldRule } from '../compile/snapshot';
import { activeTrace, type AnyFunction } from '../compile/watch';
import { learnClassOf } from '../compile/watch_optimizers';
import { explanations, wrap, type Methods } from './patching';

type Step = (data: Tensor[]) => Tensor[];

interface LayersModel {
  /** A Sequential runs through this inner model, which it replaces in `build` and never disposes of. */
  model?: LayersModel;
  optimizer_: object;
  isTraining: boolean;
  testFunction: Step;
}

const anyOf = (names: string): RegExp => new RegExp(`^(${names.trim().split(/\s+/).join('|')})$`);

/** Each class is known by a field of its own. No step reads its `ignored` fields, apart from the masks, which it makes anew. */
const CLASSES = [
  {
    mark: 'inboundNodes',
    ignored: anyOf('_refCount'),
    shallow: anyOf(`
    \\w+Initializer (in|out)boundNodes _addedWeightNames batchInputShape inputSpec`),
  },
  { mark: 'recurrentDropout', ignored: anyOf('dropoutMask recurrentDropoutMask') },
  // A model's wiring is fixed, and its optimizer is guarded when it is used.
  {
    mark: 'containerNodes',
    ignored: anyOf('history isTraining stopTraining_ testFunction'),
    shallow: anyOf(`
    (in|out)putLayers\\w* (in|out)putNames (in|out)puts containerNodes feed\\w+(Names|Shapes) internal\\w+
    (layers|nodes)ByDepth optimizer_`),
  },
];

/** Every other field of a model, of its layers and of what they hold is guarded, those of custom layers too. */
const fieldRule: FieldRule = (owner, name) => {
  const classes = CLASSES.filter(({ mark }) => mark in owner);
  if (classes.some(({ ignored }) => ignored.test(name))) return 'ignored';
  return classes.some(({ shallow }) => shallow?.test(name)) ? 'shallow' : undefined;
};

const compilers = new WeakMap<LayersModel, Map<string, Compiler>>();

/** `make` is called once for each model and method. */
function compilerOf(model: LayersModel, method: string, make: () => AnyFunction): Compiler {
  if (!compilers.has(model)) compilers.set(model, new Map());
  const known = compilers.get(model)!;
  if (!known.has(method)) {
    const fn = make();
    const guarded: AnyFunction = (...args) => (activeTrace?.guardFields(model, fieldRule), fn(...args));
    known.set(method, new Compiler(guarded));
  }
  return known.get(method)!;
}

function callAndTell(model: LayersModel, compiler: Compiler, args: unknown[]): unknown {
  const result = compiler.call(args);
  const { verdict } = compiler;
  explanations.set(model, () => explanationOf(verdict));
  return result;
}

/** A short last batch says little about the others, so the largest is the one that is explained. */
function compileStep(model: LayersModel, method: string, plain: Step, isExplained: () => boolean): Step {
  let largest = 0;
  return (data) => {
    const compiler = compilerOf(model, method, () => plain as AnyFunction);
    largest = Math.max(largest, data[0].shape[0]);
    const tells = data[0].shape[0] === largest && isExplained();
    return (tells ? callAndTell(model, compiler, [data]) : compiler.call([data])) as Tensor[];
  };
}

export function freeProgramsBefore(prototype: Methods<LayersModel>, method: string): void {
  wrap(prototype, method, (model, call, args) => {
    for (const owner of [model, model.model!]) {
      compilers.get(owner)?.forEach((compiler) => compiler.dispose());
      if (explanations.has(owner)) explanations.set(owner, () => explanationOf('it has been disposed'));
    }
    return call(args);
  });
}

export function patchInference(prototype: Methods<LayersModel>): void {
  for (const method of ['execute', 'predict', 'predictOnBatch']) {
    wrap(prototype, method, (model, call, args) =>
      callAndTell(
        model,
        compilerOf(
          model,
          method,
          () =>
            (...given) =>
              call(given),
        ),
        args,
      ),
    );
  }
}

/** The functions that these methods make read all from the model when they run, so the first of each serves for good. */
export function patchTraining(prototype: Methods<LayersModel>): void {
  wrap(prototype, 'makeTrainFunction', (model, call, args) => {
    learnClassOf(model.optimizer_);
    return compileStep(model, 'train', call(args) as Step, () => true);
  });
  wrap(prototype, 'makeTestFunction', (model, call, args) => {
    call(args);
    model.testFunction = compileStep(model, 'test', model.testFunction, () => !model.isTraining);
  });
}
