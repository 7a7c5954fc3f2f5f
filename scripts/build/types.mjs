// Writes the type declarations into dist/.
import fs from 'node:fs';
import path from 'node:path';
import { DIST } from './binaries.mjs';
import { ROOT, run } from './shell.mjs';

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
    run(process.execPath, [tsc, 'src/ts/index.ts', '--outDir', staging, ...options.split(' ')]);
    fs.renameSync(staging, TYPES);
  }
  fs.cpSync(TYPES, path.join(DIST, 'types'), { recursive: true });
  fs.writeFileSync(path.join(DIST, 'index.d.ts'), "export * from './types/index';\n");
  fs.writeFileSync(path.join(DIST, 'index.d.mts'), "export * from './types/index.js';\n");
  const nodeTypes =
    "import * as api from './types/index.js';\nexport * from './types/index.js';\nexport default api;\n";
  fs.writeFileSync(path.join(DIST, 'node.d.mts'), nodeTypes);
}
