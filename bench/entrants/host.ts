// How an entrant gets its libraries, which differs between a web worker and a Node process.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { Tfjs } from '../values';
import type { Prepared } from '../workloads';

export type OurPackage = typeof import('../../src/ts/index');
/** What tfjs-backend-wasm has too, and the rest if it is ours. */
export type WasmPackage = Pick<OurPackage, 'getThreadsCount' | 'setThreadsCount' | 'setWasmPaths' | 'version_wasm'> &
  Partial<OurPackage>;

export type Explanation = ReturnType<OurPackage['explainModel']>;

/** A job that is loaded into tfjs. */
export interface Task extends Pick<Prepared, 'shapes' | 'flops' | 'inputBytes'> {
  run(): Tensor | Tensor[] | Promise<Tensor | Tensor[]>;
  explain?(): Explanation;
  dispose(): void;
}

export interface Host {
  tfjs(): Tfjs;
  /** Registers a backend. Gives the package's exports if it is a wasm one. */
  backend(id: 'cpu' | 'cwasm' | 'wasm' | 'webgl', threads: number): WasmPackage | undefined;
  ort(): Promise<typeof import('onnxruntime-web')>;
  /** What has gone wrong with a download, if anything has. */
  downloadProblem?(): string | undefined;
  peakBytes?(): number;
  /** Also loads its wasm. Gives the threads that it can use. */
  litert(threads: number): Promise<{ litert: typeof import('@litertjs/core'); threads: number }>;
}
