// The `exports` of package.json. Its format cannot share a block between paths, so it is made from here.
import fs from 'node:fs';
import path from 'node:path';
import { ROOT, UserError } from './shell.mjs';

/**
 * @param {{ module: string, browserScript: string, node: string }} files names in dist/, without their endings
 * @returns {object}
 */
function conditions({ module, browserScript, node }) {
  return {
    types: './dist/index.d.ts',
    browser: { module: `./dist/${module}.js`, import: `./dist/${module}.js`, default: `./dist/${browserScript}.js` },
    node: { import: `./dist/${node}.mjs`, default: `./dist/${node}.js` },
    require: `./dist/${node}.js`,
    default: `./dist/${module}.js`,
  };
}

const MAIN = conditions({ module: 'index', browserScript: 'tf-backend-wasm', node: 'tf-backend-wasm.node' });
/** The paths by which programs import tfjs-backend-wasm. */
const MAIN_PATHS = ['.', './dist/index', './dist/index.js', './dist/backend_wasm'];

const EXPORTS = {
  ...Object.fromEntries(MAIN_PATHS.map((name) => [name, MAIN])),
  './inline': conditions({ module: 'inline', browserScript: 'inline.node', node: 'inline.node' }),
  './package.json': './package.json',
  ...Object.fromEntries(['js', 'mjs', 'ts', 'wasm'].map((ending) => [`./dist/*.${ending}`, `./dist/*.${ending}`])),
  './dist/*': './dist/*.js',
  './wasm-out/*.wasm': './dist/*.wasm',
};

/** @param {boolean} fix rewrites package.json, where it would otherwise fail */
export function checkPackageExports(fix) {
  const file = path.join(ROOT, 'package.json');
  const manifest = JSON.parse(fs.readFileSync(file, 'utf8'));
  // As text, since the order of conditions matters.
  if (JSON.stringify(manifest.exports) === JSON.stringify(EXPORTS)) return;
  if (!fix) throw new UserError('The exports of package.json are out of date: run `npm run format`.');
  fs.writeFileSync(file, `${JSON.stringify({ ...manifest, exports: EXPORTS }, null, 2)}\n`);
}
