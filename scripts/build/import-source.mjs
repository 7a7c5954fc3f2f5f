// Imports TypeScript files of the project into a script or a test.
import { createRequire } from 'node:module';
import esbuild from 'esbuild';
import { ROOT } from './shell.mjs';

/**
 * @param {string[]} files from the project's root
 * @returns {Promise<unknown>} the exports of them all
 */
export async function importSource(...files) {
  const { outputFiles } = await esbuild.build({
    stdin: { contents: files.map((file) => `export * from './${file}';`).join('\n'), resolveDir: ROOT },
    bundle: true,
    format: 'cjs',
    external: ['@tensorflow/*'],
    write: false,
  });
  const module = { exports: {} };
  new Function('module', 'require', outputFiles[0].text)(module, createRequire(import.meta.url));
  return module.exports;
}
