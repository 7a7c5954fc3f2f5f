// Shows the results: the summary, the tables, the device, and the exports.
import { ENTRANTS, type EntrantId, type EntrantInfo } from '../protocol';
import { columnsTitled, contestOf, KERNEL_COLUMNS, kernelRowsOf, share, toCsv, type Result } from '../results';
import { byId, download, element } from './dom';
import { showSummary } from './summary';
import { SortableTable } from './table';

/** Outputs that differ by more are not just rounded differently throughout. */
const NOTABLE_DIFFERENCE = 1e-3;

function remarkOn({ status, problem, explanation, difference = 0, comparedWith }: Result): string {
  if (status !== 'ok') return problem ? `${status}: ${problem}` : 'stopped before its last round';
  const differs =
    difference > NOTABLE_DIFFERENCE &&
    `its outputs differ from those of ${ENTRANTS[comparedWith!]} by up to ${share(difference)} of the largest`;
  return [explanation, differs].filter(Boolean).join('; ');
}

const resultTable = new SortableTable(byId('results'), {
  columns: columnsTitled(
    'Entrant',
    'Median ms',
    "Time over the fastest's",
    'Outputs differ by',
    'First result ms',
    'Best ms',
    'Spread',
    'First ms',
    'GFLOP/s',
    'GB/s',
    'Threads',
  ),
  groupOf: contestOf,
  classOf: ({ problem, isFastest }) => (problem ? 'failed' : isFastest ? 'fastest' : ''),
  noteOf: remarkOn,
});
const kernelTable = new SortableTable(byId('kernels'), {
  columns: KERNEL_COLUMNS,
  groupOf: (row) => `${ENTRANTS[row.entrant]}: ${contestOf(row)}`,
});

/** The device, and how each of some entrants runs on it. */
function describeDevice(entrants: (Partial<EntrantInfo> & { entrant: EntrantId })[]): Record<string, string> {
  const device: Record<string, string> = {
    Browser: navigator.userAgent,
    'Logical cores': String(navigator.hardwareConcurrency),
    Threads: crossOriginIsolated ? 'available' : 'unavailable: the page is not cross-origin isolated',
  };
  for (const { entrant, detail, threads } of entrants) {
    const binary = detail?.match(/\S+simd\.wasm/)?.[0];
    if (binary) device.SIMD = binary.includes('relaxed') ? 'relaxed SIMD, with fused multiply-add' : 'plain SIMD';
    if (detail) device[ENTRANTS[entrant]] = `${detail}; ${threads} thread${threads === 1 ? '' : 's'}`;
  }
  return device;
}

export function showResults(results: Result[]): void {
  const [device, kernels] = [describeDevice(results), kernelRowsOf(results)];
  showSummary(results);
  resultTable.show(results);
  kernelTable.show(kernels);
  byId('result-section').hidden = results.length === 0;
  byId('kernel-section').hidden = kernels.length === 0;
  byId('device').replaceChildren(
    ...Object.entries(device).flatMap(([term, text]) => [element('dt', {}, term), element('dd', {}, text)]),
  );
  byId('export-json').onclick = () =>
    download('benchmark.json', 'application/json', JSON.stringify({ device, results }, null, 2));
  byId('export-csv').onclick = () => download('benchmark.csv', 'text/csv', toCsv(results));
}
