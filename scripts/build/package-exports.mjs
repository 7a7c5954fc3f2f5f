// The `exports` of package.json. Its format cannot share a block between paths, so it is made from here.
import fs from 'node:fs';
import path from 'node:path';
import { ROOT, UserError } from './shell.mjs';

/**
 * @param {{ module: string, browserScript: string, node: string, workerd: string }} files names in dist/, without their endings
 * @returns {object}
 */
function conditions({ module, browserScript, node, workerd }) {
  const target = (/** @type {string} */ types, /** @type {string} */ file) => ({
    types: `./dist/${types}`,
    default: `./dist/${file}`,
  });
  const esm = target('index.d.mts', `${module}.js`);
  const commonJs = target('index.d.ts', `${node}.js`);
  return {
    workerd: target('index.d.mts', `${workerd}.js`),
    browser: { module: esm, import: esm, default: target('index.d.ts', `${browserScript}.js`) },
    node: { import: target('node.d.mts', `${node}.mjs`), default: commonJs },
    require: commonJs,
    default: esm,
  };
}

const MAIN_FILES = {
  module: 'index',
  browserScript: 'tf-backend-wasm',
  node: 'tf-backend-wasm.node',
  workerd: 'workerd',
};
const MAIN = conditions(MAIN_FILES);
/** The paths by which programs import tfjs-backend-wasm. */
const MAIN_PATHS = ['.', './dist/index', './dist/index.js', './dist/backend_wasm'];

const EXPORTS = {
  ...Object.fromEntries(MAIN_PATHS.map((name) => [name, MAIN])),
  './inline': conditions({ ...MAIN_FILES, module: 'inline', browserScript: 'inline.node', node: 'inline.node' }),
  './slim': conditions({ ...MAIN_FILES, module: 'slim' }),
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
