// What differs between Node and browsers. Each entry point supplies one Platform.
import type { WasmBinary } from '../backend/settings';

export type Variant = 'simd' | 'relaxed-simd' | 'threaded-simd' | 'threaded-relaxed-simd';

export interface WorkerStart {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  stackTop: number;
  thread: number;
  /** See pool_stop in src/cc/base/parallel.c. */
  crew: number;
}

export interface WorkerHandle {
  /** Settles when the worker is about to take jobs, or cannot. */
  ready: Promise<void>;
  terminate(): void;
}

/** May throw. */
export type WorkerLauncher = (start: WorkerStart) => WorkerHandle;

export interface Platform {
  /** The places where our own copy of a binary may be, the likeliest first. */
  ownBinaries(variant: Variant): WasmBinary[];
  /** The last resort, which a bundler follows where it copies no files. */
  embedded?(): Promise<{ embeddedBinary(variant: Variant): Uint8Array }>;
  read(location: string): Promise<BufferSource>;
  cores(): number;
  /** Why threads cannot run here, if so. */
  threadsObstacle(): string | undefined;
  /** The ways to start a worker, in the order to try them. */
  workerLaunchers(): WorkerLauncher[];
  /** A browser starts a worker only while the page is idle, and tells of a refusal only later. */
  waitsForWorkers: boolean;
}
