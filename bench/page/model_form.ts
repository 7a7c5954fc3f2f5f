// Takes a model's files from the user, and asks for whatever is missing.
import { fromEvent } from 'file-selector';
import { findDescription, ModelFiles } from '../model_files';
import { readRange, readShape, USUAL_RANGE, usualShape } from '../model_inputs';
import { messageOf, type ModelInput, type UserModel } from '../protocol';
import { inspect } from '../session';
import { byId, element } from './dom';
import { openWorker } from './worker_channel';

function say(text: string, isProblem = false): void {
  Object.assign(byId('model-status'), { textContent: text, className: isProblem ? 'problem' : '' });
}

/** Adds a field, and gives the function that reads it. A field that cannot be read gets the focus. */
function ask<T>(label: string, value: string, read: (text: string) => T): () => T {
  const box = element('input', { value });
  byId('model-inputs').append(element('label', { className: 'field' }, label, box));
  return () => {
    try {
      return read(box.value);
    } catch (error) {
      box.focus();
      throw error;
    }
  };
}

function askAbout(input: ModelInput): () => ModelInput {
  const isScalar = input.shape?.length === 0;
  const shape = isScalar
    ? () => []
    : ask(`Shape of ${input.name}`, usualShape(input), (text) => readShape(input, text));
  const range =
    input.dtype === 'int32' && ask(`Values of ${input.name}`, USUAL_RANGE, (text) => readRange(input, text));
  return () => ({ ...input, shape: shape(), range: range ? range() : undefined });
}

function adviceOn(name: string, inputs: ModelInput[]): string {
  const rankless = inputs.find(({ shape }) => !shape);
  if (rankless)
    return `${name} does not tell how many axes ${rankless.name} has. Type its whole shape, such as 1, 224, 224, 3.`;
  const isOpen = inputs.some((input) => usualShape(input).includes('?'));
  const shapes = isOpen
    ? `${name} leaves the size of an input open. Replace each ? with a length.`
    : `${name} is ready.`;
  const hasIntegers = inputs.some(({ dtype }) => dtype === 'int32');
  return hasIntegers ? `${shapes} For each integer input, give one value, or the lowest and the highest.` : shapes;
}

/** How many models of each name have been timed. */
const namesakes = new Map<string, number>();

/** Results are kept by name, and most models are called model.json. */
function uniqueName(name: string): string {
  const count = (namesakes.get(name) ?? 0) + 1;
  namesakes.set(name, count);
  return count > 1 ? `${name} (${count})` : name;
}

export function setUpModelForm(time: (model: UserModel) => void): void {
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
    const { name, source } = await files.read();
    const inputs = await inspect(openWorker, name, source);
    if (!isLatest()) return;
    const answers = inputs.map(askAbout);
    let title: string | undefined;
    say(adviceOn(name, inputs));
    button.hidden = false;
    button.onclick = () => {
      try {
        const answered = answers.map((answer) => answer());
        time({ name: (title ??= uniqueName(name)), source, inputs: answered });
        say(
          title === name ? `${name} is ready.` : `${name} is listed as ${title}, after an earlier model of that name.`,
        );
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
