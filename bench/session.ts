// The method of a benchmark: a first run whose outputs are compared, a warm-up, then alternating rounds.
import { absenceFrom, ENTRANTS, formatOf, isCompiled, messageOf } from './protocol';
import type { Channel, Commands, EntrantId, EntrantInfo, FirstRun, Job, ModelInput, ModelSource } from './protocol';
import { share, type Result } from './results';
import { differenceOf, pairedRatio, quantile } from './statistics';
import { sizeOf } from './values';

const WARM_UP_MS = 100;
const ROUNDS = 9;
const ROUND_MS = 40;
/** An entrant whose run takes longer than this gets no warm-up, and one round. */
const SLOW_MS = 1500;
/** Lets the spinning threads of one entrant fall asleep before the next is timed. */
const PAUSE_MS = 30;
/** The interquartile range of the rounds' best times, over their median, from which a measurement counts as noisy. */
const NOISY = 0.2;
/** As a share of the largest value of an output. */
const toleranceOf = (id: EntrantId): number => (id === 'reduced' ? 3e-2 : 1e-3);

/** The entrant could not be downloaded, which says nothing about the device. */
class HostFault extends Error {}

interface Entry {
  result: Result;
  first?: FirstRun;
  samples: number[];
  /** The best time of each round. */
  rounds: number[];
}

function statistics({ samples, rounds, first }: Entry): Partial<Result> {
  if (samples.length === 0) return {};
  const { flops, bytes } = first!;
  const [bestMs, medianMs] = [quantile(samples, 0), quantile(rounds, 0.5)];
  const spread = samples.length > 1 ? (quantile(samples, 0.75) - quantile(samples, 0.25)) / medianMs : undefined;
  const rate = flops ? { gflops: flops / bestMs / 1e6 } : bytes ? { gbPerSecond: bytes / bestMs / 1e6 } : {};
  const isNoisy = quantile(rounds, 0.75) - quantile(rounds, 0.25) > NOISY * medianMs;
  return { bestMs, medianMs, spread, isNoisy, ...rate };
}

/** A run's outputs, by name if both runs have the same names, and else as they are. */
function inOrderOf({ outputNames: wanted }: FirstRun, { outputs, outputNames = [] }: FirstRun): Float32Array[] {
  const matches = wanted?.every((name) => outputNames.includes(name)) && new Set(wanted).size === outputs.length;
  return matches ? wanted!.map((name) => outputs[outputNames.indexOf(name)]) : outputs;
}

/** Reduced precision does not compete for the first place, unless it is alone. */
function addRatios(timed: Entry[]): void {
  const rivals = timed.length > 1 ? timed.filter(({ result }) => result.entrant !== 'reduced') : timed;
  const fastest = rivals.reduce(
    (best, entry) => (pairedRatio(entry.rounds, best.rounds) < 1 ? entry : best),
    rivals[0],
  );
  const ours =
    timed.find(({ result }) => result.entrant === 'cwasm') ?? timed.find(({ result }) => result.entrant === 'compiled');
  for (const entry of timed) {
    entry.result.isFastest = entry === fastest;
    entry.result.overFastest = pairedRatio(entry.rounds, fastest.rounds);
    if (ours && entry !== ours) entry.result.speedup = pairedRatio(entry.rounds, ours.rounds);
  }
}

export class Session {
  readonly entrants: Partial<Record<EntrantId, EntrantInfo>> = {};
  private readonly channels = new Map<EntrantId, Channel>();
  /** One that could not start is not tried again for each job. */
  private readonly failedStarts = new Map<EntrantId, unknown>();
  private stopped = false;

  /** `onProgress` also gets the share of the job that is done. */
  constructor(
    private readonly openChannel: () => Channel,
    private readonly threads: number,
    private readonly onProgress: (text: string, share: number) => void = () => {},
  ) {}

  async start(id: EntrantId): Promise<void> {
    if (this.failedStarts.has(id)) throw this.failedStarts.get(id);
    this.channels.set(id, this.openChannel());
    try {
      this.entrants[id] = await this.ask(id, 'start', id, this.threads);
    } catch (error) {
      this.failedStarts.set(id, error);
      throw error;
    }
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
    throw reply.isHostFault ? new HostFault(reply.error) : new Error(reply.error);
  }

  /** Ends every entrant. A measurement under way gives only its first runs. */
  stop(): void {
    this.stopped = true;
    for (const channel of this.channels.values()) channel.close();
  }

  async measure(job: Job, entrants: EntrantId[]): Promise<Result[]> {
    const [workload, size] = 'model' in job ? [job.model.name, ''] : [job.workload, job.size];
    const entries = entrants
      .filter((id) => !absenceFrom(job, id))
      .map((entrant): Entry => ({ result: { workload, size, entrant, status: 'ok' }, samples: [], rounds: [] }));
    let stages = 0;
    const forEachOk = async (
      stage: string,
      order: Entry[],
      step: (entry: Entry, id: EntrantId) => Promise<unknown>,
    ): Promise<void> => {
      for (const [index, entry] of order.entries()) {
        if (this.stopped || entry.result.status !== 'ok') continue;
        const done = (stages + index / order.length) / (ROUNDS + 3);
        this.onProgress(`${`${workload} ${size}`.trim()}: ${stage}, ${ENTRANTS[entry.result.entrant]}`, done);
        await step(entry, entry.result.entrant).catch((error) => {
          const status = error instanceof HostFault ? 'failed' : 'unsupported';
          if (!this.stopped) Object.assign(entry.result, { status, problem: messageOf(error).split('\n')[0] });
        });
        if (this.threads > 1) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      }
      stages++;
    };

    await forEachOk('first run', entries, async (entry, id) => (entry.first = await this.ask(id, 'load', job)));
    await this.compareOutputs(job, entries);
    const quick = entries.filter(({ first }) => first && first.firstMs < SLOW_MS);
    await forEachOk('warm-up', quick, (_, id) => this.ask(id, 'sample', WARM_UP_MS));
    for (let round = 0; round < ROUNDS; round++) {
      const order = round === 0 ? entries : round % 2 ? [...quick].reverse() : quick;
      await forEachOk(`round ${round + 1} of ${ROUNDS}`, order, async ({ samples, rounds }, id) => {
        const times = await this.ask(id, 'sample', ROUND_MS);
        samples.push(...times);
        rounds.push(Math.min(...times));
      });
    }
    const isWhole = !this.stopped;
    await forEachOk('details', entries, async ({ result }, id) => {
      result.peakBytes = await this.ask(id, 'peakBytes');
      // Under a profile a compiled function runs plainly.
      if ('model' in job && job.model.source.format === 'tfjs' && !isCompiled(id))
        result.kernels = await this.ask(id, 'profile');
    });
    return this.summarise(entries, isWhole);
  }

  /**
   * The cpu backend is the judge. It is slow, so it is only called in when the others are not at one. A user's model may
   * be random, or turn a rounding error into another class, and the judge runs no files. So those are timed however far
   * their outputs differ, and a file's are compared with those of the runtime that it was made for.
   */
  private async compareOutputs(job: Job, entries: Entry[]): Promise<void> {
    const ran = entries.flatMap(({ result, first }) => (first ? [{ result, id: result.entrant, first }] : []));
    if (ran.length === 0) return;
    const isJudged = 'workload' in job && !formatOf(job.workload);
    let reference =
      ran.find(({ id }) => id === 'cpu') ??
      ran.find(({ id }) => !isJudged && (id === 'ort' || id === 'litert')) ??
      ran.find(({ id }) => id !== 'reduced') ??
      ran[0];
    const differenceTo = ({ first }: (typeof ran)[0]): number =>
      differenceOf(inOrderOf(reference.first, first), reference.first.outputs);
    const agrees = (entry: (typeof ran)[0]): boolean => differenceTo(entry) <= toleranceOf(entry.id);
    const hasWitness = ran.length > 1 && ran.every(agrees);
    if (isJudged && reference.id !== 'cpu' && !hasWitness && !this.stopped) {
      this.onProgress('Computing the expected outputs on the cpu backend', 1 / (ROUNDS + 3));
      const first = await this.ask('cpu', 'load', job).catch(() => undefined);
      if (first) reference = { ...reference, id: 'cpu', first };
      const problem = 'the cpu backend cannot run this to check it';
      if (!first && !this.stopped)
        return ran.forEach(({ result }) => Object.assign(result, { status: 'unsupported', problem }));
    }
    for (const entry of ran.filter(({ id }) => id !== reference.id)) {
      const difference = differenceTo(entry);
      Object.assign(entry.result, { difference, comparedWith: reference.id });
      if (!isJudged || agrees(entry) || this.stopped) continue;
      const problem = `its outputs differ from the cpu backend's by ${share(difference)} of the largest`;
      Object.assign(entry.result, { status: 'wrong', problem });
    }
  }

  private summarise(entries: Entry[], isWhole: boolean): Result[] {
    const shapes = entries.find(({ first }) => first)?.first?.shapes;
    const input = shapes?.map((shape) => shape.join('×')).join(', ');
    const elements = shapes?.reduce((sum, shape) => sum + sizeOf(shape), 0);
    if (isWhole) addRatios(entries.filter(({ result }) => result.status === 'ok'));
    return entries.map((entry): Result => {
      const { result, first } = entry;
      const known = { ...result, input, elements, ...this.entrants[result.entrant] };
      if (result.status !== 'ok') return known;
      const { firstMs, firstResultMs, explanation } = first ?? {};
      const steady = isWhole ? statistics(entry) : { status: 'stopped' as const };
      return { ...known, firstMs, firstResultMs, explanation, ...steady };
    });
  }
}

/** The inputs that a user's model declares. It loads in an entrant of its own, so that no timed one is warm from it. */
export async function inspect(openChannel: () => Channel, name: string, source: ModelSource): Promise<ModelInput[]> {
  const session = new Session(openChannel, 1);
  try {
    return await session.ask(source.format === 'tfjs' ? 'cpu' : 'compiled', 'inspect', source);
  } catch (error) {
    throw new Error(`${name} does not load: ${messageOf(error)}`);
  } finally {
    session.stop();
  }
}
