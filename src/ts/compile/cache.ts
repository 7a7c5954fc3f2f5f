// The programs of one function, by signature, and the decision when to trace.
import { env, type Optimizer } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend/backend';
import { callOptions } from '../backend/settings';
import type { Guards } from './guards';
import type { Holding } from './holding';
import type { Log } from './log';
import { NO_MEMORY, Program } from './program';
import type { Trace } from './trace';

/** What a function's programs may take, and what its notes on all signatures may. */
const PROGRAM_BYTES = 48 * 2 ** 20;
const NOTE_BYTES = 4 * 2 ** 20;
/** A signature whose traces keep failing waits for at most 2 to this power of calls. */
const MAX_SETBACKS = 8;
/** After each so many traces of signatures that never came again, a new one must come twice as often to be traced. */
const FRUITLESS_TRACES = 8;
const MAX_SIGHTINGS = 16;

/** What a function knows of one signature. Times count the function's calls. */
export class Entry {
  /** Why there is no program. */
  reason = '';
  program: Program | undefined;
  firstTrace: { log: Log; guards: Guards; optimizers: Set<Optimizer> } | undefined;
  calls = 0;
  lastCall = 0;
  /** Between its last two calls. */
  gap = 0;
  /** The calls that run plainly before the next trace. */
  pause = 0;
  /** How often in a row tracing has led to no replay. */
  setbacks = 0;
  noteBytes = 0;

  constructor(readonly options: number) {}

  /** From when on it probably does not come again. */
  get due(): number {
    return this.lastCall + 4 * this.gap + 8;
  }

  get optimizers(): Iterable<Optimizer> {
    return (this.program ?? this.firstTrace)?.optimizers ?? [];
  }
}

/** Frees the programs of a function that has been garbage-collected. */
const orphans =
  typeof FinalizationRegistry === 'function'
    ? new FinalizationRegistry<Set<Holding>>((holdings) => holdings.forEach((holding) => holding.free()))
    : undefined;

export const isVerifying = (): boolean => env().getBool('WASM_VERIFY_COMPILED');

export class ProgramCache {
  /** Both in the order of their last calls. */
  private readonly entries = new Map<string, Entry>();
  private readonly compiled = new Set<Entry>();
  private readonly holdings = new Set<Holding>();
  private programBytes = 0;
  private noteBytes = 0;
  private now = 0;
  /** The entries that were traced at their last call, in that order. */
  private readonly awaited = new Set<Entry>();
  /** Since the last replay. */
  private fruitlessTraces = 0;

  /** A function that may depend on JavaScript values needs two traces that agree. */
  constructor(private readonly tracesNeeded: 1 | 2) {
    orphans?.register(this, this.holdings);
  }

  /** Counts a call. The entry has a program only if that still stands for the function. */
  lookUp(signature: string, backend: BackendWasm): Entry {
    const options = callOptions();
    const key = options + signature;
    const entry = this.entries.get(key) ?? this.addEntry(key, options);
    const isRepeat = entry.calls++ > 0 && entry.lastCall === this.now;
    entry.gap = ++this.now - entry.lastCall;
    entry.lastCall = this.now;
    this.awaited.delete(entry);
    if (!isRepeat) {
      this.entries.delete(key);
      this.entries.set(key, entry);
      if (this.compiled.delete(entry)) this.compiled.add(entry);
    }
    const { program, firstTrace } = entry;
    if (program ? !program.standsFor(backend) : firstTrace && !firstTrace.guards.hold(backend)) {
      const wasFreed = program && !program.holding.backend;
      this.startOver(entry, wasFreed ? 'its program gave way' : 'a tensor or setting that it captures has changed');
    }
    return entry;
  }

  onReplay(entry: Entry): void {
    entry.setbacks = this.fruitlessTraces = 0;
  }

  /** For a call that has no program. */
  wantsTrace(entry: Entry): boolean {
    if (entry.pause > 0) return (entry.pause--, false);
    if (entry.calls <= this.sightingsNeeded()) {
      entry.reason =
        entry.calls === 1
          ? 'it is the first call with these shapes and plain arguments'
          : 'the last traces led to no replay, so it waits for these shapes to come more often';
      return false;
    }
    if (this.makeRoom()) return true;
    entry.reason = 'its other programs are in use, and take all the memory that they may';
    return false;
  }

  /** Takes over the trace's holding. */
  learn(entry: Entry, trace: Trace): void {
    const { firstTrace } = entry;
    const difference = firstTrace && !trace.obstacle && trace.log.differenceFrom(firstTrace.log);
    this.awaited.add(entry);
    if (!trace.holding.backend) {
      this.startOver(entry, NO_MEMORY);
    } else if (trace.obstacle || difference) {
      this.stayPlain(entry, difference ? `${difference.what} differs from call to call` : trace.obstacle!);
    } else if (!firstTrace && this.tracesNeeded > 1) {
      entry.firstTrace = { log: trace.log, guards: trace.guards, optimizers: trace.optimizers };
      entry.reason = 'it is being traced';
      this.note(entry, trace.log.bytes);
    } else if (entry.pause === 0 && !entry.program) {
      // Otherwise the function, or an overlapping call, has settled the matter during this trace.
      this.addProgram(entry, trace);
    }
    if (entry.program?.holding !== trace.holding) trace.holding.free();
  }

  stayPlain(entry: Entry, reason: string): void {
    this.startOver(entry, reason);
    entry.pause = Infinity;
  }

  clear(): void {
    for (const [key, entry] of this.entries) this.forget(key, entry);
    this.fruitlessTraces = 0;
  }

  private sightingsNeeded(): number {
    for (const entry of this.awaited) {
      if (entry.due > this.now) break;
      this.awaited.delete(entry);
      this.fruitlessTraces++;
    }
    return Math.min(2 ** Math.floor(this.fruitlessTraces / FRUITLESS_TRACES), MAX_SIGHTINGS);
  }

  /** Only programs that are overdue go. To drop the oldest would drop each of a long cycle just before its turn. */
  private makeRoom(): boolean {
    for (const entry of this.compiled) {
      if (this.programBytes < PROGRAM_BYTES || entry.due > this.now) break;
      this.startOver(entry, 'its program gave way');
    }
    return this.programBytes < PROGRAM_BYTES;
  }

  private addEntry(key: string, options: number): Entry {
    const entry = new Entry(options);
    entry.lastCall = this.now;
    this.note(entry, 2 * key.length + 200);
    return entry;
  }

  private note(entry: Entry, bytes: number): void {
    entry.noteBytes += bytes;
    this.noteBytes += bytes;
    for (const [key, oldest] of this.entries) {
      if (this.noteBytes <= NOTE_BYTES || oldest === entry) break;
      this.forget(key, oldest);
    }
  }

  private addProgram(entry: Entry, trace: Trace): void {
    this.dropFirstTrace(entry);
    try {
      entry.program = new Program(trace, entry.options);
    } catch (error) {
      return this.startOver(entry, (error as Error).message);
    }
    this.compiled.add(entry);
    this.holdings.add(trace.holding);
    this.programBytes += entry.program.bytes;
  }

  private dropFirstTrace(entry: Entry): void {
    const bytes = entry.firstTrace?.log.bytes ?? 0;
    entry.noteBytes -= bytes;
    this.noteBytes -= bytes;
    entry.firstTrace = undefined;
  }

  private startOver(entry: Entry, reason: string): void {
    const { program } = entry;
    if (program) {
      program.holding.free();
      this.compiled.delete(entry);
      this.holdings.delete(program.holding);
      this.programBytes -= program.bytes;
    }
    this.dropFirstTrace(entry);
    entry.program = undefined;
    entry.reason = reason;
    entry.pause = 2 ** Math.min(entry.setbacks++, MAX_SETBACKS) - 1;
  }

  private forget(key: string, entry: Entry): void {
    this.entries.delete(key);
    this.awaited.delete(entry);
    this.stayPlain(entry, 'it has been disposed');
    this.noteBytes -= entry.noteBytes;
  }
}

/** For WASM_VERIFY_COMPILED. It frees the trace's holding, and gives the error to throw, if the trace differs. */
export function verify(program: Program, trace: Trace): Error | undefined {
  const difference = !trace.obstacle && trace.log.differenceFrom(program.log);
  const hadMemory = Boolean(trace.holding.backend);
  trace.holding.free();
  if (!hadMemory || (!trace.obstacle && !difference)) return undefined;
  const cause = difference ? `${difference.what} differs, ${difference.where}` : trace.obstacle;
  return new Error(`compile: the function no longer does what its program does: ${cause}`);
}
