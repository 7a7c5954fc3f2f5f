// The entrant's side of a benchmark: it runs one job at a time, and times it.
import type { io } from '@tensorflow/tfjs-core';
import { messageOf } from '../protocol';
import type {
  Commands,
  EntrantId,
  EntrantInfo,
  FirstRun,
  Job,
  KernelTime,
  ModelInput,
  Reply,
  Request,
} from '../protocol';
import type { Host } from './host';
import { startRuntime, type Loaded, type Runtime } from './runtimes';
import { inputsOf } from './user_model';

/** A browser's clock may tick only each millisecond, so a short run is repeated within a sample. */
const SHORTEST_SAMPLE_MS = 10;

export class Stopwatch implements Commands {
  private runtime!: Runtime;
  private job: Loaded | undefined;

  constructor(private readonly host: Host) {}

  async answer({ command, args }: Request): Promise<Reply> {
    try {
      return { result: await (this[command] as (...values: unknown[]) => Promise<unknown>)(...args) };
    } catch (error) {
      return { error: messageOf(error) };
    }
  }

  async start(id: EntrantId, threads: number): Promise<EntrantInfo> {
    this.runtime = await startRuntime(this.host, id, threads);
    return { threads: this.runtime.threads, detail: this.runtime.detail };
  }

  inspect(artifacts: io.ModelArtifacts): Promise<ModelInput[]> {
    return inputsOf(this.host.tfjs(), artifacts);
  }

  async load(job: Job): Promise<FirstRun> {
    await this.job?.dispose();
    this.job = undefined;
    const { run, elements, flops, inputBytes } = (this.job = await this.runtime.load(job));
    const start = performance.now();
    const values = await run();
    const firstMs = performance.now() - start;
    const outputBytes = values.reduce((sum, output) => sum + (output as Float32Array).byteLength, 0);
    const outputs = values.map((output) => Float32Array.from(output));
    return { firstMs, outputs, elements, flops, bytes: inputBytes && inputBytes + outputBytes };
  }

  async sample(budgetMs: number): Promise<number[]> {
    const samples: number[] = [];
    const end = performance.now() + budgetMs;
    do {
      const start = performance.now();
      let [runs, elapsed] = [0, 0];
      for (; elapsed < SHORTEST_SAMPLE_MS; runs++, elapsed = performance.now() - start) await this.job!.run();
      samples.push(elapsed / runs);
    } while (performance.now() < end);
    return samples;
  }

  async profile(): Promise<KernelTime[]> {
    const { tf } = this.host.tfjs();
    const { kernels } = await tf.profile(() => this.job!.run().then(() => {}));
    const totals = new Map<string, KernelTime>();
    for (const { name, kernelTimeMs } of kernels) {
      // A fused op is listed twice: as its kernel, and as the wrapper that holds its gradient.
      if (!tf.getKernel(name, tf.getBackend()) || typeof kernelTimeMs !== 'number') continue;
      const { calls = 0, ms = 0 } = totals.get(name) ?? {};
      totals.set(name, { kernel: name, calls: calls + 1, ms: ms + kernelTimeMs });
    }
    return [...totals.values()].sort((a, b) => b.ms - a.ms);
  }
}
