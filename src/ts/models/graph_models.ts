// Sends the calls of a GraphModel through the graph runner. The model's own code still checks and names the tensors.
import { clone, dispose, engine, env, tidy, type NamedTensorMap, type Tensor } from '@tensorflow/tfjs-core';
import { explanationOf } from '../compile/compile';
import { isTensor, mapTensors, Signature } from '../compile/structure';
import { outsideScopes } from '../compile/tasks';
import { activeTrace } from '../compile/watch';
import { GraphRunner } from '../graph/runner';
import { CallState, type Executor } from './converter';
import { Lowering } from './lowering';
import { explanations, wrap, type Methods } from './patching';

interface GraphModel {
  executor?: Executor;
  initializer?: unknown;
  resourceIdToCapturedInput?: object;
  setResourceIdToCapturedInput?(outputs: Tensor[]): void;
}

/** For one list of inputs and outputs. A text is why the converter has to run them. */
type Route = { lowering: Lowering; runner: GraphRunner } | string;

function routeFor(executor: Executor, inputs: string[], outputs: string[]): Route {
  try {
    const lowering = new Lowering(executor, inputs, outputs);
    return { lowering, runner: new GraphRunner(lowering.graph) };
  } catch (error) {
    return (error as Error).message;
  }
}

/** Keeps the data of tensors that the application may dispose of during a call. Clones would cost far more. */
function holdData(tensors: Tensor[]): () => void {
  const { tensorInfo } = engine().state;
  const live = tensors.filter((tensor) => !tensor.isDisposed).map(({ dataId }) => dataId);
  for (const dataId of live) tensorInfo.get(dataId)?.backend.incRef(dataId);
  return () => {
    for (const dataId of live) {
      const backend = tensorInfo.get(dataId)?.backend;
      if (backend?.disposeData(dataId)) engine().removeDataId(dataId, backend);
    }
  };
}

/** Takes the place of an executor's `execute` and `executeAsync`. A model that loads again gets another executor. */
class CompiledExecutor {
  private readonly routes = new Map<string, Route>();

  constructor(
    private readonly model: GraphModel,
    readonly executor: Executor,
  ) {
    const { execute, executeAsync } = Object.getPrototypeOf(executor) as Executor;
    executor.execute = (inputs, outputs): Tensor[] => {
      const call = this.prepare(inputs, outputs, false);
      if (!call) return execute.call(executor, inputs, outputs);
      const options = { state: new CallState(executor, call.tensors), passesOn: true };
      // The application's own nodes count on it.
      return tidy(() => call.runner.run(call.tensors, options) as Tensor[]);
    };
    executor.executeAsync = async (inputs, outputs): Promise<Tensor[]> => {
      const call = this.prepare(inputs, outputs, true);
      if (!call) return executeAsync.call(executor, inputs, outputs);
      const isHandle = ({ id }: Tensor): boolean => id in executor._resourceManager.hashTableMap;
      const state = new CallState(executor, call.tensors);
      const release = holdData(call.lowering.weights.map(([, , weight]) => weight));
      const results = (await call.runner.runAsync(call.tensors, { state, isHandle }).finally(release)) as Tensor[];
      const missing = outputs.filter((_, i) => !results[i]);
      if (missing.length === 0) return results;
      dispose(results);
      throw new Error(`Cannot compute the outputs [${missing}]: they lie on a branch that was not taken.`);
    };
  }

  /** Once no call is under way, frees the programs and calls `then`. */
  dispose(then: () => void): void {
    const runners = [...this.routes.values()].flatMap((route) => (typeof route === 'string' ? [] : [route.runner]));
    this.routes.clear();
    runners.reduce((next, runner) => () => runner.dispose(next), then)();
  }

  private prepare(
    given: NamedTensorMap,
    wanted: string[],
    isAsync: boolean,
  ): (Exclude<Route, string> & { tensors: Tensor[] }) | undefined {
    const { model, executor } = this;
    const inputs = executor.mapInputs(given);
    const tensors = Object.values(inputs);
    const chosen = this.findRoute(inputs, wanted);
    if (typeof chosen === 'string' || (chosen.lowering.isAsynchronous && !isAsync)) {
      const reason = typeof chosen === 'string' ? chosen : 'it needs executeAsync';
      explanations.set(model, () => explanationOf(reason));
      activeTrace?.refuse(reason);
      return undefined;
    }
    explanations.set(model, () => chosen.runner.explain());
    activeTrace?.guards.add(() => model.executor === executor && chosen.lowering.hasSameWeights());
    return { ...chosen, tensors };
  }

  private findRoute(inputs: NamedTensorMap, wanted: string[]): Route {
    const { executor, routes } = this;
    if (env().getFlags().KEEP_INTERMEDIATE_TENSORS) return 'it keeps its intermediate tensors';
    if (wanted.length === 0 || !Object.values(inputs).every(isTensor))
      return 'it has no outputs, or an input is not a tensor';
    const outputs = executor.mapOutputs(wanted);
    executor.disposeIntermediateTensors?.();
    executor.checkInputs(inputs);
    executor.checkInputShapeAndType(inputs);
    executor.checkOutputs(outputs);
    const names = Object.keys(inputs);
    const key = JSON.stringify([names, outputs]);
    const known = routes.get(key);
    if (typeof known === 'object' && known.lowering.hasSameWeights()) return known;
    if (typeof known === 'object') known.runner.dispose();
    else if (known) return known;
    routes.set(key, routeFor(executor, names, outputs));
    return routes.get(key)!;
  }
}

const compiledExecutors = new WeakMap<GraphModel, CompiledExecutor>();

function takeOver(model: GraphModel): void {
  const known = compiledExecutors.get(model);
  if (!model.executor || known?.executor === model.executor) return;
  known?.dispose(() => {});
  compiledExecutors.set(model, new CompiledExecutor(model, model.executor));
}

/** A model's first `executeAsync` waits for its initializer before it takes the inputs, which may be gone by then. */
async function callWithClones(call: (args: unknown[]) => unknown, args: unknown[]): Promise<unknown> {
  const clones = outsideScopes(() => mapTensors(args, (tensor) => clone(tensor)));
  const { tensors } = new Signature(clones);
  try {
    return await call(clones);
  } finally {
    dispose(tensors);
  }
}

export function patchGraphModel(prototype: Methods<GraphModel>): void {
  wrap(prototype, 'execute', (model, call, args) => (takeOver(model), call(args)));
  wrap(prototype, 'executeAsync', (model, call, args) => {
    takeOver(model);
    if (!model.initializer && !model.resourceIdToCapturedInput) model.setResourceIdToCapturedInput?.([]);
    return model.initializer && !model.resourceIdToCapturedInput ? callWithClones(call, args) : call(args);
  });
  const disposePlainly = prototype.dispose;
  wrap(prototype, 'dispose', (model, call, args) => {
    const compiled = compiledExecutors.get(model);
    // The model may have loaded again by the time that its calls have ended.
    const asItIs = Object.assign(Object.create(model), model);
    return compiled ? compiled.dispose(() => disposePlainly.call(asItIs)) : call(args);
  });
}
