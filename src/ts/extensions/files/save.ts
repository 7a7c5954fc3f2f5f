// Writes model.json and weights.bin, as tfjs-node does. At every moment the folder holds the old model or the new one.
import { randomUUID } from 'node:crypto';
import { copyFile, mkdir, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { io } from '@tensorflow/tfjs-core';

const [MODEL, WEIGHTS] = ['model.json', 'weights.bin'];

function describe(artifacts: io.ModelArtifacts, weightsName: string): string {
  const { weightSpecs: weights = [], ...fields } = { ...artifacts, weightData: undefined };
  return JSON.stringify({ ...fields, weightsManifest: [{ paths: [weightsName], weights }] });
}

/** `write` fills a file of another name, which then takes the place of `file`. */
async function replace(file: string, write: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${file}.${randomUUID()}.part`;
  try {
    await write(draft);
    const handle = await open(draft, 'r+');
    await handle.sync().finally(() => handle.close());
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

export async function saveModel(folder: string, artifacts: io.ModelArtifacts): Promise<io.SaveResult> {
  if (artifacts.modelTopology instanceof ArrayBuffer) throw new Error('a binary modelTopology cannot be saved');
  const [model, weights] = [MODEL, WEIGHTS].map((name) => join(folder, name));
  const writeWeights = (draft: string): Promise<void> =>
    writeFile(
      draft,
      [artifacts.weightData ?? []].flat().map((buffer) => new Uint8Array(buffer)),
    );
  const pointAt = (name: string): Promise<void> =>
    replace(model, (draft) => writeFile(draft, describe(artifacts, name)));

  await mkdir(folder, { recursive: true });
  const former = await readFile(model, 'utf8').catch(() => undefined);
  if (former === undefined || former === describe(artifacts, WEIGHTS)) {
    await replace(weights, writeWeights);
    await pointAt(WEIGHTS);
  } else {
    // Two files cannot be replaced at once, so model.json names a third while weights.bin changes.
    const name = `weights.${randomUUID()}.bin`;
    const interim = join(folder, name);
    await replace(interim, writeWeights);
    await pointAt(name).catch(async (error) => (await rm(interim), Promise.reject(error)));
    await replace(weights, (draft) => copyFile(interim, draft));
    await pointAt(WEIGHTS);
    await rm(interim);
  }
  return { modelArtifactsInfo: io.getModelArtifactsInfoForJSON(artifacts) };
}
