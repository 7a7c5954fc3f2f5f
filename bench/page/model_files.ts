// Makes one model out of the files that a user brings, in any order.
import type { io } from '@tensorflow/tfjs-core';
import { sizeOf } from '../values';

const WIDTHS: Record<string, number> = { bool: 1, complex64: 8, float16: 2, float32: 4, int32: 4, uint16: 2, uint8: 1 };

const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

interface Description {
  name: string;
  model: io.ModelJSON;
}

async function readDescription(file: File): Promise<Description | Error> {
  try {
    const model = JSON.parse(await file.text());
    if (typeof model?.modelTopology === 'object' && model.modelTopology) return { name: file.name, model };
    return new Error(`${file.name} is not a TensorFlow.js model: it has no modelTopology.`);
  } catch {
    return new Error(`${file.name} is not valid JSON.`);
  }
}

/** The one model among some files, or undefined if none of them is JSON. Other JSON beside a model is ignored. */
export async function findDescription(files: File[]): Promise<Description | undefined> {
  const read = await Promise.all(files.filter(({ name }) => /\.json$/i.test(name)).map(readDescription));
  const models = read.filter((item): item is Description => !(item instanceof Error));
  if (models.length > 1) {
    const names = models
      .slice(0, 3)
      .map(({ name }) => name)
      .join(', ');
    throw new Error(
      `These are ${models.length} models (${names}${models.length > 3 ? ', …' : ''}). Bring one at a time.`,
    );
  }
  if (models.length === 0 && read.length > 0) throw read[0];
  return models[0];
}

export class ModelFiles {
  private readonly files = new Map<string, File>();
  private description: Description | undefined;
  /** The files that first made the model whole. The next model's may have the same names. */
  private used: File[] | undefined;

  add(files: File[], description: Description | undefined): void {
    if (description) {
      for (const file of this.used ?? []) if (this.files.get(file.name) === file) this.files.delete(file.name);
      [this.description, this.used] = [description, undefined];
    }
    for (const file of files) this.files.set(file.name, file);
  }

  /** Throws a message for the user when something is missing or does not fit. */
  async read(): Promise<{ name: string; artifacts: io.ModelArtifacts }> {
    if (!this.description) throw new Error("Add the model's .json file too.");
    const { name } = this.description;
    const { weightsManifest = [], ...rest } = this.description.model;
    const missing = weightsManifest.flatMap(({ paths }) => paths.map(baseName)).filter((path) => !this.files.has(path));
    if (missing.length > 0) throw new Error(`${name} also needs its weights. Add: ${missing.join(', ')}`);
    const shards = weightsManifest.flatMap((group) => this.shardsOf(name, group));
    this.used ||= shards;
    const weightData = await new Blob(shards).arrayBuffer();
    return { name, artifacts: { ...rest, weightSpecs: weightsManifest.flatMap(({ weights }) => weights), weightData } };
  }

  private shardsOf(name: string, { paths, weights }: io.WeightsManifestConfig[number]): File[] {
    const shards = paths.map((path) => this.files.get(baseName(path))!);
    const bytes = shards.reduce((sum, { size }) => sum + size, 0);
    // NaN where there are strings, whose lengths the manifest does not tell.
    const wanted = weights.reduce(
      (sum, { shape, dtype, quantization }) => sum + sizeOf(shape) * WIDTHS[quantization?.dtype ?? dtype],
      0,
    );
    if (bytes === wanted || Number.isNaN(wanted)) return shards;
    const sizes = shards.map((shard) => `${shard.name} has ${shard.size}`).join(', ');
    throw new Error(`${name} describes ${wanted} bytes of weights, but ${sizes}. Add the files of this model.`);
  }
}
