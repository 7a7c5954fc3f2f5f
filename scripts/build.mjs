// Builds dist/ from a fresh clone: npm dependencies, toolchain, sources, binaries and scripts.
//   node scripts/build.mjs [--quick]     --quick leaves out the relaxed SIMD binaries
import fs from 'node:fs';
import { DIST, publishBinaries, VARIANTS } from './build/binaries.mjs';
import { compile } from './build/compile.mjs';
import { installDependencies } from './build/dependencies.mjs';
import { main, progress } from './build/shell.mjs';
import { publishTypes } from './build/types.mjs';

await main(async () => {
  const variants = VARIANTS.filter((variant) => !(process.argv.includes('--quick') && variant.includes('relaxed')));
  installDependencies();
  await compile(variants);
  fs.rmSync(DIST, { recursive: true, force: true });
  fs.mkdirSync(DIST);
  const build = publishBinaries(variants);
  // Imported late: it needs the dependencies that were just installed.
  const { bundle } = await import('./build/bundles.mjs');
  await bundle(build);
  publishTypes();
  progress(`Built dist/ with ${build.abi.kernels.length} C kernels`);
});
