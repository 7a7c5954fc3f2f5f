// The first screen: who is fastest, in a sentence and in charts.
import { ENTRANTS } from '../protocol';
import { contestOf, groupBy, threeDigits, times, type Result } from '../results';
import { byId, element } from './dom';
import { drawLines } from './line_chart';
import { STYLES } from './styles';
import { verdictOf } from './verdict';

/** With more workloads than this, the user picks one to chart. */
const MOST_CHARTS = 4;
/** A bar is at most this many times as long as the winner's, which would otherwise be a sliver. */
const LONGEST_BAR = 6;

const picker = byId<HTMLSelectElement>('charted');
const lineCharts: { destroy(): void }[] = [];

/** A bar shows the ratio of paired rounds, by which the winner is chosen too. */
function barsOf(contest: string, rows: Result[]): HTMLElement {
  const sorted = [...rows].sort((a, b) => a.overFastest! - b.overFastest!);
  const longest = Math.min(sorted[sorted.length - 1].overFastest!, LONGEST_BAR);
  const bars = sorted.flatMap(({ entrant, medianMs, overFastest = 1, isFastest }) => {
    const bar = element('span', { className: 'bar' });
    bar.classList.toggle('striped', entrant === 'reduced');
    bar.classList.toggle('cut', overFastest > longest);
    bar.style.setProperty('--share', String(Math.min(overFastest / longest, 1)));
    bar.style.backgroundColor = STYLES[entrant].colour;
    const className = isFastest ? 'fastest' : '';
    return [
      element('dt', { className }, ENTRANTS[entrant]),
      element('dd', { className }, bar, `${times(overFastest)}, ${threeDigits(medianMs!)} ms`),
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
    element(
      'figure',
      {},
      element('figcaption', {}, `${workload}; the large marker is the fastest of its size`),
      element('div', { className: 'lines' }, canvas),
    ),
  );
  lineCharts.push(drawLines(canvas, rows));
}

export function showSummary(results: Result[]): void {
  const timed = results.filter(({ status }) => status === 'ok');
  byId('verdict').textContent = verdictOf(results);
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
