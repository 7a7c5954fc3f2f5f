// How an entrant gets its libraries, which differs between a web worker and a Node process.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { EntrantInfo, Job } from '../protocol';
import type { Tfjs } from '../values';
import type { Prepared } from '../workloads';

export type OurPackage = typeof import('../../src/ts/index');
/** What tfjs-backend-wasm has too, and the rest if it is ours. */
export type WasmPackage = Pick<OurPackage, 'getThreadsCount' | 'setThreadsCount' | 'setWasmPaths' | 'version_wasm'> &
  Partial<OurPackage>;

export type Loaders = typeof import('../../src/ts/entries/onnx') & typeof import('../../src/ts/entries/tflite');

export type Explanation = ReturnType<OurPackage['explainModel']>;

/** A job that is loaded into tfjs. */
export interface Task extends Pick<Prepared, 'shapes' | 'flops' | 'inputBytes'> {
  run(): Tensor | Tensor[] | Promise<Tensor | Tensor[]>;
  explain?(): Explanation;
  outputNames?: string[];
  dispose(): void;
}

export interface Loaded {
  /** Runs the job, and reads all outputs back. */
  run(): Promise<ArrayLike<number>[]>;
  /** For a single op, which may take far less time than reading its output does. */
  runUnread?(): void;
  dispose(): unknown;
  /** For a compiled entrant. */
  explain?(): string;
  shapes: number[][];
  outputNames?: string[];
  flops?: number;
  inputBytes?: number;
}

export interface Runtime extends EntrantInfo {
  load(job: Job): Promise<Loaded>;
}

export interface Host {
  tfjs(): Tfjs;
  /** Registers a backend. Gives the package's exports if it is a wasm one. */
  backend(id: 'cpu' | 'cwasm' | 'wasm' | 'webgl', threads: number): WasmPackage | undefined;
  /** Ours, for model files. Our backend must have been registered. */
  loaders(): Loaders;
  /** The bytes of an entry of published.json. */
  published(path: string): Promise<Uint8Array>;
  ort(): Promise<typeof import('onnxruntime-web')>;
  /** What has gone wrong with a download, if anything has. */
  downloadProblem?(): string | undefined;
  peakBytes?(): number;
  /** Also loads its wasm. Gives the threads that it can use. */
  litert(threads: number): Promise<{ litert: typeof import('@litertjs/core'); threads: number }>;
}
