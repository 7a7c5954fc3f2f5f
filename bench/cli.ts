// The benchmarks under Node. scripts/bench.mjs bundles this and calls `runCli`.
import { fork } from 'node:child_process';
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { ENTRANTS, messageOf, type Channel, type EntrantId, type Reply } from './protocol';
import { cellText, columnsTitled, type Result } from './results';
import { Session } from './session';
import { idOf, SIZES, WORKLOADS, type Size } from './workloads';

const HELP = `Times tfjs-backend-cwasm against other runtimes, each in a process of its own.

Usage: npm run bench -- [options]

  --only REGEX      the workloads whose name matches, such as round, ^unary or network/resnet
  --sizes LIST      any of ${Object.keys(SIZES).join(',')} (default: L)
  --entrants LIST   any of cwasm,compiled,reduced,wasm,cpu,ort,litert (default: all). ort and litert run the
                    networks only; compiled and reduced, which is compiled with reduced precision, no single ops
  --threads N       for the entrants that have threads (default: 1)
  --json            print JSON, and nothing else, on standard output
  --list            print the names of the workloads
  --help            print this
`;

export class UsageError extends Error {}

function listOf<T extends string>(option: string, text: string, known: T[]): T[] {
  const chosen = text.split(',').map((item) => item.trim()) as T[];
  const unknown = chosen.find((item) => !known.includes(item));
  if (unknown !== undefined) throw new Error(`--${option} takes any of ${known.join(',')}, but not '${unknown}'`);
  return [...new Set(chosen)];
}

interface Options {
  workloads: string[];
  sizes: Size[];
  entrants: EntrantId[];
  threads: number;
  json: boolean;
  /** What to print in place of a run. */
  text?: string;
}

function parse(args: string[]): Options {
  const nodeEntrants = Object.keys(ENTRANTS).filter((id) => id !== 'webgl') as EntrantId[];
  const text = (value: string) => ({ type: 'string', default: value }) as const;
  const flag = { type: 'boolean', default: false } as const;
  const { values } = parseArgs({
    args,
    options: {
      only: text(''),
      sizes: text('L'),
      entrants: text(nodeEntrants.join()),
      threads: text('1'),
      json: flag,
      list: flag,
      help: { ...flag, short: 'h' },
    },
  });
  const only = new RegExp(values.only);
  const workloads = WORKLOADS.filter((workload) => only.test(idOf(workload)) || only.test(workload.name)).map(idOf);
  if (workloads.length === 0) throw new Error(`no workload matches '${values.only}': see --list`);
  if (!/^[1-9]\d*$/.test(values.threads))
    throw new Error(`--threads takes a whole number from 1, but not '${values.threads}'`);
  return {
    workloads,
    sizes: listOf('sizes', values.sizes, Object.keys(SIZES) as Size[]),
    entrants: listOf('entrants', values.entrants, nodeEntrants),
    threads: Number(values.threads),
    json: values.json,
    text: values.help ? HELP : values.list ? `${workloads.join('\n')}\n` : undefined,
  };
}

function openProcess(script: string, root: string): Channel {
  const child = fork(script, [root], { serialization: 'advanced', stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  let answer: (reply: Reply) => void = () => {};
  child.on('message', (reply: Reply) => answer(reply));
  child.on('error', ({ message }) => answer({ error: message }));
  child.on('exit', (code, signal) => answer({ error: `its process ended (${signal ?? code})` }));
  return {
    send: (request) => new Promise((resolve) => ((answer = resolve), child.send(request))),
    close: () => void child.kill('SIGKILL'),
  };
}

const COLUMNS = columnsTitled(
  'Workload',
  'Elements',
  'Entrant',
  'Median ms',
  "Time over the fastest's",
  'Our speed-up',
  'Best ms',
  'Spread',
  'First ms',
  'GFLOP/s',
  'GB/s',
  'Outputs differ by',
  'Threads',
  'Result',
);
const WIDTHS = [35, 9, ENTRANTS.reduced.length];

function line(cells: string[]): string {
  const pad = (cell: string, i: number): string =>
    cell[COLUMNS[i].format ? 'padStart' : 'padEnd'](WIDTHS[i] ?? COLUMNS[i].title.length);
  return cells.map(pad).join('  ').trimEnd();
}

/** `prepare` builds what a run needs, and gives the script of an entrant's process. */
export async function runCli(args: string[], root: string, prepare: () => Promise<string>): Promise<void> {
  let options: Options;
  try {
    options = parse(args);
  } catch (error) {
    throw new UsageError(`${messageOf(error)}. See npm run bench -- --help.`);
  }
  if (options.text) return void process.stdout.write(options.text);

  const script = await prepare();
  const jobs = options.workloads.flatMap((workload) => options.sizes.map((size) => ({ workload, size })));
  const status = (text: string): unknown => process.stderr.isTTY && process.stderr.write(`\r\x1b[K${text}`);
  let counter = '';
  const session = new Session(
    () => openProcess(script, root),
    options.threads,
    (text) => status(`${counter} ${text}`),
  );
  const device = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.versions.node };
  if (!options.json)
    console.log(
      `${device.cpu}, ${device.cores} cores, Node.js ${device.node}\n\n${line(COLUMNS.map(({ title }) => title))}`,
    );

  const results: Result[] = [];
  for (const [index, job] of jobs.entries()) {
    counter = `[${index + 1}/${jobs.length}]`;
    if (!process.stderr.isTTY) console.error(`${counter} ${job.workload} ${job.size}`);
    const measured = await session.measure(job, options.entrants);
    status('');
    results.push(...measured);
    if (!options.json)
      for (const result of measured) console.log(line(COLUMNS.map((column) => cellText(column, result))));
  }
  session.stop();
  const { entrants } = session;
  if (options.json) return console.log(JSON.stringify({ device, entrants, results }, null, 2));
  for (const [id, { detail }] of Object.entries(entrants))
    console.log(`${id === Object.keys(entrants)[0] ? '\n' : ''}${ENTRANTS[id as EntrantId]}: ${detail}`);
}
