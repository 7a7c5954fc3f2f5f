// What the driver and an entrant's worker say to each other.
import type { io } from '@tensorflow/tfjs-core';
import type { Size } from './workloads';

export const ENTRANTS = {
  cwasm: 'tfjs-backend-cwasm',
  compiled: 'tfjs-backend-cwasm, compiled',
  reduced: 'tfjs-backend-cwasm, compiled, reduced precision',
  wasm: 'tfjs-backend-wasm',
  cpu: 'tfjs cpu',
  webgl: 'tfjs WebGL',
  ort: 'ONNX Runtime Web',
  litert: 'LiteRT.js',
};
export type EntrantId = keyof typeof ENTRANTS;

export const isCompiled = (id: EntrantId): boolean => id === 'compiled' || id === 'reduced';

/** The runtime that each format of file was made for. */
const PEERS = { onnx: 'ort', tflite: 'litert' } as const;
export type FileFormat = keyof typeof PEERS;

export const formatOf = (name: string): FileFormat | undefined =>
  /\.(onnx|tflite)$/i.exec(name)?.[1].toLowerCase() as FileFormat | undefined;

/** Why an entrant takes no part in a job, if it does not. */
export function absenceFrom(job: Job, id: EntrantId): string | undefined {
  const format = 'model' in job ? job.model.source.format : formatOf(job.workload);
  if (format && format !== 'tfjs') {
    if (id === 'cwasm') return 'runs a model file only compiled';
    return isCompiled(id) || id === PEERS[format] ? undefined : `does not run .${format} files`;
  }
  const group = 'model' in job ? 'model' : job.workload.split('/')[0];
  if (id === 'ort' || id === 'litert')
    return group === 'network' ? undefined : 'runs the networks and its own files only';
  const isSingleOp = !['model', 'network', 'predict', 'training'].includes(group);
  return isCompiled(id) && isSingleOp ? 'does not run single ops' : undefined;
}

export interface ModelInput {
  name: string;
  /** A length that the model leaves open is null. */
  shape: (number | null)[] | null;
  dtype: string;
  /** The lowest and the highest value of an integer input. */
  range?: [number, number];
}

export type ModelSource =
  | { format: 'tfjs'; artifacts: io.ModelArtifacts }
  /** `besides` holds the files that came with it, by name. */
  | { format: FileFormat; bytes: Uint8Array; besides: Record<string, Uint8Array> };

export interface UserModel {
  name: string;
  source: ModelSource;
  inputs: ModelInput[];
}

export type Job = { workload: string; size: Size } | { model: UserModel };

export interface EntrantInfo {
  threads: number;
  detail: string;
}

export interface FirstRun {
  firstMs: number;
  /** From a model's bytes in memory to its first result. */
  firstResultMs?: number;
  /** Of a compiled entrant, those of a replay. */
  outputs: Float32Array[];
  /** Where the runtimes may give them in different orders. */
  outputNames?: string[];
  /** Of the inputs whose size varies. */
  shapes: number[][];
  /** What `explain` says, for a compiled entrant. */
  explanation?: string;
  flops?: number;
  /** Read and written. */
  bytes?: number;
}

export interface KernelTime {
  kernel: string;
  calls: number;
  ms: number;
}

/** The methods of a Stopwatch, which the driver calls through messages. */
export interface Commands {
  start(id: EntrantId, threads: number): Promise<EntrantInfo>;
  /** The inputs that a user's model declares. */
  inspect(source: ModelSource): Promise<ModelInput[]>;
  /** Replaces the last job, and runs it once. */
  load(job: Job): Promise<FirstRun>;
  /** The milliseconds of a run, for each sample taken in about `budgetMs`. */
  sample(budgetMs: number): Promise<number[]>;
  profile(): Promise<KernelTime[]>;
  /** The most memory that the entrant's process has held, where the host tells. */
  peakBytes(): Promise<number | undefined>;
}

export interface Request {
  command: keyof Commands;
  args: unknown[];
}
export type Reply = { result: unknown } | { error: string; isHostFault?: boolean };

/** One worker or process, with at most one request in flight. */
export interface Channel {
  send(request: Request): Promise<Reply>;
  close(): void;
}

export const messageOf = (error: unknown): string => (error as Error | undefined)?.message ?? String(error);
