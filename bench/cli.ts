// The benchmarks under Node. scripts/bench.mjs bundles this and calls `runCli`.
import { fork } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { basename, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { findDescription, ModelFiles } from './model_files';
import { readRange, readShape, USUAL_RANGE, usualShape } from './model_inputs';
import { ENTRANTS, messageOf, type Channel, type EntrantId, type Job, type Reply } from './protocol';
import { cellText, columnsTitled, type Result } from './results';
import { inspect, Session } from './session';
import { idOf, jobsOf, SIZES, WORKLOADS, type Size } from './workloads';

const HELP = `Times tfjs-backend-cwasm against other runtimes, each in a process of its own.

Usage: npm run bench -- [options] [FILE...]

  FILE...           a model of your own, in place of the workloads: a .tflite file, an .onnx file with its external
                    data, or a model.json with its weights
  --shape NAME=LIST
                    the shape of an input that it leaves open, such as x=1,3,224,224
  --values NAME=LIST
                    the value of an integer input, or its lowest and highest (default: 0,1)

  --only REGEX      the workloads whose name matches, such as round, ^unary or network/resnet
  --sizes LIST      any of ${Object.keys(SIZES).join(',')} (default: L)
  --entrants LIST   any of cwasm,compiled,reduced,wasm,cpu,ort,litert (default: all). ort and litert run the
                    networks and their own files only; compiled and reduced, which is compiled with reduced
                    precision, no single ops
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
  files: string[];
  /** As NAME=LIST. */
  shapes: string[];
  values: string[];
  /** What to print in place of a run. */
  text?: string;
}

function parse(args: string[]): Options {
  const nodeEntrants = Object.keys(ENTRANTS).filter((id) => id !== 'webgl') as EntrantId[];
  const text = (value: string) => ({ type: 'string', default: value }) as const;
  const flag = { type: 'boolean', default: false } as const;
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      shape: { type: 'string', multiple: true, default: [] },
      values: { type: 'string', multiple: true, default: [] },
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
    // npm runs a script in the project's folder.
    files: positionals.map((file) => resolve(process.env.INIT_CWD ?? '', file)),
    shapes: values.shape,
    values: values.values,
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

/** Throws a message for the user. */
async function readModel({ files: paths, shapes, values }: Options, openChannel: () => Channel): Promise<Job> {
  const [files, model] = [paths.map((path) => new File([readFileSync(path)], basename(path))), new ModelFiles()];
  model.add(files, await findDescription(files));
  const { name, source } = await model.read();
  const declared = await inspect(openChannel, name, source);
  const stray = [...shapes, ...values].find((given) => !declared.some((input) => given.startsWith(`${input.name}=`)));
  if (stray) throw new Error(`'${stray}' names none of the inputs ${declared.map((input) => input.name).join(', ')}.`);
  const inputs = declared.map((input) => {
    const textIn = (list: string[]): string | undefined =>
      list.find((given) => given.startsWith(`${input.name}=`))?.slice(input.name.length + 1);
    const shape = readShape(input, textIn(shapes) ?? usualShape(input));
    return {
      ...input,
      shape,
      range: input.dtype === 'int32' ? readRange(input, textIn(values) ?? USUAL_RANGE) : undefined,
    };
  });
  return { model: { name, source, inputs } };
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
  'First result ms',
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
  const openChannel = (): Channel => openProcess(script, root);
  let jobs: Job[] = jobsOf(options.workloads, options.sizes);
  try {
    if (options.files.length > 0) jobs = [await readModel(options, openChannel)];
  } catch (error) {
    throw new UsageError(`${messageOf(error).replace(/\.?$/, '.')} See npm run bench -- --help.`);
  }
  const status = (text: string): unknown => process.stderr.isTTY && process.stderr.write(`\r\x1b[K${text}`);
  let counter = '';
  const session = new Session(openChannel, options.threads, (text) => status(`${counter} ${text}`));
  const device = { cpu: cpus()[0]?.model, cores: availableParallelism(), node: process.versions.node };
  if (!options.json)
    console.log(
      `${device.cpu}, ${device.cores} cores, Node.js ${device.node}\n\n${line(COLUMNS.map(({ title }) => title))}`,
    );

  const results: Result[] = [];
  for (const [index, job] of jobs.entries()) {
    counter = `[${index + 1}/${jobs.length}]`;
    if (!process.stderr.isTTY)
      console.error(`${counter} ${'model' in job ? job.model.name : `${job.workload} ${job.size}`}`);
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
