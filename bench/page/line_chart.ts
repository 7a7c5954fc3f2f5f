// Time against size, for a workload that ran at several sizes.
import { Chart, Legend, LineController, LineElement, LogarithmicScale, PointElement, Tooltip } from 'chart.js';
import { ENTRANTS, type EntrantId } from '../protocol';
import { groupBy, threeDigits, type Result } from '../results';
import { STYLES } from './styles';

Chart.register(Legend, LineController, LineElement, LogarithmicScale, PointElement, Tooltip);

/** A narrower time axis would draw a tie as a gap. */
const LEAST_TIME_RANGE = 5;
const MARKER_PIXELS = 9;

/** `canvas` must be in the page. Gives the chart, which the caller must destroy. */
export function drawLines(canvas: HTMLCanvasElement, results: Result[]): Chart<'line', unknown> {
  Chart.defaults.color = getComputedStyle(canvas).color;
  Chart.defaults.borderColor = '#8883';
  const sizes = new Map(results.map(({ elements, size }) => [elements!, size]));
  const [least, most] = [Math.min(...sizes.keys()), Math.max(...sizes.keys())];
  const series = groupBy(results, ({ entrant }) => entrant) as [EntrantId, Result[]][];
  // The markers of one size stand side by side, so that a tie hides none.
  const step = (most / least) ** ((1.6 * MARKER_PIXELS) / canvas.parentElement!.clientWidth + 0.012);
  const margin = step ** (series.length / 2 + 1);
  const datasets = series.map(([id, rows], i) => ({
    label: ENTRANTS[id],
    data: rows.map(({ elements, medianMs }) => ({
      x: elements! * step ** (i - (series.length - 1) / 2),
      y: medianMs!,
    })),
    pointStyle: STYLES[id].marker,
    pointRadius: rows.map(({ isFastest }) => (isFastest ? MARKER_PIXELS : MARKER_PIXELS / 2)),
    borderColor: STYLES[id].colour,
    backgroundColor: STYLES[id].colour,
    borderWidth: 1.5,
  }));
  const times = results.map(({ medianMs }) => medianMs!);
  const [fastest, slowest] = [Math.min(...times), Math.max(...times)];
  const room = Math.max(1.2, Math.sqrt((LEAST_TIME_RANGE * fastest) / slowest));
  const title = (text: string): object => ({ display: true, text });
  return new Chart(canvas, {
    type: 'line',
    data: { datasets },
    options: {
      animation: false,
      maintainAspectRatio: false,
      plugins: {
        legend: { labels: { usePointStyle: true } },
        tooltip: {
          callbacks: {
            title: () => '',
            label: ({ dataset, parsed }) => `${dataset.label}: ${threeDigits(parsed.y!)} ms`,
          },
        },
      },
      scales: {
        x: {
          type: 'logarithmic',
          title: title('Size, and elements of the input'),
          min: least / margin,
          max: most * margin,
          afterBuildTicks: (axis) => (axis.ticks = [...sizes.keys()].map((value) => ({ value }))),
          ticks: { callback: (value) => [sizes.get(Number(value))!, value.toLocaleString('en')] },
        },
        y: {
          type: 'logarithmic',
          title: title('Median ms (lower is better)'),
          min: fastest / room,
          max: slowest * room,
          afterBuildTicks: (axis) => (axis.ticks = roundValues(axis.min, axis.max).map((value) => ({ value }))),
          ticks: { callback: (value) => Number(Number(value).toPrecision(1)) },
        },
      },
    },
  });
}

/** 1, 2 and 5 times the powers of ten, within a range. */
function roundValues(min: number, max: number): number[] {
  const values = [];
  for (let power = 10 ** Math.floor(Math.log10(min)); power <= max; power *= 10)
    values.push(power, 2 * power, 5 * power);
  return values.filter((value) => value >= min && value <= max);
}
