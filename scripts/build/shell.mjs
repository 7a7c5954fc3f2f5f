// Running programs and reporting progress. Everything goes to standard error, so that the
// commands built on this keep standard output for their results.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Toolchains and sources live outside the checkout, so that every clone shares them. */
export const CACHE = path.resolve(
  process.env.CWASM_CACHE ??
    path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache'), 'tfjs-backend-cwasm'),
);

/** A failure that the user can act on: printed without a stack. */
export class UserError extends Error {}

/** @param {string} message */
export function progress(message) {
  process.stderr.write(`[cwasm] ${message}\n`);
}

/**
 * The full path of the first of `names` that is an executable file in `folders`.
 * @param {string[]} names
 * @param {string[]} [folders]
 * @returns {string | undefined}
 */
export function findProgram(names, folders = (process.env.PATH ?? '').split(path.delimiter)) {
  return names
    .flatMap((name) => folders.map((folder) => path.join(folder, name)))
    .find((file) => {
      const stats = fs.existsSync(file) ? fs.statSync(file) : undefined;
      return stats?.isFile() && (stats.mode & 0o111) !== 0;
    });
}

/**
 * Runs a program to its end, and throws if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(program, args, options = {}) {
  const result = spawnSync(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2], ...options });
  if (result.status === 0) return;
  const cause = result.error?.message ?? `exit ${result.signal ?? result.status}`;
  throw new UserError(`${path.basename(program)} ${args.slice(0, 3).join(' ')} failed (${cause})`);
}

/**
 * What a program prints, or '' if it cannot run.
 * @param {string} program
 * @param {string[]} args
 * @returns {string}
 */
export function outputOf(program, args) {
  const result = spawnSync(program, args, { cwd: ROOT, encoding: 'utf8', maxBuffer: 2 ** 28 });
  return result.status === 0 ? result.stdout : '';
}

/**
 * Fills a folder of the cache once. An interrupted attempt leaves no marker, so it is made again.
 * @param {string} name
 * @param {(folder: string) => void | Promise<void>} fill
 * @returns {Promise<string>}
 */
export async function cachedFolder(name, fill) {
  const folder = path.join(CACHE, name);
  const marker = path.join(folder, '.complete');
  if (!fs.existsSync(marker)) {
    fs.mkdirSync(CACHE, { recursive: true });
    fs.rmSync(folder, { recursive: true, force: true });
    await fill(folder);
    fs.writeFileSync(marker, '');
  }
  return folder;
}

/**
 * Runs a script's body, and turns a UserError into a message and an exit code.
 * @param {() => void | Promise<void>} body
 */
export async function main(body) {
  try {
    if (parseInt(process.versions.node) < 20) {
      throw new UserError(`Node.js ${process.versions.node} is too old: install Node.js 20 or later.`);
    }
    await body();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    progress(error.message);
    process.exit(1);
  }
}
