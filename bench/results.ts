// What a benchmark finds, and the columns in which the page, the terminal and the CSV show it.
import { ENTRANTS, type EntrantId, type KernelTime } from './protocol';

export interface Result {
  workload: string;
  size: string;
  elements?: number;
  entrant: EntrantId;
  threads?: number;
  /** Only an 'ok' result has times. */
  status: 'ok' | 'unsupported' | 'wrong';
  problem?: string;
  firstMs?: number;
  bestMs?: number;
  medianMs?: number;
  /** The interquartile range, as a share of the median. */
  spread?: number;
  /** This entrant's best time over ours: above 1, we are faster. */
  speedup?: number;
  gflops?: number;
  gbPerSecond?: number;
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

export const COLUMNS: Column<Result>[] = [
  { title: 'Workload', value: (row) => row.workload },
  { title: 'Elements', value: (row) => row.elements, format: (value) => value.toLocaleString('en') },
  { title: 'Entrant', value: (row) => ENTRANTS[row.entrant] },
  { title: 'Best ms', value: (row) => row.bestMs, format: threeDigits },
  { title: 'Our speed-up', value: (row) => row.speedup, format: (value) => `${threeDigits(value)}×` },
  { title: 'Median ms', value: (row) => row.medianMs, format: threeDigits },
  { title: 'Spread', value: (row) => row.spread, format: (value) => `${(100 * value).toFixed(0)}%` },
  { title: 'First ms', value: (row) => row.firstMs, format: threeDigits },
  { title: 'GFLOP/s', value: (row) => row.gflops, format: threeDigits },
  { title: 'GB/s', value: (row) => row.gbPerSecond, format: threeDigits },
  { title: 'Threads', value: (row) => row.threads, format: String },
  { title: 'Result', value: (row) => (row.problem ? `${row.status}: ${row.problem}` : row.status) },
];

export function cellText<Row>({ value, format }: Column<Row>, row: Row): string {
  const content = value(row);
  return typeof content === 'number' && format ? format(content) : String(content ?? '');
}

/** Text that a spreadsheet would take for a formula gets an apostrophe first. */
function csvField(value: string | number | undefined): string {
  if (typeof value !== 'string') return String(value ?? '');
  return `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

export function toCsv<Row>(columns: Column<Row>[], rows: Row[]): string {
  const lines = [columns.map(({ title }) => title), ...rows.map((row) => columns.map(({ value }) => value(row)))];
  return lines.map((fields) => `${fields.map(csvField).join(',')}\r\n`).join('');
}
