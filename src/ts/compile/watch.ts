// Runs a function while tfjs's engine reports to a trace. The engine has no hooks, so its methods are wrapped meanwhile.
import { engine, Optimizer, tidy, type Tensor, type TensorContainer, type Variable } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend/backend';
import { isVariable, replaceTensors, Signature } from './structure';
import { Trace } from './trace';

export type AnyFunction = (...args: unknown[]) => unknown;

/** The trace that is being taken. */
export let activeTrace: Trace | undefined;

export function callPlainly(fn: AnyFunction, args: unknown[]): unknown {
  return tidy(() => {
    const result = fn(...args);
    if (typeof (result as Promise<unknown> | null)?.then === 'function') {
      throw new Error('compile: the function returned a promise. Compile a synchronous one, and call its `async`.');
    }
    return result as TensorContainer;
  });
}

/** Wraps methods, and returns the functions that unwrap them. */
function watchEngine(trace: Trace, kept: Tensor[]): (() => void)[] {
  const undo: (() => void)[] = [];
  const reports: (() => void)[] = [];
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- each use names the types of its method
  const after = (owner: object, name: string, report: (result: any, args: any[], self: any) => void): void => {
    const original = Reflect.get(owner, name) as AnyFunction;
    undo.push(() => Reflect.set(owner, name, original));
    Reflect.set(owner, name, function (this: unknown, ...args: unknown[]): unknown {
      // A kernel's outputs are cloned for its gradient before it returns, and must be reported before that.
      const isOutermost = reports.length === 0;
      const place = reports.push(() => {}) - 1;
      try {
        const result = original.apply(this, args);
        reports[place] = (): void => report(result, args, this);
        return result;
      } catch (error) {
        trace.refuse('it catches an error of tfjs');
        throw error;
      } finally {
        if (isOutermost) for (const send of reports.splice(0)) if (!trace.obstacle) send();
      }
    });
  };

  const tf = engine();
  after(tf, 'runKernel', (results, [name, inputs, attrs]) =>
    trace.onKernel(name, inputs ?? {}, attrs ?? {}, [results].flat()),
  );
  after(tf, 'makeTensor', (tensor, [contents]) => trace.onUpload(tensor, contents));
  after(tf, 'makeVariable', () => trace.refuse('it makes a variable'));
  after(tf, 'keep', (tensor) => kept.push(tensor));
  after(tf, 'disposeVariable', () => trace.refuse('it disposes of a variable'));
  after(tf, 'disposeTensor', (_, [tensor]) => {
    if (trace.isOlder(tensor) && !isVariable(tensor)) trace.refuse('it disposes of a tensor that it did not make');
  });
  for (const name of ['read', 'readSync']) after(tf, name, (_, [dataId]) => trace.onRead(dataId));
  for (const prototype of new Set(Object.values(tf.registeredVariables).map(Object.getPrototypeOf))) {
    after(prototype, 'assign', (_, [tensor], variable: Variable) => trace.onAssign(variable, tensor));
  }
  after(Optimizer.prototype, 'incrementIterations', (_, __, optimizer) => trace.onOptimizerStep(optimizer));
  // Two traces of a coin toss would agree half of the time.
  after(Math, 'random', () => trace.refuse('it draws random numbers in JavaScript'));
  return undo;
}

/** `tensors` are those of the arguments' signature. The caller must release the trace. */
export function callTraced(
  backend: BackendWasm,
  fn: AnyFunction,
  args: unknown[],
  tensors: Tensor[],
): { result: unknown; trace: Trace } {
  // A stand-in tells an argument from the same tensor reached through the function's closure.
  const standIns = tensors.map((tensor) => new Proxy(tensor, {}));
  const trace = new Trace(backend, standIns);
  const kept: Tensor[] = [];
  const undo = watchEngine(trace, kept);
  backend.watcher = activeTrace = trace;
  try {
    const result = callPlainly(fn, replaceTensors(args, tensors, standIns));
    if (kept.some((tensor) => !tensor.isDisposed)) trace.refuse('it keeps a tensor');
    if (!trace.obstacle) trace.onReturn(result);
    return { result: holdsAny(result, standIns) ? replaceTensors(result, standIns, tensors) : result, trace };
  } catch (error) {
    trace.release();
    throw error;
  } finally {
    backend.watcher = activeTrace = undefined;
    for (const unwrap of undo) unwrap();
  }
}

function holdsAny(structure: unknown, wanted: Tensor[]): boolean {
  const { tensors, stranger } = new Signature(structure);
  return !stranger && tensors.some((tensor) => wanted.includes(tensor));
}
