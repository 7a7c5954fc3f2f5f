// Model files on Node's file system.
// Node takes several milliseconds to load fs/promises, and this way does so only once a path is read.
import { promises } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { LocalFiles } from './source';

export const LOCAL_FILES: LocalFiles = { urlOf: pathToFileURL, read: (url) => promises.readFile(url) };
