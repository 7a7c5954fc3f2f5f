// Bundles the TypeScript shim into the scripts of dist/.
import fs from 'node:fs';
import path from 'node:path';
import esbuild from 'esbuild';
import { DIST } from './binaries.mjs';
import { ROOT } from './shell.mjs';

/** @param {import('./binaries.mjs').Build} build */
export async function bundle({ stamp, kernels }) {
  const { version } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: ['src/ts/entries/node.ts'],
    outfile: path.join(DIST, 'tf-backend-wasm.node.js'),
    bundle: true,
    platform: 'node',
    target: 'node20',
    external: ['@tensorflow/tfjs-core'],
    define: {
      BUILD_VERSION: JSON.stringify(version),
      BUILD_STAMP: JSON.stringify(stamp),
      BUILD_KERNELS: JSON.stringify(kernels),
    },
  });
}
