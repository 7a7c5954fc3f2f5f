// What a benchmark finds, and the columns in which the page, the terminal and the CSV show it.
import { ENTRANTS, type EntrantId, type KernelTime } from './protocol';

export interface Result {
  workload: string;
  size: string;
  /** The shapes of the inputs whose size varies. */
  input?: string;
  elements?: number;
  entrant: EntrantId;
  threads?: number;
  detail?: string;
  /** Only an 'ok' result has steady times. 'failed' is a download that failed. */
  status: 'ok' | 'unsupported' | 'wrong' | 'failed' | 'stopped';
  problem?: string;
  firstMs?: number;
  /** Of a model: its loading and its first run. */
  firstResultMs?: number;
  bestMs?: number;
  /** Of the rounds' best times. */
  medianMs?: number;
  /** The interquartile range over the median. */
  spread?: number;
  /** Its rounds' times differ so much that something else was probably running. */
  isNoisy?: boolean;
  isFastest?: boolean;
  /** This entrant's time over that of the fastest, and over ours, plain if that ran: medians of paired rounds. */
  overFastest?: number;
  speedup?: number;
  /** The largest difference from the outputs of `comparedWith`, over the largest of those. */
  difference?: number;
  comparedWith?: EntrantId;
  explanation?: string;
  gflops?: number;
  gbPerSecond?: number;
  peakBytes?: number;
  kernels?: KernelTime[];
}

export interface Column<Row> {
  title: string;
  /** What the column sorts by, and what the CSV holds. */
  value(row: Row): string | number | undefined;
  /** Its presence makes the column numeric. */
  format?(value: number): string;
}

export const threeDigits = (value: number): string => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

export const times = (ratio: number): string => `${ratio < 10 ? ratio.toFixed(2) : threeDigits(ratio)}×`;
export const share = (value: number): string =>
  value === 0 || value === Infinity
    ? String(value)
    : `${(100 * value).toLocaleString('en', { maximumSignificantDigits: 2 })}%`;

export const COLUMNS: Column<Result>[] = [
  { title: 'Workload', value: (row) => row.workload },
  { title: 'Elements', value: (row) => row.elements, format: (value) => value.toLocaleString('en') },
  { title: 'Entrant', value: (row) => ENTRANTS[row.entrant] },
  { title: 'Best ms', value: (row) => row.bestMs, format: threeDigits },
  { title: 'Our speed-up', value: (row) => row.speedup, format: times },
  { title: 'Median ms', value: (row) => row.medianMs, format: threeDigits },
  { title: 'Spread', value: (row) => row.spread, format: (value) => value.toFixed(2) },
  { title: 'First ms', value: (row) => row.firstMs, format: threeDigits },
  { title: 'GFLOP/s', value: (row) => row.gflops, format: threeDigits },
  { title: 'GB/s', value: (row) => row.gbPerSecond, format: threeDigits },
  { title: 'Threads', value: (row) => row.threads, format: String },
  { title: 'Result', value: (row) => (row.problem ? `${row.status}: ${row.problem}` : row.status) },
  { title: "Time over the fastest's", value: (row) => row.overFastest, format: times },
  { title: 'Outputs differ by', value: (row) => row.difference, format: share },
  { title: 'Size', value: (row) => row.size },
  { title: 'Input', value: (row) => row.input },
  { title: 'Compiled', value: (row) => row.explanation },
  { title: 'First result ms', value: (row) => row.firstResultMs, format: threeDigits },
];

export const columnsTitled = (...titles: string[]): Column<Result>[] =>
  titles.map((title) => COLUMNS.find((column) => column.title === title)!);

export type KernelRow = KernelTime & Result;

export const kernelRowsOf = (results: Result[]): KernelRow[] =>
  results.flatMap((result) => (result.kernels ?? []).map((kernel) => ({ ...result, ...kernel })));

export const KERNEL_COLUMNS: Column<KernelRow>[] = [
  { title: 'Kernel', value: (row) => row.kernel },
  { title: 'Calls', value: (row) => row.calls, format: String },
  { title: 'Total ms', value: (row) => row.ms, format: threeDigits },
];

/** Names what a result has in common with those that it competes against. */
export const contestOf = ({ workload, size, input }: Result): string =>
  [workload, size && `size ${size}`, input && `input ${input}`].filter(Boolean).join(', ');

export function groupBy<Row>(rows: Row[], keyOf: (row: Row) => string): [string, Row[]][] {
  return [...new Set(rows.map(keyOf))].map((key) => [key, rows.filter((row) => keyOf(row) === key)]);
}

export function cellText<Row>({ value, format }: Column<Row>, row: Row): string {
  const content = value(row);
  return typeof content === 'number' && format ? format(content) : String(content ?? '');
}

/** Text that a spreadsheet would take for a formula gets an apostrophe first. */
function csvField(value: string | number | undefined): string {
  if (typeof value !== 'string') return String(value ?? '');
  return `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

function csvTable<Row>(columns: Column<Row>[], rows: Row[]): string {
  const lines = [columns.map(({ title }) => title), ...rows.map((row) => columns.map(({ value }) => value(row)))];
  return lines.map((fields) => `${fields.map(csvField).join(',')}\r\n`).join('');
}

/** The kernels follow as a second table. Without the byte-order mark, Excel would not read it as UTF-8. */
export function toCsv(results: Result[]): string {
  const kernels = kernelRowsOf(results);
  const kernelTable = csvTable([...columnsTitled('Workload', 'Input', 'Entrant'), ...KERNEL_COLUMNS], kernels);
  return `\ufeff${csvTable(COLUMNS, results)}${kernels.length > 0 ? `\r\n${kernelTable}` : ''}`;
}
