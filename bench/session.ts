// The method of a benchmark: a first run whose outputs are compared, a warm-up, then alternating rounds.
import { ENTRANTS, messageOf, takesNetworksOnly } from './protocol';
import type { Channel, Commands, EntrantId, EntrantInfo, FirstRun, Job } from './protocol';
import type { Result } from './results';

const WARM_UP_MS = 100;
const ROUNDS = 5;
const ROUND_MS = 40;
/** An entrant whose run takes longer than this gets no warm-up, and one round. */
const SLOW_MS = 1500;
/** Lets the spinning threads of one entrant fall asleep before the next is timed. */
const PAUSE_MS = 30;
/** As a share of the largest value of an output. */
const TOLERANCE = 1e-3;

/** Why `actual` is not `expected`, if it is not. */
export function disagreement(actual: Float32Array[], expected: Float32Array[]): string | undefined {
  if (actual.map(({ length }) => length).join() !== expected.map(({ length }) => length).join()) {
    return 'its outputs have other sizes';
  }
  for (const [k, wanted] of expected.entries()) {
    const scale = wanted.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most), 0);
    const i = wanted.findIndex(
      (value, at) => !Object.is(value, actual[k][at]) && !(Math.abs(value - actual[k][at]) <= TOLERANCE * scale),
    );
    if (i >= 0) return `element ${i} is ${actual[k][i].toPrecision(6)}, not ${wanted[i].toPrecision(6)}`;
  }
  return undefined;
}

function statistics(samples: number[], { flops, bytes }: FirstRun): Partial<Result> {
  const sorted = [...samples].sort((a, b) => a - b);
  const quantile = (q: number): number => sorted[Math.round(q * (sorted.length - 1))];
  const [bestMs, medianMs] = [sorted[0], quantile(0.5)];
  const spread = sorted.length > 1 ? (quantile(0.75) - quantile(0.25)) / medianMs : undefined;
  const rate = flops ? { gflops: flops / bestMs / 1e6 } : bytes ? { gbPerSecond: bytes / bestMs / 1e6 } : {};
  return { bestMs, medianMs, spread, ...rate };
}

interface Entry {
  result: Result;
  first?: FirstRun;
  samples: number[];
}

export class Session {
  readonly entrants: Partial<Record<EntrantId, EntrantInfo>> = {};
  private readonly channels = new Map<EntrantId, Channel>();
  private stopped = false;

  constructor(
    private readonly openChannel: () => Channel,
    private readonly threads: number,
    private readonly onProgress: (text: string) => void = () => {},
  ) {}

  async start(id: EntrantId): Promise<void> {
    this.channels.set(id, this.openChannel());
    this.entrants[id] = await this.ask(id, 'start', id, this.threads);
  }

  /** Starts the entrant if need be. One that fails is replaced, since its heap may be damaged. */
  async ask<C extends keyof Commands>(
    id: EntrantId,
    command: C,
    ...args: Parameters<Commands[C]>
  ): Promise<Awaited<ReturnType<Commands[C]>>> {
    if (this.stopped) throw new Error('stopped');
    if (!this.channels.has(id)) await this.start(id);
    const reply = await this.channels.get(id)!.send({ command, args });
    if ('result' in reply) return reply.result as Awaited<ReturnType<Commands[C]>>;
    this.channels.get(id)?.close();
    this.channels.delete(id);
    throw new Error(reply.error);
  }

  /** Ends every entrant. A measurement under way gives no results. */
  stop(): void {
    this.stopped = true;
    for (const channel of this.channels.values()) channel.close();
  }

  async measure(job: Job, entrants: EntrantId[]): Promise<Result[]> {
    const [workload, size] = 'model' in job ? [job.model.name, ''] : [job.workload, job.size];
    const isNetwork = 'workload' in job && workload.startsWith('network/');
    const entries = entrants
      .filter((id) => isNetwork || !takesNetworksOnly(id))
      .map((entrant): Entry => ({ result: { workload, size, entrant, status: 'ok' }, samples: [] }));
    const forEachOk = async (
      stage: string,
      order: Entry[],
      step: (entry: Entry, id: EntrantId) => Promise<unknown>,
    ): Promise<void> => {
      for (const entry of order.filter(({ result }) => result.status === 'ok')) {
        if (this.stopped) return;
        this.onProgress(`${workload} ${size}: ${stage}, ${ENTRANTS[entry.result.entrant]}`);
        await step(entry, entry.result.entrant).catch((error) =>
          Object.assign(entry.result, { status: 'unsupported', problem: messageOf(error).split('\n')[0] }),
        );
        if (this.threads > 1) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      }
    };

    await forEachOk('first run', entries, async (entry, id) => (entry.first = await this.ask(id, 'load', job)));
    await this.markWrong(job, entries);
    const quick = entries.filter(({ first }) => first && first.firstMs < SLOW_MS);
    await forEachOk('warm-up', quick, (_, id) => this.ask(id, 'sample', WARM_UP_MS));
    for (let round = 0; round < ROUNDS; round++) {
      const order = round === 0 ? entries : round % 2 ? [...quick].reverse() : quick;
      await forEachOk(`round ${round + 1}`, order, async ({ samples }, id) =>
        samples.push(...(await this.ask(id, 'sample', ROUND_MS))),
      );
    }
    if ('model' in job)
      await forEachOk('kernels', entries, async ({ result }, id) => (result.kernels = await this.ask(id, 'profile')));
    return this.stopped ? [] : this.summarise(entries);
  }

  /** The cpu backend is the judge. It is slow, so it is only called in when the others are not at one. */
  private async markWrong(job: Job, entries: Entry[]): Promise<void> {
    const ran = entries.flatMap(({ result, first }) => (first ? [{ result, outputs: first.outputs }] : []));
    let reference = ran.find(({ result }) => result.entrant === 'cpu')?.outputs;
    if (this.stopped) return;
    if (!reference) {
      if (ran.length !== 1 && ran.every(({ outputs }) => !disagreement(outputs, ran[0].outputs))) return;
      this.onProgress('Computing the expected outputs on the cpu backend');
      reference = (await this.ask('cpu', 'load', job).catch(() => undefined))?.outputs;
    }
    for (const { result, outputs } of ran) {
      const problem = reference ? disagreement(outputs, reference) : 'the cpu backend cannot run this to check it';
      if (problem) Object.assign(result, { status: reference ? 'wrong' : 'unsupported', problem });
    }
  }

  private summarise(entries: Entry[]): Result[] {
    const elements = entries.find(({ first }) => first)?.first?.elements;
    const results = entries.map(({ result, first, samples }): Result => {
      const times = first && result.status === 'ok' ? { firstMs: first.firstMs, ...statistics(samples, first) } : {};
      return { ...result, elements, threads: this.entrants[result.entrant]?.threads, ...times };
    });
    const ours = results.find(({ entrant }) => entrant === 'cwasm')?.bestMs;
    for (const result of results) {
      if (ours && result.bestMs && result.entrant !== 'cwasm') result.speedup = result.bestMs / ours;
    }
    return results;
  }
}
