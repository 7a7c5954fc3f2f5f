import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import esbuild from 'esbuild';
import { ROOT } from '../../scripts/build/shell.mjs';
import { createApplication, inFreshProcess, runNode, temporaryFolder } from '../support/application.mjs';

const RIVAL = '@tensorflow/tfjs-backend-wasm';
const report = 'console.log(JSON.stringify([tf.getBackend(), tf.neg(2).arraySync(), getThreadsCount()]))';
const program = (entry, threads) => `
  import * as tf from '@tensorflow/tfjs-core';
  import { getThreadsCount, setThreadsCount } from '${entry}';
  setThreadsCount(${threads});
  tf.ready().then(() => ${report});`;

describe('the packed package', () => {
  let app;
  before(() => (app = createApplication()));
  const dist = (name) => path.join(app, 'node_modules/tfjs-backend-cwasm/dist', name);

  for (const entry of ['', '/inline', '/slim', '/dist/index.js', '/dist/backend_wasm']) {
    for (const threads of [1, 2]) {
      it(`runs from an import of 'tfjs-backend-cwasm${entry}' on ${threads} thread(s)`, () => {
        const args = ['--input-type=module', '-e', program(`tfjs-backend-cwasm${entry}`, threads)];
        assert.deepEqual(runNode(args, app), { result: ['wasm', -2, threads], stderr: '' });
      });
    }
  }

  it('has one state for import, require and the UMD builds', () => {
    const same = async (require) => {
      const entries = ['', '/dist/tf-backend-wasm.node', '/dist/tf-backend-wasm.min.js'];
      const loaded = entries.map((entry) => require(`tfjs-backend-cwasm${entry}`));
      const { setWasmPaths } = await import('tfjs-backend-cwasm');
      return loaded.map((api) => api.setWasmPaths === setWasmPaths);
    };
    assert.deepEqual(inFreshProcess(same, null, { cwd: app }).result, [true, true, true]);
  });

  it("has tfjs-backend-wasm's exports, flags and files, and runs under its name", () => {
    const folder = createApplication({}, RIVAL);
    const describe = async (require, name) => {
      const tf = require('@tensorflow/tfjs');
      const api = require(name);
      api.setWasmPaths(`${require('node:path').dirname(require.resolve(`${name}/package.json`))}/dist/`);
      await tf.setBackend('wasm');
      const flags = Object.keys(tf.env().flagRegistry).filter((flag) => flag.startsWith('WASM_'));
      return [...Object.keys(api), ...flags, `sum ${tf.tensor([1, 2]).sum().arraySync()}`];
    };
    const [theirs, ours] = [ROOT, folder].map((cwd) => inFreshProcess(describe, RIVAL, { cwd }).result);
    assert.deepEqual(
      theirs.filter((item) => !ours.includes(item)),
      [],
    );
    const files = fs.readdirSync(path.join(ROOT, 'node_modules', RIVAL, 'dist'));
    const offered = files.filter((name) => /^(tf-backend-wasm.*\.js|.*\.wasm|index\..*)$/.test(name));
    assert.deepEqual(
      offered.filter((name) => !fs.existsSync(dist(name))),
      [],
    );
  });

  it("resolves the binaries in tfjs-backend-wasm's other folder, wasm-out", () => {
    const resolve = async (require) => require.resolve('tfjs-backend-cwasm/wasm-out/tfjs-backend-wasm-simd.wasm');
    assert.equal(inFreshProcess(resolve, null, { cwd: app }).result, dist('tfjs-backend-wasm-simd.wasm'));
  });

  it("can be required under the 'browser' condition, as in Jest's jsdom", () => {
    // Jest's resolver does not leave a condition that it has entered.
    const hasDefaults = (target) =>
      typeof target === 'string' || (target.default && Object.values(target).every(hasDefaults));
    const { exports } = JSON.parse(fs.readFileSync(dist('../package.json')));
    for (const [entry, target] of Object.entries(exports)) assert.ok(hasDefaults(target), entry);

    const start = async (require, entry) => (require(entry), require('@tensorflow/tfjs-core').setBackend('wasm'));
    for (const entry of ['tfjs-backend-cwasm', 'tfjs-backend-cwasm/inline']) {
      assert.equal(inFreshProcess(start, entry, { cwd: app, flags: ['--conditions=browser'] }).result, true);
    }
  });

  it('imports its browser build harmlessly where there is no page', () => {
    for (const entry of ['index.js', 'inline.js']) {
      const copy = dist(entry.replace('.js', '.mjs'));
      fs.copyFileSync(dist(entry), copy);
      assert.equal(runNode(['--input-type=module', '-e', `import '${copy}'; console.log(1)`], app).result, 1);
    }
  });

  it('runs from a bundle for Node that is deployed without the package', () => {
    for (const entry of ['tfjs-backend-cwasm', 'tfjs-backend-cwasm/inline']) {
      const deployed = temporaryFolder();
      const outfile = path.join(deployed, 'server.cjs');
      esbuild.buildSync({
        stdin: { contents: program(entry, 2), resolveDir: app },
        outfile,
        bundle: true,
        minify: true,
        platform: 'node',
      });
      assert.deepEqual(runNode([outfile], deployed).result, ['wasm', -2, 2]);
    }
  });

  it('has types for both entry points', () => {
    const source = `
      import { BackendWasm, compile, getBackendInfo, igamma } from 'tfjs-backend-cwasm';
      import { setThreadsCount } from 'tfjs-backend-cwasm/inline';
      export const threads: number = getBackendInfo().threads + igamma(1, 2).size;
      export const offset = (backend: BackendWasm): number => backend.getMemoryOffset({});
      const twice = compile((count: number) => ({ count: 2 * count }));
      export const counts: [number, Promise<{ count: number }>] = [twice(1).count, twice.async(1)];
      // @ts-expect-error: it keeps the function's types
      twice('1');
      // @ts-expect-error: a count is a number
      setThreadsCount('2');`;
    fs.writeFileSync(path.join(app, 'main.mts'), source);
    const tsc = path.join(ROOT, 'node_modules/typescript/bin/tsc');
    const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
    assert.equal(execFileSync(process.execPath, [tsc, ...options, 'main.mts'], { cwd: app, encoding: 'utf8' }), '');
  });

  it('takes at most 260 KB gzipped, for the minified script and any one binary', () => {
    const gzipped = (name) => gzipSync(fs.readFileSync(dist(name))).length;
    for (const binary of fs.readdirSync(dist('.')).filter((name) => name.endsWith('.wasm'))) {
      assert.ok(gzipped('tf-backend-wasm.min.js') + gzipped(binary) <= 260_000, binary);
    }
  });

  it('adds at most 400 KB gzipped to a bundle that is not split, and nothing through its slim entry point', () => {
    const [whole, slim] = ['', '/slim'].map((entry) => {
      const stdin = { contents: `export * from 'tfjs-backend-cwasm${entry}'`, resolveDir: app };
      const options = { stdin, bundle: true, minify: true, format: 'esm', write: false, external: ['@tensorflow/*'] };
      return gzipSync(esbuild.buildSync(options).outputFiles[0].contents).length;
    });
    assert.ok(whole - slim <= 400_000 && slim < 70_000, `${whole} and ${slim} bytes`);
  });

  it('names as its `module` a file that webpack 4 can parse', () => {
    const { module } = JSON.parse(fs.readFileSync(dist('../package.json')));
    const text = fs.readFileSync(dist(`../${module}`), 'utf8');
    // Without async generators, esbuild would also rewrite the `yield*` of ordinary ones.
    const supported = { 'async-generator': true, 'dynamic-import': true };
    const lower = (target) => esbuild.transformSync(text, { target, supported }).code;
    assert.doesNotMatch(text, /\basync\s*(function\s*)?\*/);
    assert.equal(lower('es2017'), lower('esnext'));
  });

  describe('beside tfjs-backend-wasm', () => {
    before(() => {
      const from = (file) => `'${RIVAL}/dist/${file}'`;
      const contents = `
        import { registerKernel } from '@tensorflow/tfjs-core';
        import ${from('base')};
        import { negConfig } from ${from('kernels/Neg')};
        import { reshapeConfig } from ${from('kernels/Reshape')};
        import { spaceToBatchNDConfig } from ${from('kernels/SpaceToBatchND')};
        [negConfig, reshapeConfig, spaceToBatchNDConfig].forEach(registerKernel);`;
      const options = {
        bundle: true,
        minify: true,
        platform: 'node',
        external: ['@tensorflow/tfjs-core'],
        ignoreAnnotations: true,
        logLevel: 'error',
      };
      esbuild.buildSync({
        stdin: { contents, resolveDir: app },
        outfile: path.join(app, 'custom-build.js'),
        ...options,
      });
    });
    const scenario = async (require, steps) => {
      const tf = require('@tensorflow/tfjs-core');
      let [cwasm, early, pending] = [];
      const actions = {
        ours: () => (cwasm = require('tfjs-backend-cwasm')),
        rival: () => require('@tensorflow/tfjs-backend-wasm'),
        parts: () => require('./custom-build.js'),
        start: async () => (await tf.setBackend('wasm'), (early = tf.tensor([5]))),
        begin: () => void (pending = tf.setBackend('wasm')),
        finish: async () => (await pending, (early = tf.tensor([5]))),
        use: () => tf.square(early),
        custom: () => tf.registerKernel({ kernelName: 'Abs', backendName: 'wasm', kernelFunc: () => tf.scalar(42) }),
      };
      for (const step of steps) await actions[step]();
      await tf.setBackend('wasm');
      // The other package goes through float32 here.
      const exact = tf.neg(tf.tensor([2 ** 24 + 1], [1], 'int32')).arraySync()[0];
      tf.spaceToBatchND(tf.reshape([1, 2], [1, 2]), [2], [[0, 0]]);
      const moved = early ? tf.square(early).arraySync()[0] : 25;
      return [tf.backend() instanceof cwasm.BackendWasm, exact, moved, tf.abs(-1).arraySync()];
    };
    for (const steps of [
      'ours rival',
      'rival ours',
      'ours start rival use',
      'rival start ours use',
      'rival begin ours finish use',
      'ours begin rival finish use',
      'ours custom rival',
      'rival ours custom',
      'ours rival custom',
      'ours parts',
      'ours parts custom',
      'parts ours',
    ]) {
      it(`ends up as the backend after: ${steps}`, () => {
        const { result } = inFreshProcess(scenario, steps.split(' '), { cwd: app });
        assert.deepEqual(result, [true, -(2 ** 24) - 1, 25, steps.includes('custom') ? 42 : 1]);
      });
    }
  });
});
