// A folder outside the checkout in which the packed package is installed, as an application has it.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ROOT } from '../../scripts/build/shell.mjs';

const folders = [];
process.on('exit', () => folders.forEach((folder) => fs.rmSync(folder, { recursive: true, force: true })));

export function temporaryFolder() {
  folders.push(fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'cwasm-test-'))));
  return folders.at(-1);
}

let tarball;

/** The path of the package as npm packs it. */
export const packed = () => (tarball ??= pack());

function pack() {
  const folder = temporaryFolder();
  execFileSync('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', folder], { cwd: ROOT });
  return path.join(folder, fs.readdirSync(folder)[0]);
}

/** `name` is what the package is installed as. tfjs's own packages are links into the checkout. */
export function createApplication(files = {}, name = 'tfjs-backend-cwasm') {
  const folder = temporaryFolder();
  const installed = path.join(folder, 'node_modules', name);
  fs.mkdirSync(installed, { recursive: true });
  execFileSync('tar', ['-xzf', packed(), '--strip-components=1', '-C', installed]);
  const scope = path.join('node_modules', '@tensorflow');
  fs.mkdirSync(path.join(folder, scope), { recursive: true });
  for (const entry of fs.readdirSync(path.join(ROOT, scope))) {
    const link = path.join(folder, scope, entry);
    if (!fs.existsSync(link)) fs.symlinkSync(fs.realpathSync(path.join(ROOT, scope, entry)), link);
  }
  for (const [file, text] of Object.entries({ 'package.json': '{}', ...files })) {
    fs.writeFileSync(path.join(folder, file), text);
  }
  return folder;
}

/** Runs Node to its natural end. Gives what it printed last, parsed as JSON, and its standard error. */
export function runNode(args, cwd = ROOT) {
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd,
    encoding: 'utf8',
    timeout: 300e3,
  });
  assert.equal(status, 0, `Node ended with ${signal ?? status}:\n${stderr}`);
  return { result: JSON.parse(stdout.trim().split('\n').at(-1)), stderr };
}

/** Runs an async function in a fresh process, with a `require` for `cwd` and `argument`. It cannot use closures. */
export function inFreshProcess(f, argument = null, { cwd = ROOT, flags = [] } = {}) {
  const script = `(${f})(require, ${JSON.stringify(argument)}).then((result) => console.log(JSON.stringify(result ?? null)))`;
  return runNode([...flags, '-e', script], cwd);
}
