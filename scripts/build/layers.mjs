// Checks that each C file includes, and each TypeScript file imports, only from its own layer and those under it.
import fs from 'node:fs';
import path from 'node:path';
import { ROOT } from './shell.mjs';

/** From the bottom up. A file belongs to the first folder that holds it. */
const LAYERS = [
  ...['base', 'simd', 'engines', 'runtime', 'program'].map((name) => `src/cc/${name}/`),
  'kernels/common/',
  'kernels/',
  ...['backend', 'loader', 'compile', 'graph', 'models', 'formats', 'extensions'].map((name) => `src/ts/${name}/`),
  'src/ts/',
];

const layerOf = (/** @type {string} */ file) => LAYERS.findIndex((folder) => file.startsWith(folder));

/**
 * Gives each name that a file refers to, with its path in the project if it has one.
 * @param {string} file
 * @param {string} text
 * @returns {[name: string, target: string | undefined][]}
 */
function references(file, text) {
  if (file.endsWith('.ts')) {
    const imports = [...text.matchAll(/\b(?:from |import[ (])'(\.[^']*)'/g)];
    return imports.map(([, name]) => [name, path.posix.join(path.posix.dirname(file), name, '/')]);
  }
  return [...text.matchAll(/^\s*#\s*include\s*(["<])([^">]+)/gm)].flatMap(([, quote, name]) => {
    const header = [path.posix.join('src/cc', name), path.posix.normalize(name)].find((candidate) =>
      fs.existsSync(path.join(ROOT, candidate)),
    );
    return header || quote === '"' ? [[name, header]] : [];
  });
}

/**
 * @param {string} file its path in the project
 * @param {string} text
 * @returns {string[]} a message for each fault
 */
export function layerFaults(file, text) {
  if (layerOf(file) < 0) return [`${file} lies in none of the layers ${LAYERS.join(' ')}`];
  return references(file, text).flatMap(([name, target]) => {
    if (!target) return [`${file} includes ${name}, which is no path from src/cc or from the root`];
    return layerOf(target) > layerOf(file) ? [`${file} uses ${name}, which lies in a layer above it`] : [];
  });
}
