// Finds or installs the Emscripten that emsdk.cfg pins, with CMake and Ninja.
import fs from 'node:fs';
import path from 'node:path';
import { pinsOf } from './pins.mjs';
import { cachedFolder, findProgram, progress, run, UserError } from './shell.mjs';

/**
 * @typedef {object} Toolchain
 * @property {string} emscripten the folder that holds emcc
 * @property {string} cmake
 * @property {string} ninja
 * @property {string | undefined} node the Node.js that came with it, which may be newer than the user's
 * @property {NodeJS.ProcessEnv} env the environment that its programs need
 */

const version = () => pinsOf('emscripten').version;
/** What an Emscripten needs beside it, unless it comes from conda. */
const SYSTEM_TOOLS = ['cmake', 'ninja', 'python3'];

/** @returns {string | undefined} */
export function findConda() {
  return findProgram(['micromamba', 'mamba', 'conda']);
}

/**
 * Installs conda-forge packages into the cache, and returns their `bin` folder. conda checks their SHA-256.
 * @param {string} name
 * @param {string[]} packages
 * @returns {Promise<string>}
 */
export async function condaEnvironment(name, packages) {
  const folder = await cachedFolder(name, (prefix) => {
    const conda = findConda();
    if (!conda) throw new UserError(`Install micromamba, mamba or conda to get ${packages.join(', ')}.`);
    progress(`Installing ${packages.join(', ')} into ${prefix}`);
    run(conda, ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages]);
  });
  return path.join(folder, 'bin');
}

/** @param {string[]} names */
function requirePrograms(names) {
  const missing = names.filter((name) => !findProgram([name]));
  if (missing.length === 0) return;
  throw new UserError(
    `The build cannot find ${missing.join(', ')}. Install ${missing.length > 1 ? 'them' : 'it'}, ` +
      'or else micromamba, mamba or conda, through which the build gets every tool by itself.',
  );
}

/**
 * @param {string} emscripten
 * @returns {boolean}
 */
function isPinnedVersion(emscripten) {
  const file = path.join(emscripten, 'emscripten-version.txt');
  return fs.existsSync(file) && fs.readFileSync(file, 'utf8').replace(/["\s]|-git/g, '') === version();
}

/**
 * An Emscripten that brings no build tools of its own.
 * @param {string} emscripten
 * @returns {Toolchain}
 */
function withSystemTools(emscripten) {
  requirePrograms(SYSTEM_TOOLS);
  const [cmake, ninja] = SYSTEM_TOOLS.map((name) => /** @type {string} */ (findProgram([name])));
  return { emscripten, cmake, ninja, node: process.env.EMSDK_NODE, env: process.env };
}

/** @returns {Toolchain | undefined} */
function installedToolchain() {
  const emcc = findProgram(['emcc']);
  const folders = [
    process.env.EMSDK && path.join(process.env.EMSDK, 'upstream', 'emscripten'),
    emcc && path.dirname(fs.realpathSync(emcc)),
  ];
  const folder = folders.find((candidate) => candidate && isPinnedVersion(candidate));
  const condaFillsGap = findConda() && !SYSTEM_TOOLS.every((name) => findProgram([name]));
  return folder && !condaFillsGap ? withSystemTools(folder) : undefined;
}

/** @returns {Promise<Toolchain>} */
async function condaToolchain() {
  const bin = await condaEnvironment(`emscripten-${version()}`, [`emscripten=${version()}`, 'cmake', 'ninja']);
  const [cmake, ninja, node] = ['cmake', 'ninja', 'node'].map((name) => path.join(bin, name));
  const env = {
    ...process.env,
    PATH: `${bin}${path.delimiter}${process.env.PATH}`,
    EMSDK_PYTHON: path.join(bin, 'python3'),
    EM_LLVM_ROOT: bin,
    EM_BINARYEN_ROOT: path.dirname(bin),
    EM_NODE_JS: node,
  };
  return { emscripten: path.join(bin, '..', 'lib', `emscripten-${version()}`), cmake, ninja, node, env };
}

/** @returns {Promise<Toolchain>} */
async function emsdkToolchain() {
  requirePrograms(['git', ...SYSTEM_TOOLS]);
  const folder = await cachedFolder(`emsdk-${version()}`, (clone) => {
    progress(`Installing Emscripten ${version()} into ${clone}`);
    run('git', ['clone', '--depth', '1', '--branch', version(), 'https://github.com/emscripten-core/emsdk.git', clone]);
    for (const step of ['install', 'activate']) run(path.join(clone, 'emsdk'), [step, version()], { cwd: clone });
  }).catch((error) => {
    throw new UserError(`${error.message}. Install micromamba, mamba or conda, or put emcc ${version()} on the PATH.`);
  });
  return withSystemTools(path.join(folder, 'upstream', 'emscripten'));
}

/** @returns {Promise<Toolchain>} */
export async function getToolchain() {
  return installedToolchain() ?? (findConda() ? condaToolchain() : emsdkToolchain());
}
