// Starts each runtime the way that its own documentation says, and loads a job into it.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { Network } from '../networks/network';
import { toOnnx } from '../networks/to_onnx';
import { toTflite } from '../networks/to_tflite';
import { isCompiled, type EntrantId, type EntrantInfo, type Job } from '../protocol';
import type { Tfjs } from '../values';
import { idOf, SIZES, WORKLOADS, type Prepared, type Workload } from '../workloads';
import type { Explanation, Host, OurPackage, Task } from './host';
import { loadUserModel } from './user_model';

export interface Loaded {
  /** Runs the job, and reads all outputs back. */
  run(): Promise<ArrayLike<number>[]>;
  /** For a single op, which may take far less time than reading its output does. */
  runUnread?(): void;
  dispose(): unknown;
  /** For a compiled entrant. */
  explain?(): string;
  shapes: number[][];
  flops?: number;
  inputBytes?: number;
}

export interface Runtime extends EntrantInfo {
  load(job: Job): Promise<Loaded>;
}

function workloadOf(id: string): Workload {
  const workload = WORKLOADS.find((candidate) => idOf(candidate) === id);
  if (!workload) throw new Error(`there is no workload ${id}`);
  return workload;
}

function networkOf(job: Job): Network {
  const network = 'workload' in job && workloadOf(job.workload).network?.(SIZES[job.size]);
  if (!network) throw new Error('it runs the whole networks only');
  return network;
}

function describe({ compiled, reason, ops, passes, peakBytes }: Explanation): string {
  return compiled
    ? `${ops} ops replay as ${passes} passes, in ${(peakBytes / 2 ** 20).toFixed(1)} MiB`
    : `not compiled: ${reason}`;
}

/** `ours` is given for a compiled entrant. */
function loadWorkload(tfjs: Tfjs, prepared: Prepared, ours: OurPackage | undefined): Task {
  const compiled = ours?.compile(prepared.run);
  const run = compiled ?? prepared.run;
  return {
    ...prepared,
    run: () => tfjs.tf.tidy(() => run(prepared.feed())),
    explain: compiled?.explain,
    dispose: () => (compiled?.dispose(), prepared.dispose?.()),
  };
}

async function startTfjs(host: Host, id: Exclude<EntrantId, 'ort' | 'litert'>, threads: number): Promise<Runtime> {
  const tfjs = host.tfjs();
  const { tf } = tfjs;
  const wasm = host.backend(id === 'compiled' || id === 'reduced' ? 'cwasm' : id, threads);
  const ours = isCompiled(id) ? (wasm as OurPackage) : undefined;
  wasm?.setThreadsCount(threads);
  if (id === 'wasm' && threads === 1) tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
  if (id === 'reduced') tf.env().set('WASM_ALLOW_REDUCED_PRECISION', true);
  const started = await tf.setBackend(wasm ? 'wasm' : id);
  const info = wasm?.getBackendInfo?.();
  if (!started) throw new Error(info?.error ?? 'it cannot start here');
  return {
    threads: wasm?.getThreadsCount() ?? 1,
    detail: [wasm?.version_wasm ?? tf.version_core, ...(info ? [info.binary, ...info.reasons] : [])].join('; '),
    // A failure leaves the scope open, but the driver then replaces the entrant.
    async load(job) {
      tf.engine().startScope();
      const task =
        'model' in job
          ? await loadUserModel(tfjs, job.model, ours)
          : loadWorkload(tfjs, workloadOf(job.workload).prepare(tfjs, SIZES[job.size]), ours);
      const { explain } = task;
      return {
        ...task,
        runUnread: task.inputBytes ? () => tf.dispose(task.run() as Tensor) : undefined,
        async run() {
          const outputs = [await task.run()].flat();
          const values = outputs.filter(({ dtype }) => dtype !== 'string').map((output) => output.dataSync());
          tf.dispose(outputs);
          return values;
        },
        explain: explain && (() => describe(explain())),
        dispose: () => (task.dispose(), tf.engine().endScope()),
      };
    },
  };
}

async function startOrt(host: Host, threads: number): Promise<Runtime> {
  const ort = await host.ort();
  ort.env.wasm.numThreads = typeof SharedArrayBuffer === 'function' ? threads : 1;
  return {
    threads: ort.env.wasm.numThreads,
    detail: ort.env.versions.common,
    async load(job) {
      const network = networkOf(job);
      const { weights, shape } = network.input;
      const session = await ort.InferenceSession.create(toOnnx(network), { graphOptimizationLevel: 'all' });
      return {
        run: async () =>
          Object.values(await session.run({ x: new ort.Tensor(weights, shape) })).map(
            ({ data }) => data as Float32Array,
          ),
        dispose: () => session.release(),
        shapes: [shape],
        flops: network.flops,
      };
    },
  };
}

async function startLiteRt(host: Host, wanted: number): Promise<Runtime> {
  const { litert, threads } = await host.litert(wanted);
  return {
    threads,
    detail: 'XNNPACK',
    async load(job) {
      const network = networkOf(job);
      const { weights, shape } = network.input;
      const model = await litert.loadAndCompile(toTflite(network), {
        accelerator: 'wasm',
        cpuOptions: { numThreads: threads },
      });
      return {
        async run() {
          const x = new litert.Tensor(weights as Float32Array<ArrayBuffer>, shape);
          const outputs = await model.run(x);
          const values = outputs.map((output) => output.toTypedArray());
          for (const tensor of [x, ...outputs]) tensor.delete();
          return values;
        },
        dispose: () => model.delete(),
        shapes: [shape],
        flops: network.flops,
      };
    },
  };
}

export function startRuntime(host: Host, id: EntrantId, threads: number): Promise<Runtime> {
  if (id === 'ort') return startOrt(host, threads);
  return id === 'litert' ? startLiteRt(host, threads) : startTfjs(host, id, threads);
}
