// Installs the npm dependencies of a folder when they are missing or outdated.
import fs from 'node:fs';
import path from 'node:path';
import { progress, ROOT, run } from './shell.mjs';

/**
 * @param {string} folder
 * @param {string} name
 * @returns {string | undefined}
 */
function installedVersion(folder, name) {
  const manifest = path.join(folder, 'node_modules', name, 'package.json');
  return fs.existsSync(manifest) ? JSON.parse(fs.readFileSync(manifest, 'utf8')).version : undefined;
}

/** @param {string} [subfolder] a folder of the project with a package.json of its own */
export function installDependencies(subfolder = '.') {
  const folder = path.join(ROOT, subfolder);
  const { devDependencies } = JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8'));
  if (
    Object.entries(devDependencies).every(
      ([name, version]) => installedVersion(folder, name) === version.split('@').at(-1),
    )
  )
    return;
  progress(`Installing the npm dependencies of ${path.join(subfolder, 'package.json')}`);
  // Without --ignore-scripts, npm would run `postprepare`, which is this build.
  run('npm', ['ci', '--prefix', folder, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
}
