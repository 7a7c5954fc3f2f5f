// compile: replays a function's kernel calls in C. docs/compile.md tells what it promises.
import { clone, engine, env, keep, type Tensor } from '@tensorflow/tfjs-core';
import { BackendWasm } from '../backend/backend';
import { callOptions } from '../backend/settings';
import { Entry } from './entry';
import type { Program, ProgramFacts } from './program';
import { Run } from './run';
import { replaceTensors, Signature } from './structure';
import { inTurn, isSliceOver, nextSlice } from './turns';
import { activeTrace, callPlainly, type AnyFunction } from './watch';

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

/** Of one function. The signature that was used longest ago gives way. */
const MAX_SIGNATURES = 32;

/** The asynchronous calls that may yet assign variables. */
let pendingWriters = 0;

/** The backend, or why a function must simply run. */
function backendOrObstacle(): BackendWasm | string {
  const { backend, state } = engine();
  if (!(backend instanceof BackendWasm)) return 'another backend is active';
  if (activeTrace) return 'it is part of another compiled function';
  if (state.gradientDepth > 0) return 'it runs under a gradient';
  return state.profiling || env().getBool('DEBUG') ? 'it runs under a profile' : backend;
}

interface Replay {
  entry: Entry;
  program: Program;
  run: Run;
}

class Compiler {
  last: Program | string = 'it has not been called';
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly fn: AnyFunction) {}

  call(args: unknown[]): unknown {
    const way = this.choose(args);
    if (typeof way === 'function') return way();
    try {
      return way.run.continue(false) === ABI.RUN_DONE ? way.run.commit() : this.diverge(way.entry, args);
    } finally {
      way.run.end();
    }
  }

  async callAsync(args: unknown[]): Promise<unknown> {
    activeTrace?.refuse('it starts an asynchronous call');
    // Behind a training step, a call must wait to see the variables that the step leaves.
    const way = pendingWriters > 0 ? undefined : this.choose(args);
    if (typeof way === 'function') {
      const result = way();
      if (isSliceOver()) await nextSlice();
      return result;
    }
    const writes = !way || way.program.trace.assigned.size > 0 ? 1 : 0;
    pendingWriters += writes;
    try {
      // The caller may dispose of the arguments meanwhile.
      return await withClones(args, (clones) => inTurn(() => this.finishAsync(way, clones)));
    } finally {
      pendingWriters -= writes;
    }
  }

  dispose(): void {
    for (const entry of this.entries.values()) entry.stayPlain('');
    this.entries.clear();
    this.last = 'it has been disposed';
  }

  private async finishAsync(begun: Replay | undefined, args: unknown[]): Promise<unknown> {
    if (isSliceOver()) await nextSlice();
    const way = begun ?? this.choose(args);
    if (typeof way === 'function') return way();
    const { entry, program, run } = way;
    try {
      let outcome: number;
      while ((outcome = run.continue(true)) === ABI.RUN_PAUSED) if (isSliceOver()) await nextSlice();
      if (outcome === ABI.RUN_DIVERGED) return this.diverge(entry, args);
      // To assign now would undo what other code has done to the variables meanwhile.
      const { assigned, guards } = program.trace;
      return assigned.size > 0 && !(run.isCurrent() && guards.hold(engine().backend)) ? this.call(args) : run.commit();
    } finally {
      run.end();
    }
  }

  /** A replay that is ready to run, or else a function that makes the call in JavaScript. */
  private choose(args: unknown[]): Replay | (() => unknown) {
    const backend = backendOrObstacle();
    if (typeof backend === 'string') return () => this.callPlainly(args, backend);
    const { text, tensors, stranger } = new Signature(args);
    if (stranger) return () => this.callPlainly(args, `its arguments hold ${stranger}`);
    const entry = this.entryFor(text);
    const program = entry.programFor(backend);
    if (!program) return () => this.learn(entry, backend, args, tensors, text);
    const run = new Run(program, tensors);
    if (!run.fits()) {
      run.end();
      return () => this.callPlainly(args, 'an input was cast on another backend');
    }
    entry.onReplay();
    this.last = program;
    return { entry, program, run };
  }

  private entryFor(signature: string): Entry {
    const options = callOptions();
    const key = options + signature;
    const entry = this.entries.get(key) ?? new Entry(options);
    this.entries.delete(key);
    this.entries.set(key, entry);
    if (this.entries.size > MAX_SIGNATURES) {
      const [[oldestKey, oldest]] = this.entries;
      oldest.stayPlain('');
      this.entries.delete(oldestKey);
    }
    return entry;
  }

  private learn(entry: Entry, backend: BackendWasm, args: unknown[], tensors: Tensor[], signature: string): unknown {
    const result = entry.wantsTrace() ? entry.trace(backend, this.fn, args, tensors) : callPlainly(this.fn, args);
    if (new Signature(args).text !== signature) entry.stayPlain('it changes its arguments');
    this.last = entry.programFor(backend) ?? entry.reason;
    return result;
  }

  private diverge(entry: Entry, args: unknown[]): unknown {
    entry.stayPlain('a shape depends on the values of a tensor');
    return this.callPlainly(args, entry.reason);
  }

  private callPlainly(args: unknown[], reason: string): unknown {
    this.last = reason;
    return callPlainly(this.fn, args);
  }
}

/** Gives `use` the arguments with clones for their tensors, which live until it ends or returns them. */
async function withClones(args: unknown[], use: (clones: unknown[]) => Promise<unknown>): Promise<unknown> {
  const { tensors, stranger } = new Signature(args);
  if (stranger) return use(args);
  const clones = tensors.map((tensor) => keep(clone(tensor)));
  let returned: Tensor[] = [];
  try {
    const result = await use(replaceTensors(args, tensors, clones));
    returned = new Signature(result).tensors;
    return result;
  } finally {
    for (const tensor of clones) if (!returned.includes(tensor)) tensor.dispose();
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
  const explain = (): Explanation => {
    const { last } = compiler;
    return typeof last === 'string'
      ? { compiled: false, reason: last }
      : { compiled: true, reason: null, ...last.facts };
  };
  return Object.assign((...args: unknown[]) => compiler.call(args), {
    async: (...args: unknown[]) => compiler.callAsync(args),
    explain,
    dispose: () => compiler.dispose(),
  }) as unknown as Compiled<F>;
}
