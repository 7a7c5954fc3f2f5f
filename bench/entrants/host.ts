// How an entrant gets its libraries, which differs between a web worker and a Node process.
import type { Tf } from '../values';

export interface Tfjs {
  tf: Tf;
  layers: typeof import('@tensorflow/tfjs-layers');
  converter: typeof import('@tensorflow/tfjs-converter');
}

export interface WasmPackage {
  setThreadsCount(count: number): void;
  getThreadsCount(): number;
  getBackendInfo?(): { binary: string | null; reasons: string[] };
  version_wasm: string;
}

export interface Host {
  tfjs(): Tfjs;
  /** Registers a backend. Gives the package's exports if it is a wasm one. */
  backend(id: 'cpu' | 'cwasm' | 'wasm' | 'webgl', threads: number): WasmPackage | undefined;
  ort(): Promise<typeof import('onnxruntime-web')>;
  /** Also loads its wasm. Gives the threads that it can use. */
  litert(threads: number): Promise<{ litert: typeof import('@litertjs/core'); threads: number }>;
}
