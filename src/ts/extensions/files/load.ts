// Reads a model.json and its weights.
import { readFile, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { io, util } from '@tensorflow/tfjs-core';
import { pathInside } from './paths';

const BYTES: Record<string, number> = { bool: 1, complex64: 8, float16: 2, float32: 4, int32: 4, uint8: 1, uint16: 2 };

/** What a group's weights take. Each string has its length before it, so a count past the end only tells that it is short. */
function bytesNeeded(specs: io.WeightsManifestEntry[], data: Buffer): number {
  let end = 0;
  for (const { shape, dtype, quantization } of specs) {
    const size = util.sizeFromShape(shape);
    if (dtype !== 'string') end += size * BYTES[quantization?.dtype ?? dtype];
    for (let i = 0; dtype === 'string' && i < size; i++) {
      if (end + 4 > data.length) return end + 4;
      end += 4 + data.readUInt32LE(end);
    }
  }
  return end;
}

/** A manifest does not tell the shards' sizes, but all of them before the last are as long as each other. */
function describeSuspects(files: string[], shards: Buffer[]): string {
  const usual = shards.reduce((longest, { length }) => Math.max(longest, length), 0);
  const isSuspect = (i: number): boolean => shards.length <= 2 || i === shards.length - 1 || shards[i].length < usual;
  return files.flatMap((file, i) => (isSuspect(i) ? `${file} (${shards[i].length} bytes)` : [])).join(' or ');
}

async function readGroup(
  folder: string,
  { paths, weights }: io.WeightsManifestConfig[0],
  onShard: () => void,
): Promise<Buffer> {
  const files = paths.map((name) => pathInside(folder, name));
  const shards: Buffer[] = [];
  // One at a time, since there may be more of them than a process may have open.
  for (const file of files) {
    shards.push(await read(file));
    onShard();
  }
  const data = Buffer.concat(shards);
  const needed = bytesNeeded(weights, data);
  if (data.length < needed) {
    throw new Error(
      `the weights lack ${needed - data.length} bytes or more: ${describeSuspects(files, shards)} is short`,
    );
  }
  return data.subarray(0, needed || undefined);
}

async function read(file: string): Promise<Buffer> {
  try {
    return await readFile(file);
  } catch (error) {
    throw new Error(`could not read ${file}: ${(error as Error).message}`);
  }
}

function parse(file: string, bytes: Buffer): io.ModelJSON {
  try {
    const json = JSON.parse(new TextDecoder().decode(bytes)) as io.ModelJSON | null;
    if (!json?.modelTopology && !json?.weightsManifest) throw new Error('it has no modelTopology');
    return json;
  } catch (error) {
    throw new Error(`${file} is not a whole model.json: ${(error as Error).message}`);
  }
}

export async function loadModel(path: string, onProgress?: (fraction: number) => void): Promise<io.ModelArtifacts> {
  const isFolder = await stat(path).then(
    (found) => found.isDirectory(),
    () => false,
  );
  const file = isFolder ? join(path, 'model.json') : path;
  return io.getModelArtifactsForJSON(parse(file, await read(file)), async (manifest) => {
    const total = manifest.flatMap(({ paths }) => paths).length;
    let loaded = 0;
    const groups: Buffer[] = [];
    for (const group of manifest)
      groups.push(await readGroup(dirname(file), group, () => onProgress?.(++loaded / total)));
    const data = new Uint8Array(groups.reduce((sum, { length }) => sum + length, 0));
    groups.reduce((offset, group) => (data.set(group, offset), offset + group.length), 0);
    return [manifest.flatMap(({ weights }) => weights), data.buffer];
  });
}
