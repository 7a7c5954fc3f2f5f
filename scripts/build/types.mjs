// Writes the type declarations into dist/.
import fs from 'node:fs';
import path from 'node:path';
import { DIST } from './binaries.mjs';
import { FORMATS } from './package-exports.mjs';
import { ROOT, run } from './shell.mjs';

const ADD_ONS = [...FORMATS, 'files'];
const TYPES = path.join(ROOT, 'build', 'types');

/**
 * @param {string} folder
 * @returns {number} when anything in it last changed, or 0 if it does not exist
 */
function lastChange(folder) {
  const names = fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [];
  return Math.max(0, ...names.map((name) => fs.statSync(path.join(folder, name)).mtimeMs));
}

export function publishTypes() {
  // tsc takes longer than the rest of a build after an edit to one kernel.
  if (lastChange(path.join(ROOT, 'src', 'ts')) > lastChange(TYPES)) {
    // Written elsewhere first, since half of the files would pass for up to date.
    const staging = `${TYPES}-partial`;
    for (const folder of [TYPES, staging]) fs.rmSync(folder, { recursive: true, force: true });
    const options =
      '--declaration --emitDeclarationOnly --stripInternal --noCheck --strict --target es2022 --moduleResolution bundler';
    const tsc = path.join(ROOT, 'node_modules', 'typescript', 'bin', 'tsc');
    const roots = ['src/ts/index.ts', ...ADD_ONS.map((name) => `src/ts/entries/${name}.ts`)];
    run(process.execPath, [tsc, ...roots, '--outDir', staging, ...options.split(' ')]);
    fs.renameSync(staging, TYPES);
  }
  fs.cpSync(TYPES, path.join(DIST, 'types'), { recursive: true });
  publishEntry('index', 'index', 'node');
  for (const name of ADD_ONS) publishEntry(`entries/${name}`, name, `${name}.node`);
}

/**
 * @param {string} source a file of src/ts, without its ending
 * @param {string} name
 * @param {string} nodeName for `import` under Node, which has a default export too
 */
function publishEntry(source, name, nodeName) {
  const all = `export * from './types/${source}.js';\n`;
  fs.writeFileSync(path.join(DIST, `${name}.d.ts`), `export * from './types/${source}';\n`);
  fs.writeFileSync(path.join(DIST, `${name}.d.mts`), all);
  const withDefault = `import * as api from './types/${source}.js';\n${all}export default api;\n`;
  fs.writeFileSync(path.join(DIST, `${nodeName}.d.mts`), withDefault);
}
