// The chart of time against size, for one workload at a time.
import { Chart, Legend, LineController, LineElement, LogarithmicScale, PointElement, Tooltip } from 'chart.js';
import type { PointStyle } from 'chart.js';
import { ENTRANTS, type EntrantId } from '../protocol';
import type { Result } from '../results';
import { byId, element } from './dom';

Chart.register(Legend, LineController, LineElement, LogarithmicScale, PointElement, Tooltip);
Chart.defaults.color = getComputedStyle(byId('empty')).color;
Chart.defaults.borderColor = '#8883';

/** Each differs in its marker too, for those who cannot tell the colours apart. */
const STYLES: Record<EntrantId, [string, PointStyle]> = {
  cwasm: ['#1b75e8', 'circle'],
  wasm: ['#e69f00', 'rect'],
  cpu: ['#8a8f98', 'crossRot'],
  webgl: ['#cc79a7', 'star'],
  ort: ['#009e73', 'triangle'],
  litert: ['#d55e00', 'rectRot'],
};

const picker = byId<HTMLSelectElement>('charted');
let chart: Chart<'line', { x: number; y: number }[]> | undefined;

function draw(results: Result[]): void {
  const datasets = (Object.keys(ENTRANTS) as EntrantId[]).flatMap((id) => {
    const data = results
      .filter(({ entrant }) => entrant === id)
      .map(({ elements, bestMs }) => ({ x: elements!, y: bestMs! }));
    const [colour, pointStyle] = STYLES[id];
    const line = { borderColor: colour, backgroundColor: colour, borderWidth: id === 'cwasm' ? 3.5 : 1.5 };
    return data.length > 0 ? [{ label: ENTRANTS[id], data, pointStyle, pointRadius: 5, ...line }] : [];
  });
  const sizes = [...new Set(results.map(({ elements }) => elements!))];
  const title = (text: string): object => ({ display: true, text });
  chart?.destroy();
  chart = new Chart(byId<HTMLCanvasElement>('chart'), {
    type: 'line',
    data: { datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      plugins: { legend: { labels: { usePointStyle: true } } },
      scales: {
        x: {
          type: 'logarithmic',
          title: title('Elements of the input'),
          min: Math.min(...sizes) / 1.2,
          max: Math.max(...sizes) * 1.2,
          afterBuildTicks: (axis) => (axis.ticks = sizes.map((value) => ({ value }))),
          ticks: { callback: (value) => value.toLocaleString('en') },
        },
        y: {
          type: 'logarithmic',
          title: title('Best time in ms (lower is better)'),
          afterBuildTicks: (axis) =>
            (axis.ticks = axis.ticks.filter(({ value }) =>
              /^[13]e/.test(Number(value.toPrecision(6)).toExponential()),
            )),
          ticks: { callback: (value) => Number(Number(value).toPrecision(1)) },
        },
      },
    },
  });
}

/** Shows the newest workload, until the user picks one. */
export function showChart(results: Result[]): void {
  const timed = results.filter(({ status }) => status === 'ok');
  const workloads = [...new Set(timed.map(({ workload }) => workload))];
  const picked = workloads.find((workload) => workload === picker.dataset.picked);
  picker.replaceChildren(...workloads.map((workload) => element('option', { value: workload }, workload)));
  picker.value = picked ?? workloads[workloads.length - 1] ?? '';
  picker.onchange = () => {
    picker.dataset.picked = picker.value;
    showChart(results);
  };
  picker.hidden = byId('chart-box').hidden = timed.length === 0;
  byId('empty').hidden = timed.length > 0;
  if (timed.length > 0) draw(timed.filter(({ workload }) => workload === picker.value));
}
