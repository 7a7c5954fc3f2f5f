// Runs a function while tfjs's engine reports to a trace.
import { engine, env, Tensor, tidy, type Optimizer, type TensorContainer, type Variable } from '@tensorflow/tfjs-core';
import { BackendWasm } from '../backend/backend';
import { tfGlobal } from '../backend/tf_globals';
import { watchForGenerators } from './draws';
import { Patches } from './patches';
import { replaceTensors, Signature } from './structure';
import { Trace } from './trace';
import { OptimizerWatch } from './watch_optimizers';

export type AnyFunction = (...args: unknown[]) => unknown;

/** The trace that is being taken. */
export let activeTrace: Trace | undefined;

/** The flags that every op reads. Those that change a result are part of each signature. */
const ROUTINE_FLAGS = /^(DEBUG|IS_TEST|WASM_)/;

/** The backend, or why a function must simply run. */
export function backendOrObstacle(): BackendWasm | string {
  const { backend, state } = engine();
  if (!(backend instanceof BackendWasm)) return 'another backend is active';
  if (activeTrace) return 'it is part of another compiled function';
  if (state.gradientDepth > 0) return 'it runs under a gradient';
  return state.profiling || env().getBool('DEBUG') ? 'it runs under a profile' : backend;
}

export function callPlainly(fn: AnyFunction, args: unknown[]): unknown {
  return tidy(() => {
    const result = fn(...args);
    if (typeof (result as Promise<unknown> | null)?.then === 'function') {
      throw new Error('compile: the function returned a promise. Compile a synchronous one, and call its `async`.');
    }
    return result as TensorContainer;
  });
}

function watchEngine(trace: Trace, patches: Patches): void {
  const reports: (() => void)[] = [];
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- each use names the types of its method
  const after = (owner: object, name: string, report: (result: any, args: any[], self: any) => void): void =>
    patches.wrap(owner, name, (proceed, args, self) => {
      // A kernel's outputs are cloned for its gradient before it returns, and must be reported before that.
      const place = reports.push(() => {}) - 1;
      try {
        const result = proceed();
        reports[place] = (): void => report(result, args, self);
        return result;
      } catch (error) {
        trace.refuse('it catches an error of tfjs');
        throw error;
      } finally {
        if (place === 0) sendReports(trace, reports);
      }
    });

  const tf = engine();
  after(tf, 'runKernel', (results, [name, inputs, attrs]) =>
    trace.onKernel(name, inputs ?? {}, attrs ?? {}, Array.isArray(results) ? results : [results]),
  );
  after(tf, 'makeTensor', (tensor, [contents]) => trace.onUpload(tensor, contents));
  after(tf, 'makeVariable', () => trace.refuse('it makes a variable'));
  after(tf, 'keep', (tensor) => trace.onKeep(tensor));
  after(tf, 'disposeVariable', () => trace.refuse('it disposes of a variable'));
  if (!trace.isStretch) after(tf, 'disposeTensor', (_, [tensor]) => trace.onDispose(tensor));
  for (const name of ['bytes', 'data', 'dataSync'])
    after((tfGlobal('Tensor') ?? Tensor).prototype, name, (_, __, tensor) => trace.onRead(tensor));
  const [anyVariable] = Object.values(tf.registeredVariables);
  if (anyVariable) {
    const prototype = Object.getPrototypeOf(anyVariable);
    after(prototype, 'assign', (_, [tensor], variable: Variable) => trace.onAssign(variable, tensor));
  }
  after(Math, 'random', (draw) => {
    trace.onDraw(draw);
    watchForGenerators(patches, (generator) => (trace.generator = generator));
  });
  patches.wrap(env(), 'get', (proceed, [name]) => {
    const value = proceed();
    if (reports.length === 0 && !ROUTINE_FLAGS.test(name)) trace.guards.addFlag(name, value);
    return value;
  });

  // Several tensors may share a dataId, so a read that bypasses the tensor cannot be guarded.
  const onRead = (): void => void (reports.length === 0 && trace.refuse('it reads values other than through a tensor'));
  for (const name of ['read', 'readSync']) patches.wrap(tf, name, (proceed) => (onRead(), proceed()));
  patches.replace(trace.backend, 'watcher', { onRead, onExpose: () => trace.refuse('it takes a view of the heap') });
}

function sendReports(trace: Trace, reports: (() => void)[]): void {
  for (const send of reports) trace.attempt(send);
  reports.length = 0;
}

/** `work` may add patches of its own. A trace can be watched several times, with other code running in between. */
export function whileWatched<T>(trace: Trace, work: (patches: Patches) => T): T {
  const patches = new Patches();
  watchEngine(trace, patches);
  activeTrace = trace;
  try {
    return work(patches);
  } catch (error) {
    trace.holding.free();
    throw error;
  } finally {
    activeTrace = undefined;
    patches.undo();
  }
}

/** `tensors` are those of the arguments' signature. The caller must free the trace's holding, or give it to a program. */
export function callTraced(
  backend: BackendWasm,
  fn: AnyFunction,
  args: unknown[],
  tensors: Tensor[],
  knownOptimizers: Iterable<Optimizer>,
): { result: unknown; trace: Trace } {
  // A stand-in tells an argument from the same tensor reached through the function's closure.
  const standIns = tensors.map((tensor) => new Proxy(tensor, {}));
  const trace = new Trace(backend, standIns);
  const result = whileWatched(trace, (patches) => {
    const optimizers = new OptimizerWatch(trace, patches, knownOptimizers);
    const givenArgs = replaceTensors(args, tensors, standIns);
    const before = new Signature(givenArgs).text;
    const returned = callPlainly(fn, givenArgs);
    optimizers.checkLookups();
    const after = new Signature(givenArgs);
    if (!after.stranger && after.text !== before) trace.refuse('it changes its arguments');
    return returned;
  });
  if (!trace.obstacle) trace.onReturn(result);
  return { result: holdsAny(result, standIns) ? replaceTensors(result, standIns, tensors) : result, trace };
}

function holdsAny(structure: unknown, wanted: Tensor[]): boolean {
  const { tensors, stranger } = new Signature(structure);
  return !stranger && tensors.some((tensor) => wanted.includes(tensor));
}
