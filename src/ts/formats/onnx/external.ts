// Gets the bytes of the tensors that a model keeps in other files.
import { readSource, urlBeside, type LoadOptions, type LocalFiles, type ModelSource } from '../source';
import { BITS } from '../weights';
import type { StoredTensor } from './stored';
import { sizeOf } from './values';

export interface ONNXLoadOptions extends LoadOptions {
  /** The files of a model's external data, by the paths that it has for them. Any other is sought beside the model. */
  externalData?: Record<string, ModelSource>;
}

const withoutDot = (path: string): string => path.replace(/^\.[/\\]/, '');

/** Gives the sum of the files' lengths. */
export async function readExternalData(
  tensors: StoredTensor[],
  modelUrl: URL | undefined,
  files: LocalFiles | undefined,
  { externalData, onProgress }: ONNXLoadOptions,
): Promise<number> {
  const given = new Map(Object.entries(externalData ?? {}).map(([path, source]) => [withoutDot(path), source]));
  function sourceOf(path: string): ModelSource {
    if (given.has(withoutDot(path))) return given.get(withoutDot(path))!;
    if (modelUrl && !/^(blob|data):/.test(modelUrl.protocol)) return urlBeside(modelUrl, path);
    throw new Error(`the model has weights in the file ${JSON.stringify(path)}. Give it in the option externalData`);
  }

  const paths = [...new Set(tensors.flatMap(({ external }) => external?.path ?? []))];
  const sources = paths.map(sourceOf);
  const contents = new Map<string, Uint8Array>();
  // One after the other, so that a file cannot start any number of requests at once.
  for (const [i, source] of sources.entries()) {
    const report = onProgress && ((fraction: number) => onProgress((i + fraction) / sources.length));
    contents.set(paths[i], (await readSource(source, files, report)).bytes);
  }

  for (const tensor of tensors) {
    if (!tensor.external) continue;
    const { path, offset, length = Math.ceil((sizeOf(tensor.shape) * BITS[tensor.type]) / 8) } = tensor.external;
    const bytes = contents.get(path)!;
    if (!(offset >= 0 && length >= 0 && offset + length <= bytes.length)) {
      throw new Error(
        `the tensor '${tensor.name}' lies at bytes ${offset} to ${offset + length} of ${JSON.stringify(path)}, ` +
          `which has only ${bytes.length}`,
      );
    }
    tensor.bytes = bytes.subarray(offset, offset + length);
  }
  return [...contents.values()].reduce((sum, { length }) => sum + length, 0);
}
