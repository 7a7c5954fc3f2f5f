// The benchmark page: runs what the user selects, and shows the results as they come.
import { ENTRANTS, type Channel, type EntrantId, type Job, type KernelTime, type Reply } from '../protocol';
import { COLUMNS, threeDigits, toCsv, type Column, type Result } from '../results';
import { Session } from '../session';
import { showChart } from './chart';
import { byId, download, element } from './dom';
import { setUpModelForm } from './model_form';
import { readSelection, setUpSelection } from './selection';
import { SortableTable } from './table';

type KernelRow = KernelTime & { entrant: EntrantId };

const KERNEL_COLUMNS: Column<KernelRow>[] = [
  { title: 'Entrant', value: (row) => ENTRANTS[row.entrant] },
  { title: 'Kernel', value: (row) => row.kernel },
  { title: 'Calls', value: (row) => row.calls, format: String },
  { title: 'Total ms', value: (row) => row.ms, format: threeDigits },
];

const oursClass = ({ entrant }: { entrant: EntrantId }): string => (entrant === 'cwasm' ? 'ours' : '');
const resultTable = new SortableTable(byId('results'), COLUMNS, (row) =>
  row.status === 'ok' ? oursClass(row) : 'failed',
);
const kernelTable = new SortableTable(byId('kernels'), KERNEL_COLUMNS, oursClass);
const button = (id: string): HTMLButtonElement => byId(id);
const setStatus = (text: string): void => void (byId('status').textContent = text);

const device: Record<string, string> = {
  Browser: navigator.userAgent,
  'Logical cores': String(navigator.hardwareConcurrency),
  Threads: crossOriginIsolated ? 'available' : 'unavailable: the page is not cross-origin isolated',
};
let results: Result[] = [];
let running: Session | undefined;

function openWorker(): Channel {
  const worker = new Worker('entrant.js');
  let answer: (reply: Reply) => void = () => {};
  worker.onmessage = ({ data }) => answer(data);
  worker.onerror = ({ message }) => answer({ error: message ?? 'its worker failed' });
  return {
    send: (request) => new Promise((resolve) => ((answer = resolve), worker.postMessage(request))),
    close() {
      worker.terminate();
      answer({ error: 'stopped' });
    },
  };
}

function showDevice({ entrants }: Session): void {
  for (const [id, { detail, threads }] of Object.entries(entrants)) {
    device[ENTRANTS[id as EntrantId]] = `${detail}; ${threads} thread${threads > 1 ? 's' : ''}`;
  }
  const binary = entrants.cwasm?.detail.match(/\S+\.wasm/)?.[0];
  if (binary) device.SIMD = binary.includes('relaxed') ? 'relaxed SIMD, with fused multiply-add' : 'plain SIMD';
  byId('device').replaceChildren(
    ...Object.entries(device).flatMap(([term, text]) => [element('dt', {}, term), element('dd', {}, text)]),
  );
}

function showResults(): void {
  resultTable.show(results);
  showChart(results);
  const kernels = results.flatMap(({ entrant, kernels = [] }) => kernels.map((kernel) => ({ ...kernel, entrant })));
  kernelTable.show(kernels);
  byId('kernel-section').hidden = kernels.length === 0;
  button('export-json').disabled = button('export-csv').disabled = results.length === 0;
}

function setRunning(session: Session | undefined): void {
  const keepsFocus = [button('run'), button('stop'), button('run-model')].includes(
    document.activeElement as HTMLButtonElement,
  );
  running = session;
  button('run').disabled = button('run-model').disabled = session !== undefined;
  button('stop').disabled = session === undefined;
  if (keepsFocus) button(session ? 'stop' : 'run').focus({ preventScroll: true });
}

async function run(jobs: Job[]): Promise<void> {
  const { entrants, threads } = readSelection();
  if (jobs.length === 0 || entrants.length === 0) return setStatus('Choose at least one workload, size and entrant.');
  const session = new Session(openWorker, threads, setStatus);
  const progress = Object.assign(byId<HTMLProgressElement>('progress'), { value: 0, max: jobs.length });
  setRunning(session);
  results = [];
  showResults();
  for (const job of jobs) {
    const measured = await session.measure(job, entrants);
    if (running !== session) return;
    results = [...results, ...measured];
    progress.value++;
    showResults();
    showDevice(session);
  }
  finish(results.length > 0 ? 'Done.' : 'ONNX Runtime Web and LiteRT.js run the whole networks only.');
}

function finish(status: string): void {
  running?.stop();
  setRunning(undefined);
  setStatus(status);
}

/** Asks a worker one thing, outside any benchmark. */
function briefly<T>(use: (session: Session) => Promise<T>): Promise<T> {
  const session = new Session(openWorker, readSelection().threads);
  return use(session).finally(() => session.stop());
}

setUpSelection();
setUpModelForm(
  (artifacts) => briefly((session) => session.ask('cpu', 'inspect', artifacts)),
  (model) => void run([{ model }]),
);
byId('selection').addEventListener('submit', (event) => {
  event.preventDefault();
  const { workloads, sizes } = readSelection();
  if (!running) run(workloads.flatMap((workload) => sizes.map((size) => ({ workload, size }))));
});
button('stop').addEventListener('click', () => finish('Stopped.'));
button('export-json').addEventListener('click', () =>
  download('benchmark.json', 'application/json', JSON.stringify({ device, results }, null, 2)),
);
button('export-csv').addEventListener('click', () => download('benchmark.csv', 'text/csv', toCsv(COLUMNS, results)));
briefly(async (session) => {
  await session.start('cwasm').catch(({ message }) => (device[ENTRANTS.cwasm] = message));
  showDevice(session);
});
