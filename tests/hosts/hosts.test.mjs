// The packed package on other runtimes, beside the oldest tfjs-core that it admits, and before the package checkers.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import esbuild from 'esbuild';
import { FORMATS } from '../../scripts/build/package-exports.mjs';
import { createApplication, packed, temporaryFolder } from '../support/application.mjs';

const installed = (name) => fileURLToPath(new URL(`node_modules/${name}`, import.meta.url));

/** A program from the package for this platform, since install scripts are off. */
function program(scope, file) {
  const candidates = fs.readdirSync(installed(scope)).map((name) => installed(`${scope}/${name}/${file}`));
  return candidates.find((candidate) => spawnSync(candidate, ['--version']).status === 0);
}

function outputOf(command, args, cwd) {
  const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1', NO_COLOR: '1' };
  const { status, stdout, stderr } = spawnSync(command, args, { cwd, env, encoding: 'utf8', timeout: 120e3 });
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

const RUN = `import * as tf from '@tensorflow/tfjs-core';
  import * as cwasm from 'tfjs-backend-cwasm';
  export async function run(threads) {
    cwasm.setThreadsCount(threads);
    await tf.setBackend('wasm');
    const sumOfProduct = cwasm.compile((x) => tf.sum(tf.relu(tf.matMul(x, x))));
    let sum;
    for (let i = 0; i < 5; i++) sum = await sumOfProduct.async(tf.ones([128, 128]));
    const info = cwasm.getBackendInfo();
    return JSON.stringify([sum.arraySync(), sumOfProduct.explain().reason, tf.fill([2], true).dtype, info.threads]);
  }`;
const expected = (threads) => JSON.stringify([128 ** 3, null, 'bool', threads]);

describe('the packed package', () => {
  let app;
  beforeEach(() => {
    app = createApplication({
      'package.json': '{"type":"module"}',
      'run.js': RUN,
      'main.js': `import { run } from './run.js'; run(2).then(console.log);`,
    });
  });
  const expectRun = (command, args, cwd = app) => assert.equal(outputOf(command, args, cwd).trim(), expected(2));

  it('runs on threads under Bun', () => expectRun(program('@oven', 'bin/bun'), ['main.js']));

  it('runs on threads in a program that Bun has compiled', () => {
    const deployed = temporaryFolder();
    outputOf(program('@oven', 'bin/bun'), ['build', '--compile', 'main.js', '--outfile', `${deployed}/app`], app);
    fs.rmSync(path.join(app, 'node_modules/tfjs-backend-cwasm'), { recursive: true });
    expectRun('./app', [], deployed);
  });

  it('runs on threads under Deno', () =>
    expectRun(program('@deno', 'deno'), ['run', '--allow-read', '--allow-env', 'main.js']));

  it('runs with relaxed SIMD on workerd, bundled as for Cloudflare Workers', () => {
    const contents = `import { getBackendInfo } from 'tfjs-backend-cwasm';
      import { run } from './run.js';
      export default { test: async () => console.log(await run(1), getBackendInfo().binary) };`;
    const out = temporaryFolder();
    const conditions = ['workerd', 'worker', 'browser'];
    const options = { bundle: true, format: 'esm', conditions, loader: { '.wasm': 'copy' }, outfile: `${out}/main.js` };
    esbuild.buildSync({ stdin: { contents, resolveDir: app }, ...options });
    const binaries = fs.readdirSync(out).filter((name) => name.endsWith('.wasm'));
    const modules = [
      '(name = "main.js", esModule = embed "main.js")',
      ...binaries.map((name) => `(name = "${name}", wasm = embed "${name}")`),
    ];
    fs.writeFileSync(
      `${out}/config.capnp`,
      `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (services = [
        (name = "main", worker = (compatibilityDate = "2026-12-01", modules = [${modules}])),
        (name = "internet", network = (allow = []))]);`,
    );
    const printed = outputOf(program('@cloudflare', 'bin/workerd'), ['test', 'config.capnp'], out);
    assert.equal(printed.trim(), `${expected(1)} tfjs-backend-wasm-relaxed-simd.wasm`);
  });

  it('runs beside tfjs-core 3.9, and imports nothing that it lacks', () => {
    const core = path.join(app, 'node_modules/@tensorflow/tfjs-core');
    fs.rmSync(core);
    fs.symlinkSync(installed('tfjs-core-3'), core);
    const options = { absWorkingDir: app, entryPoints: ['main.js'], bundle: true, logLevel: 'silent' };
    assert.deepEqual(esbuild.buildSync({ ...options, format: 'esm', write: false }).warnings, []);
    esbuild.buildSync({ ...options, platform: 'node', outfile: 'main.cjs' });
    expectRun(process.execPath, ['main.cjs']);
  });

  it('runs under Jest with ES modules, jsdom and fake timers', () => {
    const test = `import { run } from './run.js'; test('runs', async () => expect(await run(1)).toBe('${expected(1)}'));`;
    fs.writeFileSync(path.join(app, 'run.test.js'), test);
    const testEnvironment = installed('jest-environment-jsdom');
    const config = JSON.stringify({ testEnvironment, transform: {}, fakeTimers: { enableGlobally: true } });
    outputOf(process.execPath, ['--experimental-vm-modules', installed('jest/bin/jest.js'), '--config', config], app);
  });

  it('satisfies publint', () => void outputOf(installed('.bin/publint'), ['--strict', packed()]));

  it('has the right types under every way to resolve it', () => {
    outputOf(installed('.bin/attw'), [
      packed(),
      '--entrypoints',
      '.',
      'inline',
      'node',
      'slim',
      'dist/backend_wasm',
      ...FORMATS,
    ]);
  });
});
