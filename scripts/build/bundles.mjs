// Bundles the TypeScript shim into the scripts of dist/.
import fs from 'node:fs';
import path from 'node:path';
import esbuild from 'esbuild';
import { createDelta } from 'fossil-delta';
import { DIST, VARIANTS } from './binaries.mjs';
import { FORMATS } from './package-exports.mjs';
import { ROOT, UserError } from './shell.mjs';

const CORE = '@tensorflow/tfjs-core';
const { version } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
const LICENSE = `/*! tfjs-backend-cwasm ${version} | Apache-2.0 | see NOTICE for the code that it includes */`;

// Under Node it hands over to the Node build, by a call that bundlers do not follow. The setters keep a later
// tfjs-backend-wasm script from replacing the functions of tf.wasm with ones that no longer do anything.
const UMD_START = `(function (root, factory) {
  if (typeof exports === 'object' && typeof module === 'object') {
    var load = ['require'].map(function (name) { return module[name]; })[0];
    var isNode = load && typeof process === 'object' && process.versions && process.versions.node;
    module.exports = isNode ? load.call(module, './tf-backend-wasm.node.js') : factory(require('${CORE}'));
  } else if (typeof define === 'function' && define.amd) {
    define(['${CORE}'], factory);
  } else {
    if (!root.tf) throw new Error('tfjs-backend-cwasm: there is no global tf. Load @tensorflow/tfjs or tfjs-core before this script.');
    var api = factory(root.tf), wasm = (root.tf.wasm = {});
    Object.keys(api).forEach(function (name) {
      Object.defineProperty(wasm, name, { enumerable: true, get: function () { return api[name]; }, set: function () {} });
    });
  }
})(globalThis, function (core) {
var module = {}, require = function () { return core; };`;
/** For an entry point beside the main one, whose functions join those of tf.wasm. */
const addOnStart = (/** @type {string} */ name) => `(function (root, factory) {
  if (typeof exports === 'object' && typeof module === 'object') {
    module.exports = factory(require('${CORE}'));
  } else if (typeof define === 'function' && define.amd) {
    define(['${CORE}'], factory);
  } else {
    if (!root.tf || !root.tf.wasm) throw new Error('tfjs-backend-cwasm/${name}: load tf-backend-wasm.js before this script.');
    Object.assign(root.tf.wasm, factory(root.tf));
  }
})(globalThis, function (core) {
var module = {}, require = function () { return core; };`;
const UMD_END = 'return module.exports;\n});';

// The source has no async generator. Told to lower those, esbuild would also wrap every `yield*` in a helper.
const SYNTAX = {
  target: 'es2017',
  supported: { 'async-generator': true, 'dynamic-import': true, 'import-meta': true },
};
// Every engine with wasm SIMD has this. A loader's ES module keeps the older syntax, for old bundlers.
const LOADER_SCRIPT_SYNTAX = { ...SYNTAX, target: 'es2020' };

/**
 * @param {string} entry a file of src/ts, without its ending
 * @param {esbuild.BuildOptions} options
 * @returns {Promise<{ text: string, exports: string[] }>}
 */
async function bundleEntry(entry, options) {
  const { outputFiles, metafile } = await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints: [`src/ts/${entry}.ts`],
    bundle: true,
    external: [CORE],
    legalComments: 'none',
    ...SYNTAX,
    ...options,
    write: false,
    metafile: true,
  });
  const unknown = outputFiles[0].text.match(/\bABI\.\w+/);
  if (unknown) throw new UserError(`The shim uses ${unknown[0]}, which src/cc/program/abi.c does not list.`);
  return { text: outputFiles[0].text, exports: Object.values(metafile.outputs)[0].exports };
}

/**
 * @param {string} name
 * @param {string} text
 */
function publish(name, text) {
  fs.writeFileSync(path.join(DIST, name), `${LICENSE}\n${text}`);
}

/**
 * Writes NAME.js and NAME.min.js for each name.
 * @param {string[]} names
 * @param {string} text
 */
async function publishWithMinified(names, text, syntax = SYNTAX) {
  const { code } = await esbuild.transform(text, {
    minify: true,
    ...syntax,
  });
  for (const name of names) {
    publish(`${name}.js`, text);
    publish(`${name}.min.js`, code);
  }
}

/**
 * What src/ts/loader/embedded.ts carries. The binaries are much alike, so each is a delta from one of them.
 * @returns {object}
 */
function embeddedBinaries() {
  const fileOf = (/** @type {string} */ variant) => path.join(DIST, `tfjs-backend-wasm-${variant}.wasm`);
  const base = fs.readFileSync(fileOf('simd'));
  const deltas = VARIANTS.filter((variant) => fs.existsSync(fileOf(variant))).map((variant) => [
    variant,
    Buffer.from(createDelta(base, fs.readFileSync(fileOf(variant)))).toString('base64'),
  ]);
  return { base: base.toString('base64'), deltas: Object.fromEntries(deltas) };
}

/**
 * Leaves the import of the embedded binaries to the application's bundler, under the name of their file in dist/.
 * @param {string} file
 * @returns {esbuild.Plugin}
 */
const embeddedFrom = (file) => ({
  name: 'embedded',
  setup: (build) => build.onResolve({ filter: /\/embedded$/ }, () => ({ path: `./${file}`, external: true })),
});

/**
 * The values of the constants that src/ts declares.
 * @param {import('./binaries.mjs').Build} build
 * @returns {Record<string, string>}
 */
export function buildConstants({ stamp, abi }) {
  const facts = {
    BUILD_VERSION: version,
    BUILD_STAMP: stamp,
    BUILD_DTYPES: abi.dtypes,
    BUILD_KERNELS: abi.kernels,
    BUILD_EMBEDDED: embeddedBinaries(),
    ...Object.fromEntries(Object.entries(abi.facts).map(([name, value]) => [`ABI.${name}`, value])),
  };
  return Object.fromEntries(Object.entries(facts).map(([name, value]) => [name, JSON.stringify(value)]));
}

/**
 * Writes NAME.mjs for the CommonJS file NAME.js, so that `import` and `require` share one state.
 * @param {string} name
 * @param {string[]} exported
 */
function publishWrapper(name, exported) {
  const named = `export const { ${exported.join(', ')} } = api;`;
  publish(`${name}.mjs`, `import api from './${name}.js';\n${named}\nexport default api;\n`);
}

/**
 * Writes an ES module as NAME.js, and as NAME.mjs for hosts that go by the ending, such as Jest.
 * @param {string} name
 * @param {string} text
 */
function publishModule(name, text) {
  publish(`${name}.js`, text);
  publish(`${name}.mjs`, text.replace('"./embedded.js"', '"./embedded.mjs"'));
}

/**
 * esbuild repeats an import from tfjs-core for each source file that has it. This leads them all through one module.
 * @param {string} bundled the same entry as an ES module, which tells the names
 * @returns {esbuild.Plugin}
 */
function oneImportOfCore(bundled) {
  const lists = [...bundled.matchAll(new RegExp(`^import {([^}]*)} from "${CORE}"`, 'gm'))].map(([, list]) => list);
  const names = [...new Set(lists.flatMap((list) => list.split(',').map((item) => item.trim().split(' ')[0])))].join();
  const contents = `export { ${names} } from '${CORE}';`;
  return {
    name: 'core',
    setup(build) {
      build.onResolve({ filter: new RegExp(`^${CORE}$`), namespace: 'file' }, () => ({
        path: 'core',
        namespace: 'core',
      }));
      build.onLoad({ filter: /./, namespace: 'core' }, () => ({ contents }));
    },
  };
}

/** @param {string} name the loader of a format of model files */
async function bundleFormat(name) {
  const plugins = [oneImportOfCore((await bundleEntry(`entries/${name}`, { format: 'esm' })).text)];
  const esm = await bundleEntry(`entries/${name}`, { format: 'esm', plugins });
  publish(`${name}.mjs`, esm.text);
  const { text: script } = await bundleEntry(`entries/${name}`, { format: 'cjs', plugins, ...LOADER_SCRIPT_SYNTAX });
  await publishWithMinified([name], `${addOnStart(name)}\n${script}${UMD_END}\n`, LOADER_SCRIPT_SYNTAX);
  publish(`${name}.node.js`, (await bundleEntry(`entries/${name}_node`, { platform: 'node', target: 'node20' })).text);
  publishWrapper(`${name}.node`, esm.exports);
}

/** @param {import('./binaries.mjs').Build} build */
export async function bundle(build) {
  const define = buildConstants(build);
  const browser = { define, format: /** @type {const} */ ('esm'), plugins: [embeddedFrom('embedded.js')] };
  const esm = await bundleEntry('entries/module', browser);
  await publishWithMinified(['tf-backend-wasm.fesm'], esm.text);
  publish('index.es2017.js', (await bundleEntry('entries/no_import_meta', browser)).text);
  publish('workerd.js', (await bundleEntry('entries/workerd', { ...browser, external: [CORE, '*.wasm'] })).text);
  publishModule('index', esm.text);
  publishModule('slim', (await bundleEntry('entries/slim', browser)).text);
  publishModule('inline', (await bundleEntry('entries/inline', { define, format: 'esm' })).text);
  publishModule('embedded', (await bundleEntry('loader/embedded', { define, format: 'esm' })).text);
  publish('embedded.node.js', (await bundleEntry('loader/embedded', { define, format: 'cjs' })).text);

  const { text: script } = await bundleEntry('entries/script', { define, format: 'cjs' });
  await publishWithMinified(['tf-backend-wasm', 'tf-backend-wasm.es2017'], `${UMD_START}\n${script}${UMD_END}\n`);

  for (const [entry, name] of [
    ['node', 'tf-backend-wasm.node'],
    ['inline_node', 'inline.node'],
  ]) {
    const plugins = entry === 'node' ? [embeddedFrom('embedded.node.js')] : [];
    publish(
      `${name}.js`,
      (await bundleEntry(`entries/${entry}`, { define, platform: 'node', target: 'node20', plugins })).text,
    );
    publishWrapper(name, esm.exports);
  }

  for (const name of FORMATS) await bundleFormat(name);
  publish('files.node.js', (await bundleEntry('entries/files', { platform: 'node', target: 'node20' })).text);
  publishWrapper('files.node', (await bundleEntry('entries/files', { platform: 'node', format: 'esm' })).exports);

  const { text: workerModule } = await bundleEntry('loader/worker_source', { format: 'esm' });
  const { BROWSER_WORKER } = await import(`data:text/javascript,${encodeURIComponent(workerModule)}`);
  publish('tfjs-backend-wasm.worker.js', BROWSER_WORKER);
}
