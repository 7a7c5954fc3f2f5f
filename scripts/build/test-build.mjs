// Builds the package on an instrumented binary, for tests alone.
import fs from 'node:fs';
import path from 'node:path';
import esbuild from 'esbuild';
import { buildConstants } from './bundles.mjs';
import { compile, WASM_BUILD } from './compile.mjs';
import { readAbi } from './abi.mjs';
import { ROOT } from './shell.mjs';

/**
 * @param {string} target one of the test builds in CMakeLists.txt
 * @returns {Promise<string>} the script to load in place of the package
 */
export async function buildForTests(target) {
  await compile(['simd', target]);
  const abi = readAbi(fs.readFileSync(path.join(WASM_BUILD, 'simd.wasm')));
  const outfile = path.join(ROOT, 'build', `${target}.cjs`);
  await esbuild.build({
    entryPoints: [path.join(ROOT, 'scripts/build/sanitized-entry.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    external: ['@tensorflow/tfjs-core'],
    define: {
      ...buildConstants({ stamp: target, abi }),
      BUILD_GLUE: JSON.stringify(path.join(WASM_BUILD, target)),
    },
  });
  return outfile;
}
