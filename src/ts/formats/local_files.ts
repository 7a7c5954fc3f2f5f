// Model files on Node's file system.
import { readFile } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import type { LocalFiles } from './source';

export const LOCAL_FILES: LocalFiles = { urlOf: pathToFileURL, read: readFile };
