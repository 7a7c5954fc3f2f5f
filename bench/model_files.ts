// Makes one model out of the files that a user brings, in any order.
import type { io } from '@tensorflow/tfjs-core';
import { formatOf, type ModelSource } from './protocol';
import { sizeOf } from './values';

const WIDTHS: Record<string, number> = { bool: 1, complex64: 8, float16: 2, float32: 4, int32: 4, uint16: 2, uint8: 1 };

const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** A model.json with its contents, or a model file. */
interface Description {
  name: string;
  model?: io.ModelJSON;
}

const bytesOf = async (file: File): Promise<Uint8Array> => new Uint8Array(await file.arrayBuffer());

async function readDescription(file: File): Promise<Description | Error> {
  if (formatOf(file.name)) return { name: file.name };
  try {
    const model = JSON.parse(await file.text());
    if (typeof model?.modelTopology === 'object' && model.modelTopology) return { name: file.name, model };
    return new Error(`${file.name} is not a TensorFlow.js model: it has no modelTopology.`);
  } catch {
    return new Error(`${file.name} is not valid JSON.`);
  }
}

/** The one model among some files, or undefined if none of them can be one. Other JSON beside a model is ignored. */
export async function findDescription(files: File[]): Promise<Description | undefined> {
  const read = await Promise.all(
    files.filter(({ name }) => /\.json$/i.test(name) || formatOf(name)).map(readDescription),
  );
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
  async read(): Promise<{ name: string; source: ModelSource }> {
    if (!this.description) throw new Error("Add the model's .json, .tflite or .onnx file too.");
    const { name, model } = this.description;
    return { name, source: await (model ? this.readWeights(name, model) : this.readFile(name)) };
  }

  /** Any other file may hold the external data of an .onnx one. */
  private async readFile(name: string): Promise<ModelSource> {
    const format = formatOf(name)!;
    const others = [...this.files.values()].filter((file) => format === 'onnx' && !formatOf(file.name));
    this.used = [this.files.get(name)!, ...others];
    const [bytes, ...contents] = await Promise.all(this.used.map(bytesOf));
    return { format, bytes, besides: Object.fromEntries(others.map((file, i) => [file.name, contents[i]])) };
  }

  private async readWeights(name: string, { weightsManifest = [], ...rest }: io.ModelJSON): Promise<ModelSource> {
    const missing = weightsManifest.flatMap(({ paths }) => paths.map(baseName)).filter((path) => !this.files.has(path));
    if (missing.length > 0) throw new Error(`${name} also needs its weights. Add: ${missing.join(', ')}`);
    const shards = weightsManifest.flatMap((group) => this.shardsOf(name, group));
    this.used ||= shards;
    const weightData = await new Blob(shards).arrayBuffer();
    const weightSpecs = weightsManifest.flatMap(({ weights }) => weights);
    return { format: 'tfjs', artifacts: { ...rest, weightSpecs, weightData } };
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
