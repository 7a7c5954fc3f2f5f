// The runtimes that take model files: ONNX Runtime Web and LiteRT.js. A generated network reaches them as a file too.
import { valuesOf } from '../model_inputs';
import type { Network } from '../networks/network';
import { toOnnx } from '../networks/to_onnx';
import { toTflite } from '../networks/to_tflite';
import type { Job } from '../protocol';
import { SIZES, workloadOf } from '../workloads';
import type { Host, Runtime } from './host';

interface FileJob {
  bytes: Uint8Array;
  besides: Record<string, Uint8Array>;
  inputs: { name: string; shape: number[]; values: Float32Array }[];
  flops?: number;
}

function fileOf(job: Job, convert: (network: Network) => Uint8Array): FileJob {
  if ('model' in job && job.model.source.format !== 'tfjs') {
    const inputs = job.model.inputs.map((input, seed) => ({
      name: input.name,
      shape: input.shape as number[],
      values: valuesOf(input, seed),
    }));
    return { ...job.model.source, inputs };
  }
  const network = 'workload' in job && workloadOf(job.workload).network?.(SIZES[job.size]);
  if (!network) throw new Error('it runs whole networks and its own files only');
  const { weights, shape } = network.input;
  const inputs = [{ name: 'x', shape, values: weights as Float32Array }];
  return { bytes: convert(network), besides: {}, inputs, flops: network.flops };
}

export async function startOrt(host: Host, threads: number): Promise<Runtime> {
  const ort = await host.ort();
  ort.env.wasm.numThreads = typeof SharedArrayBuffer === 'function' ? threads : 1;
  return {
    threads: ort.env.wasm.numThreads,
    detail: ort.env.versions.common,
    async load(job) {
      const { bytes, besides, inputs, flops } = fileOf(job, toOnnx);
      const externalData = Object.entries(besides).map(([path, data]) => ({ path, data }));
      const session = await ort.InferenceSession.create(bytes, { graphOptimizationLevel: 'all', externalData });
      const feeds = inputs.map(({ name, shape, values }) => {
        const { type } = session.inputMetadata.find((input) => input.name === name) as { type: 'float32' };
        // Given a plain array, it makes the typed one that the type needs.
        return [name, new ort.Tensor(type, type === 'float32' ? values : Array.from(values), shape)];
      });
      const outputNames = [...session.outputNames];
      return {
        async run() {
          const outputs = await session.run(Object.fromEntries(feeds));
          return outputNames.map((name) => outputs[name].data as Float32Array);
        },
        dispose: () => session.release(),
        shapes: inputs.map(({ shape }) => shape),
        outputNames,
        flops,
      };
    },
  };
}

export async function startLiteRt(host: Host, wanted: number): Promise<Runtime> {
  const { litert, threads } = await host.litert(wanted);
  return {
    threads,
    detail: 'XNNPACK',
    async load(job) {
      const { bytes, inputs, flops } = fileOf(job, toTflite);
      const model = await litert.loadAndCompile(bytes, { accelerator: 'wasm', cpuOptions: { numThreads: threads } });
      const feeds = model.getInputDetails().map(({ name, dtype }, i) => {
        const { shape, values } = inputs.find((input) => input.name === name) ?? inputs[i];
        const type = { int32: Int32Array, uint8: Uint8Array }[dtype as string] ?? Float32Array;
        return { shape, values: new type(values) };
      });
      return {
        async run() {
          const tensors = feeds.map(({ values, shape }) => new litert.Tensor(values, shape));
          const outputs = await model.run(tensors);
          const values = outputs.map((output) => output.toTypedArray());
          for (const tensor of [...tensors, ...outputs]) tensor.delete();
          return values;
        },
        dispose: () => model.delete(),
        shapes: inputs.map(({ shape }) => shape),
        outputNames: model.getOutputDetails().map(({ name }) => name),
        flops,
      };
    },
  };
}
