// Model files on Node's file system.
// Node takes several milliseconds to load fs/promises, and this way does so only once a path is read.
import { promises } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { LocalFiles } from './source';

/** The bytes are no Buffer, whose `slice` would make no copy. */
async function read(url: URL): Promise<Uint8Array> {
  const { buffer, byteOffset, byteLength } = await promises.readFile(url);
  return new Uint8Array(buffer, byteOffset, byteLength);
}

export const LOCAL_FILES: LocalFiles = { urlOf: pathToFileURL, read };
