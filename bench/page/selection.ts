// The form in which the user picks what to time. It is kept in the URL.
import { ENTRANTS, type EntrantId } from '../protocol';
import { idOf, SIZES, WORKLOADS, type Size } from '../workloads';
import { byId, element } from './dom';

export interface Selection {
  workloads: string[];
  sizes: Size[];
  entrants: EntrantId[];
  threads: number;
}

const DEFAULTS = {
  workloads: WORKLOADS.filter(({ network }) => network)
    .map(idOf)
    .join(),
  sizes: 'L',
  entrants: 'cwasm,compiled,reduced,wasm,ort,litert',
};

const form = byId<HTMLFormElement>('selection');
const threads = byId<HTMLInputElement>('threads');

function choice(name: string, value: string, text: string): HTMLElement {
  return element('label', { className: 'choice' }, element('input', { type: 'checkbox', name, value }), text);
}

function boxesIn(parent: ParentNode, name: string): HTMLInputElement[] {
  return [...parent.querySelectorAll<HTMLInputElement>(`input[name=${name}]`)];
}

function workloadGroup(group: string): HTMLElement {
  const choices = WORKLOADS.filter((workload) => workload.group === group).map((workload) =>
    choice('workloads', idOf(workload), workload.name),
  );
  const all = choice('all', group, `all of ${group}`);
  const details = element('details', {}, element('summary'), element('div', {}, all), ...choices);
  all.addEventListener('change', ({ target }) => {
    for (const box of boxesIn(details, 'workloads')) box.checked = (target as HTMLInputElement).checked;
  });
  return details;
}

function showCounts(): void {
  for (const details of form.querySelectorAll('details')) {
    const [boxes, [all]] = [boxesIn(details, 'workloads'), boxesIn(details, 'all')];
    const count = boxes.filter(({ checked }) => checked).length;
    all.checked = count === boxes.length;
    all.indeterminate = count > 0 && !all.checked;
    details.querySelector('summary')!.textContent = `${all.value} (${count} of ${boxes.length})`;
  }
}

export function readSelection(): Selection {
  const checked = <T>(name: string): T[] => new FormData(form).getAll(name) as T[];
  return {
    workloads: checked('workloads'),
    sizes: checked('sizes'),
    entrants: checked('entrants'),
    threads: threads.valueAsNumber,
  };
}

/** Shows the user what is wrong with the form, if anything is. */
export const isSelectionValid = (): boolean => threads.reportValidity();

function readAddress(): void {
  const query = new URLSearchParams(location.search);
  for (const [name, usual] of Object.entries(DEFAULTS)) {
    const chosen = (query.get(name) ?? usual).split(',');
    for (const box of boxesIn(form, name)) box.checked = chosen.includes(box.value);
  }
  threads.value = query.get('threads') ?? '1';
  showCounts();
}

export function setUpSelection(): void {
  byId('entrants').append(...Object.entries(ENTRANTS).map(([id, title]) => choice('entrants', id, title)));
  byId('sizes').append(...Object.keys(SIZES).map((size) => choice('sizes', size, size)));
  byId('workloads').append(...[...new Set(WORKLOADS.map(({ group }) => group))].map(workloadGroup));

  readAddress();
  // Back and Forward lead to the selection of that entry.
  for (const type of ['pageshow', 'popstate']) addEventListener(type, readAddress);

  form.addEventListener('change', () => {
    showCounts();
    const fields = Object.entries(readSelection()).flatMap(([name, value]) =>
      Number.isNaN(value) ? [] : [[name, String(value)]],
    );
    history.replaceState(null, '', `?${new URLSearchParams(fields)}`.replace(/%2[CF]/g, decodeURIComponent));
  });
}
