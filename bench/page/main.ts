// The benchmark page: runs what the user selects, and shows the results as they come.
import { absenceFrom, ENTRANTS, type EntrantId, type Job } from '../protocol';
import { contestOf, type Result } from '../results';
import { Session } from '../session';
import { jobsOf } from '../workloads';
import { byId } from './dom';
import { setUpModelForm } from './model_form';
import { showResults } from './report';
import { isSelectionValid, readSelection, setUpSelection } from './selection';
import { openWorker } from './worker_channel';

const button = (id: string): HTMLButtonElement => byId(id);
const setStatus = (text: string): void => void (byId('status').textContent = text);

let results: Result[] = [];
let running: Session | undefined;

/** Why ticked entrants have no rows. */
function absencesOf(jobs: Job[], entrants: EntrantId[]): string {
  return entrants
    .flatMap((id) =>
      jobs
        .flatMap((job) => absenceFrom(job, id) ?? [])
        .slice(0, 1)
        .map((reason) => `${ENTRANTS[id]} ${reason}.`),
    )
    .join(' ');
}

/**
 * A run scrolls to the top, so the focus goes to Stop. Unless the user moves it, it then goes back to Run, or to the
 * headline, since the model's button may be off screen.
 */
function setRunning(session: Session | undefined, starter: HTMLButtonElement): void {
  const movesFocus = session || document.activeElement === button('stop');
  running = session;
  button('run').disabled = button('run-model').disabled = session !== undefined;
  button('stop').disabled = session === undefined;
  if (movesFocus) (session ? button('stop') : starter === button('run') ? starter : byId('verdict')).focus();
}

function endingOf(measured: Result[]): string {
  const failures = measured.filter(({ status }) => status !== 'ok').length;
  if (failures === measured.length) return 'Nothing could be timed. The table tells why.';
  return failures > 0 ? `Done. ${failures} of ${measured.length} have no time, and the table tells why.` : 'Done.';
}

/** A new result replaces those of its workload, size and input, and leaves the others. */
async function run(jobs: Job[], starter: HTMLButtonElement): Promise<void> {
  if (running || !isSelectionValid()) return;
  const { entrants, threads } = readSelection();
  if (jobs.length === 0 || entrants.length === 0) return setStatus('Choose at least one workload, size and entrant.');
  const progress = Object.assign(byId<HTMLProgressElement>('progress'), { value: 0, max: jobs.length });
  let done = 0;
  const rows: Result[] = [];
  const session = new Session(openWorker, threads, (text, share) => (setStatus(text), (progress.value = done + share)));
  let isStopped = false;
  button('stop').onclick = () => ((isStopped = true), session.stop());
  setRunning(session, starter);
  if (starter === button('run')) showResults((results = results.filter(({ size }) => !size)));
  byId('absences').textContent = absencesOf(jobs, entrants);
  scrollTo(0, 0);
  for (; done < jobs.length && !isStopped; done++) {
    const measured = await session.measure(jobs[done], entrants);
    const replaced = new Set(measured.map(contestOf));
    showResults((results = [...results.filter((result) => !replaced.has(contestOf(result))), ...measured]));
    rows.push(...measured);
  }
  session.stop();
  setRunning(undefined, starter);
  if (!isStopped) progress.value = jobs.length;
  setStatus(isStopped ? 'Stopped.' : rows.length > 0 ? endingOf(rows) : absencesOf(jobs, entrants));
}

setUpSelection();
setUpModelForm((model) => void run([{ model }], button('run-model')));
byId('selection').addEventListener('submit', (event) => {
  event.preventDefault();
  const { workloads, sizes } = readSelection();
  void run(jobsOf(workloads, sizes), button('run'));
});
// The bar's height changes with its text, and must not cover what gets the focus.
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.scrollPaddingTop = `${target.clientHeight + 12}px`;
}).observe(byId('actions'));
// A canvas keeps the colours that it was drawn with.
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => showResults(results));
showResults(results);
setStatus(location.search ? 'Ready.' : 'Press Run to time three networks. It takes about a minute.');
