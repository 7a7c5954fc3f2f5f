// Checks that each C file includes only headers of its own layer and of those under it, each by its path.
import fs from 'node:fs';
import path from 'node:path';
import { ROOT } from './shell.mjs';

/** From the bottom up. A file belongs to the first folder that holds it. */
const LAYERS = [
  ...['base', 'simd', 'engines', 'runtime', 'program'].map((name) => `src/cc/${name}/`),
  'kernels/common/',
  'kernels/',
];

const layerOf = (/** @type {string} */ file) => LAYERS.findIndex((folder) => file.startsWith(folder));

/**
 * @param {string} file its path in the project
 * @param {string} text
 * @returns {string[]} a message for each fault
 */
export function layerFaults(file, text) {
  if (layerOf(file) < 0) return [`${file} lies in none of the layers ${LAYERS.join(' ')}`];
  return [...text.matchAll(/^\s*#\s*include\s*(["<])([^">]+)/gm)].flatMap(([, quote, name]) => {
    const header = [path.posix.join('src/cc', name), path.posix.normalize(name)].find((candidate) =>
      fs.existsSync(path.join(ROOT, candidate)),
    );
    if (!header)
      return quote === '<' ? [] : [`${file} includes ${name}, which is no path from src/cc or from the root`];
    return layerOf(header) > layerOf(file) ? [`${file} includes ${header}, which lies in a layer above it`] : [];
  });
}
