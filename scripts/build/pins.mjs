// Reads emsdk.cfg.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { ROOT } from './shell.mjs';

/**
 * @param {string} section
 * @returns {Record<string, string>}
 */
export function pinsOf(section) {
  // Loaded late: a fresh clone imports this file before it has installed its dependencies.
  const ini = /** @type {typeof import('ini')} */ (createRequire(import.meta.url)('ini'));
  return ini.parse(fs.readFileSync(path.join(ROOT, 'emsdk.cfg'), 'utf8'))[section];
}
