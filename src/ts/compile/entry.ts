// What a compiled function knows of one signature, from its first call to its program.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend/backend';
import { messageOf } from '../loader/binaries';
import { Program } from './program';
import type { Trace } from './trace';
import { callTraced, type AnyFunction } from './watch';

/** Tracing pauses for at most 2 to this power of calls. */
const MAX_SETBACKS = 8;

export class Entry {
  /** Why there is no program. */
  reason = 'it is the first call with these shapes and plain arguments';
  private program: Program | undefined;
  private firstTrace: Trace | undefined;
  /** The calls that run plainly before the next trace. */
  private pause = 1;
  /** How often in a row tracing has led to no replay. */
  private setbacks = 0;

  constructor(private readonly options: number) {}

  /** The program, if there is one that still stands for the function. */
  programFor(backend: BackendWasm): Program | undefined {
    const trace = this.program?.trace ?? this.firstTrace;
    if (trace && !trace.guards.hold(backend)) this.startOver('a tensor or setting that it captures has changed');
    return this.program;
  }

  onReplay(): void {
    this.setbacks = 0;
  }

  /** For a call that has no program. Counts it, and tells whether to trace it. */
  wantsTrace(): boolean {
    if (this.pause === 0) return true;
    this.pause--;
    return false;
  }

  trace(backend: BackendWasm, fn: AnyFunction, args: unknown[], tensors: Tensor[]): unknown {
    const { result, trace } = callTraced(backend, fn, args, tensors);
    const { firstTrace } = this;
    const difference = firstTrace && !trace.obstacle && trace.differenceFrom(firstTrace);
    if (trace.obstacle || difference || !firstTrace || this.pause > 0) {
      trace.release();
      this.firstTrace = trace;
      this.reason = 'it is being traced';
      if (trace.obstacle || difference) this.stayPlain(trace.obstacle ?? `${difference} differs from call to call`);
      return result;
    }
    this.firstTrace = undefined;
    try {
      this.program = new Program(trace, this.options);
    } catch (error) {
      this.startOver(messageOf(error));
    }
    return result;
  }

  stayPlain(reason: string): void {
    this.startOver(reason);
    this.pause = Infinity;
  }

  private startOver(reason: string): void {
    this.program?.letGo();
    this.program = this.firstTrace = undefined;
    this.reason = reason;
    this.pause = 2 ** Math.min(this.setbacks++, MAX_SETBACKS) - 1;
  }
}
