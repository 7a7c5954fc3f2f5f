// compile: replays a function's kernel calls in C. docs/compile.md tells what it promises.
import { clone, dispose, type Tensor, type TensorContainer } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend/backend';
import { isVerifying, ProgramCache, verify, type Entry } from './cache';
import { withDraws } from './draws';
import { finishPendingCalls, isAssignmentPending, PendingCall } from './pending';
import type { Program, ProgramFacts } from './program';
import { Replay, SHAPE_DIVERGED } from './replay';
import { mapTensors, replaceTensors, Signature } from './structure';
import { finishInBursts, intoScope, outsideScopes, inTurn, type Task } from './tasks';
import { nextTensorId } from './trace';
import { activeTrace, backendOrObstacle, callPlainly, callTraced, type AnyFunction } from './watch';

/** Whether the last call has a program, and its facts or else the reason. */
export type Explanation =
  ({ compiled: true; reason: null } & ProgramFacts) | ({ compiled: false; reason: string } & Partial<ProgramFacts>);

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- the bound that every function meets
type SomeFunction = (...args: any[]) => any;

export type Compiled<F extends SomeFunction> = F & {
  /** The same call, during which the event loop keeps running once there is a program. */
  async(...args: Parameters<F>): Promise<ReturnType<F>>;
  explain(): Explanation;
  /** Frees the programs. A later call starts anew. */
  dispose(): void;
};

/** A program's facts, or the reason why there is none. */
export type Verdict = ProgramFacts | string;

export const explanationOf = (verdict: Verdict): Explanation =>
  typeof verdict === 'string' ? { compiled: false, reason: verdict } : { compiled: true, reason: null, ...verdict };

interface ReadyCall {
  entry: Entry;
  program: Program;
  replay: Replay;
  tensors: Tensor[];
}

/** Runs `call`, and replaces each tensor of its result that it did not make by a clone. */
function withOwnResult(call: () => unknown): unknown {
  const firstId = nextTensorId();
  const result = call();
  if (new Signature(result).stranger) return result;
  return mapTensors(result, (tensor) => (tensor.id < firstId ? clone(tensor) : tensor));
}

export class Compiler {
  /** Of the last call. */
  verdict: Verdict = 'it has not been called';
  private readonly cache = new ProgramCache(2);

  constructor(private readonly fn: AnyFunction) {}

  call(args: unknown[]): unknown {
    const way = this.choose(args);
    if (typeof way === 'function') return way();
    const { replay, tensors } = way;
    try {
      replay.begin();
      replay.advance(false);
      const result = replay.failure ? undefined : replay.commit(tensors, false);
      if (!replay.failure) return result;
    } finally {
      replay.end();
    }
    return this.callInstead(way, args);
  }

  async callAsync(args: unknown[]): Promise<unknown> {
    activeTrace?.refuse('it starts an asynchronous call');
    const way = this.choose(args);
    if (typeof way === 'function') {
      if (isAssignmentPending()) finishPendingCalls();
      const result = outsideScopes(() => withOwnResult(way));
      // The call is done, but a loop of such calls must let the event loop run.
      await inTurn(() => {});
      return new Signature(result).stranger ? result : intoScope(result);
    }
    const clones = outsideScopes(() => way.tensors.map((tensor) => clone(tensor)));
    // Behind a training step, a call must wait to see the variables that the step leaves.
    const waits = isAssignmentPending();
    const assigns = way.program.assigned.size > 0;
    if (!waits) way.replay.begin();
    const task = this.replayInBursts({ ...way, tensors: clones }, replaceTensors(args, way.tensors, clones), waits);
    return intoScope(await finishInBursts(new PendingCall(task, assigns).asTask()));
  }

  dispose(): void {
    this.cache.clear();
    this.verdict = 'it has been disposed';
  }

  /** It disposes of the call's tensors. */
  private *replayInBursts(call: ReadyCall, args: unknown[], mustBegin: boolean): Task<unknown> {
    const { replay, tensors } = call;
    try {
      try {
        if (mustBegin) replay.begin();
        yield* replay.advanceInBursts();
        const result = replay.failure ? undefined : replay.commit(tensors, true);
        if (!replay.failure) return result;
      } finally {
        replay.end();
      }
      return withOwnResult(() => this.callInstead(call, args));
    } finally {
      dispose(tensors);
    }
  }

  /** A replay that is ready to begin, or else a function that makes the call in JavaScript. */
  private choose(args: unknown[]): ReadyCall | (() => unknown) {
    const backend = backendOrObstacle();
    if (typeof backend === 'string') return () => this.callPlainly(args, backend);
    const { text, tensors, stranger } = new Signature(args);
    if (stranger) return () => this.callPlainly(args, `its arguments hold ${stranger}`);
    const entry = this.cache.lookUp(text, backend);
    const { program } = entry;
    if (!program) return () => this.learn(entry, backend, args, tensors, text);
    if (!program.passesOnAlike(tensors))
      return () => this.callPlainly(args, 'it passes on an argument, which was not kept alike when it was traced');
    this.cache.onReplay(entry);
    this.verdict = program.facts;
    if (isVerifying()) return () => this.callAndVerify(program, backend, args, tensors);
    return { entry, program, tensors, replay: new Replay(program, backend, tensors) };
  }

  private learn(entry: Entry, backend: BackendWasm, args: unknown[], tensors: Tensor[], signature: string): unknown {
    let result: unknown;
    if (this.cache.wantsTrace(entry)) {
      const traced = callTraced(backend, this.fn, args, tensors, entry.optimizers);
      this.cache.learn(entry, traced.trace);
      result = traced.result;
    } else {
      result = callPlainly(this.fn, args);
      if (entry.calls === 1 && new Signature(args).text !== signature)
        this.cache.stayPlain(entry, 'it changes its arguments');
    }
    this.verdict = entry.program?.facts ?? entry.reason;
    return result;
  }

  private callAndVerify(program: Program, backend: BackendWasm, args: unknown[], tensors: Tensor[]): unknown {
    const firstId = nextTensorId();
    const { result, trace } = callTraced(backend, this.fn, args, tensors, program.optimizers);
    const error = verify(program, trace);
    if (!error) return result;
    dispose(new Signature(result).tensors.filter(({ id }) => id > firstId) as TensorContainer);
    throw error;
  }

  private callInstead({ entry, replay }: ReadyCall, args: unknown[]): unknown {
    if (replay.failure === SHAPE_DIVERGED) this.cache.stayPlain(entry, replay.failure);
    return withDraws(replay.draws, () => this.callPlainly(args, replay.failure!));
  }

  private callPlainly(args: unknown[], reason: string): unknown {
    this.verdict = reason;
    return callPlainly(this.fn, args);
  }
}

/**
 * Gives a function that computes what `fn` does, bit for bit, and disposes of intermediates as `tf.tidy` does. From the
 * fourth call with the same shapes and plain arguments on, it is one call into wasm and `fn` does not run. So `fn` must
 * not depend on JavaScript values that change later.
 */
export function compile<F extends SomeFunction>(fn: F): Compiled<F> {
  if (typeof fn !== 'function') throw new Error(`compile: expected a function, but got ${fn}`);
  const compiler = new Compiler(fn);
  return Object.assign((...args: unknown[]) => compiler.call(args), {
    async: (...args: unknown[]) => compiler.callAsync(args),
    explain: () => explanationOf(compiler.verdict),
    dispose: () => compiler.dispose(),
  }) as unknown as Compiled<F>;
}
