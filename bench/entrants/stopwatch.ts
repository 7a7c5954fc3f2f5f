// The entrant's side of a benchmark: it runs one job at a time, and times it.
import { formatOf, messageOf } from '../protocol';
import type {
  Commands,
  EntrantId,
  EntrantInfo,
  FirstRun,
  Job,
  KernelTime,
  ModelInput,
  ModelSource,
  Reply,
  Request,
} from '../protocol';
import { workloadOf } from '../workloads';
import { startLiteRt, startOrt } from './file_runtimes';
import type { Host, Loaded, Runtime } from './host';
import { startTfjs } from './tfjs_runtimes';
import { inputsOf } from './user_model';

/** A browser's clock may tick only each millisecond, so a short run is repeated within a sample. */
const SAMPLE_MS = 10;
const CALLS_BEFORE_REPLAY = 3;
const SHORTEST_RUN_MS = 0.0005;

function startRuntime(host: Host, id: EntrantId, threads: number): Promise<Runtime> {
  if (id === 'ort') return startOrt(host, threads);
  return id === 'litert' ? startLiteRt(host, threads) : startTfjs(host, id, threads);
}

/** A published file is fetched only now, and is then like one that the user has brought. */
async function withFile(host: Host, job: Job): Promise<Job> {
  const file = 'workload' in job && workloadOf(job.workload).file;
  if (!file) return job;
  const source = { format: formatOf(file.path)!, bytes: await host.published(file.path), besides: {} };
  return { model: { name: file.name, source, inputs: [{ name: file.input, shape: file.shape, dtype: 'float32' }] } };
}

export class Stopwatch implements Commands {
  private runtime!: Runtime;
  private job: Loaded | undefined;
  private lastMs = 0;

  constructor(private readonly host: Host) {}

  async answer({ command, args }: Request): Promise<Reply> {
    try {
      return { result: await (this[command] as (...values: unknown[]) => Promise<unknown>)(...args) };
    } catch (error) {
      const download = this.host.downloadProblem?.();
      return { error: download ?? messageOf(error), isHostFault: download !== undefined };
    }
  }

  async start(id: EntrantId, threads: number): Promise<EntrantInfo> {
    this.runtime = await startRuntime(this.host, id, threads);
    return { threads: this.runtime.threads, detail: this.runtime.detail };
  }

  inspect(source: ModelSource): Promise<ModelInput[]> {
    return inputsOf(this.host, source);
  }

  async load(given: Job): Promise<FirstRun> {
    await this.job?.dispose();
    this.job = undefined;
    const job = await withFile(this.host, given);
    const loadStart = performance.now();
    const { run, explain, shapes, outputNames, flops, inputBytes } = (this.job = await this.runtime.load(job));
    const start = performance.now();
    let values = await run();
    const firstMs = performance.now() - start;
    const firstResultMs = 'model' in job ? start - loadStart + firstMs : undefined;
    for (let i = 0; explain && i < CALLS_BEFORE_REPLAY; i++) values = await run();
    this.lastMs = Math.max(firstMs, 1);
    const outputBytes = values.reduce((sum, output) => sum + (output as Float32Array).byteLength, 0);
    const outputs = values.map((output) => Float32Array.from(output, Number));
    const bytes = inputBytes && inputBytes + outputBytes;
    return { firstMs, firstResultMs, outputs, outputNames, shapes, explanation: explain?.(), flops, bytes };
  }

  async sample(budgetMs: number): Promise<number[]> {
    const { run, runUnread } = this.job!;
    const samples: number[] = [];
    const end = performance.now() + budgetMs;
    do {
      const runs = Math.ceil(SAMPLE_MS / Math.max(this.lastMs, SHORTEST_RUN_MS));
      const start = performance.now();
      // The last run is always read back, which also waits for a GPU to finish those before it.
      for (let i = 1; i < runs; i++) {
        if (runUnread) runUnread();
        else await run();
      }
      await run();
      const elapsed = performance.now() - start;
      this.lastMs = elapsed / runs;
      if (elapsed >= SAMPLE_MS / 2) samples.push(this.lastMs);
    } while (performance.now() < end || samples.length === 0);
    return samples;
  }

  async peakBytes(): Promise<number | undefined> {
    return this.host.peakBytes?.();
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
