// The first screen: who is fastest, in a sentence and in charts.
import { ENTRANTS, type EntrantId } from '../protocol';
import { contestOf, groupBy, share, threeDigits, times, type Result } from '../results';
import { byId, element } from './dom';
import { drawLines } from './line_chart';
import { STYLES } from './styles';

/** With more workloads than this, the user picks one to chart. */
const MOST_CHARTS = 4;
/** A smaller lead is within what repeats from run to run. */
const TIE = 1.05;

const picker = byId<HTMLSelectElement>('charted');
const lineCharts: { destroy(): void }[] = [];
const packageOf = (id: EntrantId): EntrantId => (id === 'compiled' || id === 'reduced' ? 'cwasm' : id);

function range(ratios: number[]): string {
  const [low, high] = [Math.min(...ratios), Math.max(...ratios)].map(times);
  return low === high ? low : `${low} to ${high}`;
}

function verdictOf(timed: Result[]): string {
  const contests = groupBy(timed, contestOf).flatMap(([, rows]) => {
    const winner = rows.find(({ isFastest }) => isFastest);
    const others = rows.filter(({ entrant }) => winner && packageOf(entrant) !== packageOf(winner.entrant));
    return winner && others.length > 0
      ? [{ winner: packageOf(winner.entrant), lead: Math.min(...others.map((row) => row.overFastest!)) }]
      : [];
  });
  const where = (count: number): string =>
    contests.length === 1
      ? 'here'
      : count === contests.length
        ? `on all ${count} workloads`
        : `on ${count} of ${contests.length} workloads`;
  const sentences = groupBy(contests, ({ winner, lead }) => (lead < TIE ? 'tie' : winner))
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([winner, won]) =>
      winner === 'tie'
        ? `The fastest two are within 5% of each other ${where(won.length)}.`
        : `${ENTRANTS[winner as EntrantId]} is fastest ${where(won.length)}, at ${range(won.map(({ lead }) => lead))} the speed of the next runtime.`,
    );
  const reduced = timed.filter(({ entrant, isFastest }) => entrant === 'reduced' && !isFastest);
  if (reduced.length > 0) {
    const error = share(Math.max(...reduced.map(({ difference = 0 }) => difference)));
    const speed = range(reduced.map(({ overFastest }) => 1 / overFastest!));
    sentences.push(
      `Reduced precision runs at ${speed} the fastest float32 speed, and changes outputs by up to ${error} of the largest.`,
    );
  }
  return sentences.join(' ');
}

function barsOf(contest: string, rows: Result[]): HTMLElement {
  const longest = Math.max(...rows.map(({ medianMs }) => medianMs!));
  const bars = rows.flatMap(({ entrant, medianMs, isFastest }) => {
    const bar = element('span', { className: entrant === 'reduced' ? 'bar striped' : 'bar' });
    bar.style.setProperty('--share', String(medianMs! / longest));
    bar.style.backgroundColor = STYLES[entrant].colour;
    const className = isFastest ? 'fastest' : '';
    return [
      element('dt', { className }, ENTRANTS[entrant]),
      element('dd', { className }, bar, `${threeDigits(medianMs!)} ms`),
    ];
  });
  return element('figure', {}, element('figcaption', {}, contest), element('dl', { className: 'bars' }, ...bars));
}

function addChart(workload: string, rows: Result[]): void {
  const contests = groupBy(rows, contestOf);
  if (contests.length === 1 || !rows[0].size)
    return byId('charts').append(...contests.map((contest) => barsOf(...contest)));
  const canvas = element('canvas', { role: 'img', ariaLabel: `The times of ${workload}, which the table lists` });
  byId('charts').append(
    element('figure', {}, element('figcaption', {}, workload), element('div', { className: 'lines' }, canvas)),
  );
  lineCharts.push(drawLines(canvas, rows));
}

export function showSummary(results: Result[]): void {
  const timed = results.filter(({ status }) => status === 'ok');
  byId('verdict').textContent = verdictOf(timed);
  const workloads = groupBy(timed, ({ workload }) => workload);
  // It follows the newest workload, until the user picks one.
  const picked = workloads.find(([name]) => name === picker.dataset.picked) ?? workloads[workloads.length - 1];
  picker.replaceChildren(
    ...workloads.map(([name]) => element('option', { value: name, selected: name === picked[0] }, name)),
  );
  picker.hidden = workloads.length <= MOST_CHARTS;
  picker.onchange = () => {
    picker.dataset.picked = picker.value;
    showSummary(results);
  };
  for (const chart of lineCharts.splice(0)) chart.destroy();
  byId('charts').replaceChildren();
  for (const workload of picker.hidden ? workloads : [picked]) addChart(...workload);
}
