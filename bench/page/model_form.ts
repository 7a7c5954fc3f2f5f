// Takes a model's files from the user, and asks for whatever is missing.
import type { io } from '@tensorflow/tfjs-core';
import { fromEvent } from 'file-selector';
import { messageOf, type ModelInput, type UserModel } from '../protocol';
import { byId, element } from './dom';
import { findDescription, ModelFiles } from './model_files';

function say(text: string, isProblem = false): void {
  Object.assign(byId('model-status'), { textContent: text, className: isProblem ? 'problem' : '' });
}

/** An open batch length is taken as 1, and any other is the user's to fill in. */
function shapeField({ name, shape }: ModelInput): HTMLElement {
  const value = shape?.map((length, axis) => length ?? (axis === 0 ? 1 : '?')).join(', ') ?? '';
  return element('label', { className: 'field' }, `Shape of ${name}`, element('input', { value }));
}

function readShape({ name, shape }: ModelInput, field: HTMLInputElement): number[] {
  const lengths = field.value
    .split(/[\s,x×[\]]+/)
    .filter(Boolean)
    .map(Number);
  const fits = !shape
    ? lengths.length > 0
    : lengths.length === shape.length && shape.every((length, axis) => (length ?? lengths[axis]) === lengths[axis]);
  if (fits && lengths.every((length) => Number.isInteger(length) && length > 0)) return lengths;
  field.focus();
  const form = shape ? `, in the form ${shape.map((length) => length ?? '?').join(', ')}` : ', one for each axis';
  throw new Error(`Give the shape of ${name} as whole numbers${form}.`);
}

function adviceOn(name: string, inputs: ModelInput[], boxes: HTMLInputElement[]): string {
  const rankless = inputs.find(({ shape }) => !shape);
  if (rankless)
    return `${name} does not tell how many axes ${rankless.name} has. Type its whole shape, such as 1, 224, 224, 3.`;
  const isOpen = boxes.some(({ value }) => value.includes('?'));
  return isOpen ? `${name} leaves the size of an input open. Replace each ? with a length.` : `${name} is ready.`;
}

export function setUpModelForm(
  inspect: (artifacts: io.ModelArtifacts) => Promise<ModelInput[]>,
  time: (model: UserModel) => void,
): void {
  const [zone, button, fields] = [byId('model'), byId('run-model'), byId('model-inputs')];
  const picker = byId<HTMLInputElement>('files');
  const files = new ModelFiles();
  let latest = 0;
  /** Picks are added in their order, however long each takes to read. */
  let added: Promise<unknown> = Promise.resolve();

  async function take(picked: Promise<File[]>, isLatest: () => boolean): Promise<void> {
    button.hidden = true;
    fields.replaceChildren();
    say('Reading the files…');
    const adding = added.then(async () => files.add(await picked, await findDescription(await picked)));
    added = adding.catch(() => {});
    await adding;
    const { name, artifacts } = await files.read();
    const inputs = await inspect(artifacts).catch((error) =>
      Promise.reject(new Error(`${name} does not load: ${messageOf(error)}`)),
    );
    if (!isLatest()) return;
    fields.append(...inputs.map(shapeField));
    const boxes = [...fields.querySelectorAll('input')];
    say(adviceOn(name, inputs, boxes));
    button.hidden = false;
    button.onclick = () => {
      try {
        time({ name, artifacts, inputs: inputs.map((input, i) => ({ ...input, shape: readShape(input, boxes[i]) })) });
        say(`${name} is ready.`);
      } catch (error) {
        say(messageOf(error), true);
      }
    };
  }

  function offer(picked: Promise<File[]>): void {
    const attempt = ++latest;
    const isLatest = (): boolean => attempt === latest;
    take(picked, isLatest).catch((error) => isLatest() && say(messageOf(error), true));
  }
  picker.addEventListener('change', () => {
    if (picker.files?.length) offer(Promise.resolve([...picker.files]));
    picker.value = '';
  });
  fields.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter') return;
    event.preventDefault();
    button.click();
  });
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle('dragging', type === 'dragover');
      if (type !== 'drop' || !event.dataTransfer?.types.includes('Files')) return;
      zone.scrollIntoView({ block: 'nearest' });
      offer(fromEvent(event) as Promise<File[]>);
    });
  }
}
