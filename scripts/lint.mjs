// Runs the formatters, the linters and the type checker.
//   node scripts/lint.mjs [--fix] [FILE...]     --fix rewrites what the formatters can; files narrow the run
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { compile, WASM_BUILD } from './build/compile.mjs';
import { installDependencies } from './build/dependencies.mjs';
import { layerFaults } from './build/layers.mjs';
import { checkPackageExports } from './build/package-exports.mjs';
import { pinsOf } from './build/pins.mjs';
import { findProgram, main, outputOf, progress, ROOT, run, UserError } from './build/shell.mjs';
import { condaEnvironment, findConda, getToolchain } from './build/toolchain.mjs';

const { values: options, positionals } = parseArgs({ allowPositionals: true, options: { fix: { type: 'boolean' } } });

/**
 * @param {string} name
 * @returns {Promise<string>} the pinned version if conda can supply it, since versions format differently
 */
async function clangTool(name) {
  const { version } = pinsOf('clang-tools');
  const packages = [`clang-tools=${version}`, `clang=${version}`];
  const program = findProgram(
    [name],
    findConda() ? [await condaEnvironment(`clang-tools-${version}`, packages)] : undefined,
  );
  if (!program) throw new UserError(`Install ${name} ${version}, or micromamba, through which this script gets it.`);
  return program;
}

/** @param {string[]} files */
async function tidy(files) {
  await compile(['build.ninja']);
  const { emscripten, env } = await getToolchain();
  const commands = JSON.parse(fs.readFileSync(path.join(WASM_BUILD, 'compile_commands.json'), 'utf8'));
  const includes = commands[0].command
    .match(/(?<=-isystem )\S+/g)
    .flatMap((/** @type {string} */ folder) => ['-isystem', folder]);
  const sysroot = path.join(env.EM_CACHE ?? path.join(emscripten, 'cache'), 'sysroot');
  const flags = [
    '--target=wasm32-unknown-emscripten',
    `--sysroot=${sysroot}`,
    '-std=gnu17',
    '-fno-caret-diagnostics',
    '-msimd128',
    '-mrelaxed-simd',
    '-matomics',
    '-DCWASM_THREADS',
    '-Isrc/cc',
    '-I.',
    ...includes,
  ];
  const batches = ['-P', String(os.availableParallelism()), '-I{}', await clangTool('clang-tidy'), '--quiet', '{}'];
  run('xargs', [...batches, '--', ...flags], { input: files.join('\n'), stdio: ['pipe', 2, 2] });
}

/** @param {string[]} files */
function checkLayers(files) {
  const faults = files.flatMap((file) => layerFaults(file, fs.readFileSync(path.join(ROOT, file), 'utf8')));
  if (faults.length > 0) throw new UserError(faults.join('\n'));
}

await main(async () => {
  installDependencies();
  const listed = outputOf('git', ['ls-files', '--cached', '--others', '--exclude-standard', '--', ...positionals]);
  const files = listed.split('\n').filter((file) => file && fs.existsSync(path.join(ROOT, file)));
  const matching = (/** @type {RegExp} */ pattern) => files.filter((file) => pattern.test(file));
  const npmTool = (/** @type {string} */ name) => path.join(ROOT, 'node_modules', '.bin', name);

  /** @type {[string, string[], (files: string[]) => void | Promise<void>][]} */
  const steps = [
    ['layers', matching(/\.[ch]$|^src\/ts\/.*\.ts$/), checkLayers],
    ['exports', matching(/^package\.json$|package-exports/), () => checkPackageExports(Boolean(options.fix))],
    [
      'clang-format',
      matching(/\.[ch]$/),
      async (chosen) =>
        run(await clangTool('clang-format'), [...(options.fix ? ['-i'] : ['--dry-run', '-Werror']), ...chosen]),
    ],
    [
      'Prettier',
      matching(/\.([cm]?js|ts|css|html)$/),
      (chosen) => run(npmTool('prettier'), [options.fix ? '--write' : '--check', '--log-level=warn', ...chosen]),
    ],
    ['ESLint', matching(/\.([cm]?js|ts)$/), (chosen) => run(npmTool('eslint'), ['--max-warnings=0', ...chosen])],
    [
      'tsc',
      matching(/^(src|bench|scripts|examples)\/.*\.(mjs|ts)$/),
      () => (installDependencies('bench'), run(npmTool('tsc'), ['--noEmit'])),
    ],
    ['clang-tidy', matching(/\.c$/), tidy],
  ];
  for (const [name, chosen, check] of steps) {
    if (chosen.length === 0) continue;
    progress(name);
    await check(chosen);
  }
});
