// Builds dist/ from a fresh clone: npm dependencies, toolchain, sources, binaries and scripts.
//   node scripts/build.mjs [--quick]     --quick leaves out the relaxed SIMD binaries
import fs from 'node:fs';
import { DIST, publishBinaries, VARIANTS } from './lib/binaries.mjs';
import { compile } from './lib/compile.mjs';
import { installDependencies } from './lib/dependencies.mjs';
import { main, progress } from './lib/shell.mjs';
import { publishTypes } from './lib/types.mjs';

await main(async () => {
  const variants = VARIANTS.filter((variant) => !(process.argv.includes('--quick') && variant.includes('relaxed')));
  installDependencies();
  await compile(variants);
  fs.rmSync(DIST, { recursive: true, force: true });
  fs.mkdirSync(DIST);
  const build = publishBinaries(variants);
  // Imported late: it needs the dependencies that were just installed.
  const { bundle } = await import('./lib/bundles.mjs');
  await bundle(build);
  publishTypes();
  progress(`Built dist/ with ${build.kernels.length} C kernels`);
});
