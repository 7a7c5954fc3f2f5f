// The `exports` of package.json. Its format cannot share a block between paths, so it is made from here.
import fs from 'node:fs';
import path from 'node:path';
import { ROOT, UserError } from './shell.mjs';

/** The formats of model files whose loaders have an entry point. */
export const FORMATS = ['onnx', 'tflite'];

/**
 * @typedef {object} Files names in dist/
 * @property {string} module an ES module for bundlers. Hosts that go by a file's ending get its twin, which ends in .mjs.
 * @property {string} workerd
 * @property {string} browserScript
 * @property {string} node without its ending, as are the next two
 * @property {string} types
 * @property {string} nodeTypes
 */

/**
 * @param {Files} files
 * @returns {object}
 */
function conditions({ module, workerd, browserScript, node, types, nodeTypes }) {
  const target = (/** @type {string} */ declarations, /** @type {string} */ file) => ({
    types: `./dist/${declarations}`,
    default: `./dist/${file}`,
  });
  const esm = target(`${types}.d.mts`, module.replace(/\.js$/, '.mjs'));
  const commonJs = target(`${types}.d.ts`, `${node}.js`);
  return {
    workerd: target(`${types}.d.mts`, workerd),
    browser: { module: target(`${types}.d.mts`, module), import: esm, default: target(`${types}.d.ts`, browserScript) },
    node: { import: target(`${nodeTypes}.d.mts`, `${node}.mjs`), default: commonJs },
    require: commonJs,
    default: esm,
  };
}

/** @param {string} name */
const formatConditions = (name) =>
  conditions({
    module: `${name}.mjs`,
    workerd: `${name}.mjs`,
    browserScript: `${name}.js`,
    node: `${name}.node`,
    types: name,
    nodeTypes: `${name}.node`,
  });

const MAIN_FILES = {
  module: 'index.js',
  workerd: 'workerd.js',
  browserScript: 'tf-backend-wasm.js',
  node: 'tf-backend-wasm.node',
  types: 'index',
  nodeTypes: 'node',
};
const MAIN = conditions(MAIN_FILES);
/** The paths by which programs import tfjs-backend-wasm. */
const MAIN_PATHS = ['.', './dist/index', './dist/index.js', './dist/backend_wasm'];

const EXPORTS = {
  ...Object.fromEntries(MAIN_PATHS.map((name) => [name, MAIN])),
  './inline': conditions({ ...MAIN_FILES, module: 'inline.js', browserScript: 'inline.node.js', node: 'inline.node' }),
  './slim': conditions({ ...MAIN_FILES, module: 'slim.js' }),
  ...Object.fromEntries(FORMATS.map((name) => [`./${name}`, formatConditions(name)])),
  './node': {
    import: { types: './dist/files.node.d.mts', default: './dist/files.node.mjs' },
    default: { types: './dist/files.d.ts', default: './dist/files.node.js' },
  },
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
