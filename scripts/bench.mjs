// Runs the benchmarks under Node. `npm run bench -- --help` lists the options.
import { createRequire } from 'node:module';
import path from 'node:path';
import { installDependencies } from './build/dependencies.mjs';
import { main, ROOT, run, UserError } from './build/shell.mjs';

/**
 * @param {string} entry a file of bench/, without its ending
 * @returns {Promise<string>} the bundle
 */
async function bundle(entry) {
  const outfile = path.join(ROOT, 'build', 'bench-node', `${path.basename(entry)}.cjs`);
  const { build } = await import('esbuild');
  await build({
    entryPoints: [path.join(ROOT, 'bench', `${entry}.ts`)],
    outfile,
    bundle: true,
    platform: 'node',
    logLevel: 'error',
  });
  return outfile;
}

await main(async () => {
  installDependencies();
  const { runCli, UsageError } = createRequire(import.meta.url)(await bundle('cli'));
  await runCli(process.argv.slice(2), ROOT, () => {
    run(process.execPath, ['scripts/build.mjs']);
    installDependencies('bench');
    return bundle('entrants/node_process');
  }).catch((/** @type {Error} */ error) => {
    throw error instanceof UsageError ? new UserError(error.message) : error;
  });
});
