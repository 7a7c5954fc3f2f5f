// Starts each runtime the way that its own documentation says, and loads a job into it.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { Network } from '../networks/network';
import { toOnnx } from '../networks/to_onnx';
import { toTflite } from '../networks/to_tflite';
import type { EntrantId, EntrantInfo, Job } from '../protocol';
import { sizeOf } from '../values';
import { idOf, SIZES, WORKLOADS, type Workload } from '../workloads';
import type { Host } from './host';
import { prepareUserModel } from './user_model';

export interface Loaded {
  /** Runs the job, and reads all outputs back. */
  run(): Promise<ArrayLike<number>[]>;
  /** For a single op, which may take far less time than reading its output does. */
  runUnread?(): void;
  dispose(): unknown;
  elements: number;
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

async function startTfjs(host: Host, id: 'cpu' | 'cwasm' | 'wasm' | 'webgl', threads: number): Promise<Runtime> {
  const tfjs = host.tfjs();
  const { tf } = tfjs;
  const wasm = host.backend(id, threads);
  wasm?.setThreadsCount(threads);
  if (id === 'wasm' && threads === 1) tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
  if (!(await tf.setBackend(wasm ? 'wasm' : id))) throw new Error('it cannot start here');
  const info = wasm?.getBackendInfo?.();
  return {
    threads: wasm?.getThreadsCount() ?? 1,
    detail: [wasm?.version_wasm ?? tf.version_core, ...(info ? [info.binary, ...info.reasons] : [])].join('; '),
    async load(job) {
      tf.engine().startScope();
      const prepared = await (async () =>
        'model' in job
          ? prepareUserModel(tfjs, job.model)
          : workloadOf(job.workload).prepare(tf, SIZES[job.size]))().catch((error) => {
        tf.engine().endScope();
        throw error;
      });
      return {
        ...prepared,
        runUnread: 'inputBytes' in prepared ? () => tf.tidy(() => void prepared.run()) : undefined,
        async run() {
          const outputs = [
            await ('runAsync' in prepared ? prepared.runAsync() : tf.tidy(prepared.run)),
          ].flat() as Tensor[];
          const values = outputs.filter(({ dtype }) => dtype !== 'string').map((output) => output.dataSync());
          tf.dispose(outputs);
          return values;
        },
        dispose() {
          if ('runAsync' in prepared) prepared.dispose();
          tf.engine().endScope();
        },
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
        elements: sizeOf(shape),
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
        elements: sizeOf(shape),
        flops: network.flops,
      };
    },
  };
}

export function startRuntime(host: Host, id: EntrantId, threads: number): Promise<Runtime> {
  if (id === 'ort') return startOrt(host, threads);
  return id === 'litert' ? startLiteRt(host, threads) : startTfjs(host, id, threads);
}
