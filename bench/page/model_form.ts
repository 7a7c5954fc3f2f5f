// Takes a model's files from the user, and asks for whatever is missing.
import type { io } from '@tensorflow/tfjs-core';
import { messageOf, type ModelInput, type UserModel } from '../protocol';
import { byId, element } from './dom';

const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

function say(text: string, isProblem = false): void {
  Object.assign(byId('model-status'), { textContent: text, className: isProblem ? 'problem' : '' });
}

async function readArtifacts(json: File, files: Map<string, File>): Promise<io.ModelArtifacts> {
  let model: io.ModelJSON;
  try {
    model = JSON.parse(await json.text());
  } catch {
    throw new Error(`${json.name} is not valid JSON.`);
  }
  if (typeof model?.modelTopology !== 'object' || !model.modelTopology) {
    throw new Error(`${json.name} is not a TensorFlow.js model: it has no modelTopology.`);
  }
  const { weightsManifest = [], ...rest } = model;
  const shards = weightsManifest.flatMap(({ paths }) => paths.map(baseName));
  const missing = shards.filter((name) => !files.has(name));
  if (missing.length > 0) throw new Error(`${json.name} also needs its weights. Add: ${missing.join(', ')}`);
  const weightData = await new Blob(shards.map((name) => files.get(name)!)).arrayBuffer();
  return { ...rest, weightSpecs: weightsManifest.flatMap(({ weights }) => weights), weightData };
}

/** An open batch length is taken as 1, and any other is the user's to fill in. */
function shapeField({ name, shape }: ModelInput): HTMLElement {
  const value = shape?.map((length, axis) => length ?? (axis === 0 ? 1 : '?')).join(', ') ?? '?';
  return element('label', { className: 'field' }, `Shape of ${name}`, element('input', { value }));
}

function readShape({ name, shape }: ModelInput, field: HTMLInputElement): number[] {
  const lengths = field.value
    .split(/[\s,x×[\]]+/)
    .filter(Boolean)
    .map(Number);
  const fits =
    !shape ||
    (lengths.length === shape.length && shape.every((length, axis) => (length ?? lengths[axis]) === lengths[axis]));
  if (fits && lengths.every((length) => Number.isInteger(length) && length > 0)) return lengths;
  field.focus();
  const form = shape ? `, in the form ${shape.map((length) => length ?? '?').join(', ')}` : '';
  throw new Error(`Give the shape of ${name} as whole numbers${form}.`);
}

export function setUpModelForm(
  inspect: (artifacts: io.ModelArtifacts) => Promise<ModelInput[]>,
  time: (model: UserModel) => void,
): void {
  const [zone, button, fields] = [byId('model'), byId('run-model'), byId('model-inputs')];
  const picker = byId<HTMLInputElement>('files');
  // Files add up, so that missing weights can follow.
  const files = new Map<string, File>();
  let json: File | undefined;
  let latest = 0;

  async function take(added: File[]): Promise<void> {
    const attempt = ++latest;
    const newJson = added.find(({ name }) => name === 'model.json') ?? added.find(({ name }) => /\.json$/i.test(name));
    // Another model's shards may have the same names.
    if (newJson && json) files.clear();
    json = newJson ?? json;
    for (const file of added) files.set(file.name, file);
    button.hidden = true;
    fields.replaceChildren();
    if (!json) return say("Add the model's .json file too.", true);

    const { name } = json;
    say(`Reading ${name}…`);
    const artifacts = await readArtifacts(json, files);
    const inputs = await inspect(artifacts).catch((error) =>
      Promise.reject(new Error(`${name} does not load: ${messageOf(error)}`)),
    );
    if (attempt !== latest) return;
    fields.append(...inputs.map(shapeField));
    const boxes = [...fields.querySelectorAll('input')];
    const isOpen = boxes.some(({ value }) => value.includes('?'));
    say(isOpen ? `${name} leaves the size of an input open. Replace each ? with a length.` : `${name} is ready.`);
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

  const offer = (list: FileList | null | undefined): void => {
    if (list?.length) take([...list]).catch((error) => say(messageOf(error), true));
  };
  picker.addEventListener('change', () => {
    offer(picker.files);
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
      if (type === 'drop') offer(event.dataTransfer?.files);
    });
  }
}
