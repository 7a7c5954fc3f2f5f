// The headline: who is fastest, in a few sentences.
import { ENTRANTS, isCompiled, type EntrantId } from '../protocol';
import { contestOf, groupBy, share, times, type Result } from '../results';

/** A smaller lead is within what repeats from run to run. */
const TIE = 1.05;

const packageOf = (id: EntrantId): EntrantId => (isCompiled(id) ? 'cwasm' : id);

function range(ratios: number[]): string {
  const [low, high] = [Math.min(...ratios), Math.max(...ratios)].map(times);
  return low === high ? low : `${low} to ${high}`;
}

/** What the contests are, in the plural. */
function unitOf(contests: Result[][]): string {
  const workloads = new Set(contests.map(([{ workload }]) => workload)).size;
  if (workloads === contests.length) return 'workloads';
  return workloads === 1 ? 'sizes' : 'combinations of workload and size';
}

function leadSentences(contests: Result[][]): string[] {
  const packages = new Set(contests.flat().map(({ entrant }) => packageOf(entrant)));
  // Our entrants are one runtime, unless no other takes part.
  const [teamOf, team] = packages.size > 1 ? [packageOf, 'runtime'] : [(id: EntrantId) => id, 'entrant'];
  const wins = contests.flatMap((rows) => {
    const winner = rows.find(({ isFastest }) => isFastest)?.entrant;
    const others = rows.filter(
      ({ entrant, status }) => winner && status === 'ok' && entrant !== 'reduced' && teamOf(entrant) !== teamOf(winner),
    );
    return others.length > 0 ? [{ winner: winner!, lead: Math.min(...others.map((row) => row.overFastest!)) }] : [];
  });
  const where = (count: number): string => {
    if (contests.length === 1) return 'here';
    const all = count === 2 ? 'both' : `all ${count}`;
    return `on ${count === contests.length ? all : `${count} of ${contests.length}`} ${unitOf(contests)}`;
  };
  const sentences = groupBy(wins, ({ winner, lead }) => (lead < TIE ? 'tie' : winner))
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([winner, won]) => {
      if (winner === 'tie') return `The fastest two are within 5% of each other ${where(won.length)}.`;
      const name = ENTRANTS[winner as EntrantId].replace(/,.*/, '$&,');
      return `${name} is fastest ${where(won.length)}, at ${range(won.map(({ lead }) => lead))} the speed of the next ${team}.`;
    });
  const alone = contests.length - wins.length;
  return alone > 0 ? [...sentences, `No second ${team} has a time ${where(alone)}.`] : sentences;
}

export function verdictOf(results: Result[]): string {
  const finished = results.filter(({ status }) => status !== 'stopped');
  const timed = finished.filter(({ status }) => status === 'ok');
  if (timed.length === 0) return '';
  const sentences = leadSentences(groupBy(finished, contestOf).map(([, rows]) => rows));
  const reduced = timed.filter(({ entrant, isFastest }) => entrant === 'reduced' && !isFastest);
  if (reduced.length > 0) {
    const error = share(Math.max(...reduced.map(({ difference = 0 }) => difference)));
    const speed = range(reduced.map(({ overFastest }) => 1 / overFastest!));
    sentences.push(
      `Reduced precision runs at ${speed} the fastest float32 speed, and changes outputs by up to ${error} of the largest.`,
    );
  }
  if (timed.some(({ isNoisy }) => isNoisy))
    sentences.push('The times varied a lot between rounds. Close other programs, and run again.');
  return sentences.join(' ');
}
