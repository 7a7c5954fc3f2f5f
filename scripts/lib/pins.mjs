// Reads emsdk.cfg.
import fs from 'node:fs';
import path from 'node:path';
import { ROOT } from './shell.mjs';

/**
 * The `key = value` lines of one section.
 * @param {string} section
 * @returns {Record<string, string>}
 */
export function pinsOf(section) {
  const text = fs.readFileSync(path.join(ROOT, 'emsdk.cfg'), 'utf8');
  const body = text.split(/^\[/m).find((part) => part.startsWith(`${section}]`));
  if (body === undefined) throw new Error(`emsdk.cfg has no section [${section}]`);
  return Object.fromEntries([...body.matchAll(/^([\w-]+) *= *(.*?)\s*$/gm)].map((line) => [line[1], line[2]]));
}
