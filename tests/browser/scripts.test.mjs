// The UMD build in script tags, with no bundler.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { ISOLATION_HEADERS } from '../../scripts/bench/serve.mjs';
import { createApplication } from '../support/application.mjs';
import { report } from './browsers.mjs';

const TFJS = ['core/dist/tf-core.min.js', 'backend-cpu/dist/tf-backend-cpu.min.js'].map(
  (file) => `/node_modules/@tensorflow/tfjs-${file}`,
);
const DIST = '/node_modules/tfjs-backend-cwasm/dist/';
const OURS = `${DIST}tf-backend-wasm.min.js`;
const RIVAL_DIST = '/node_modules/@tensorflow/tfjs-backend-wasm/dist/';
const RIVAL = `${RIVAL_DIST}tf-backend-wasm.min.js`;
// The es2017 builds of tfjs need no 'unsafe-eval'.
const MODERN_TFJS = TFJS.map((file) => file.replace('.min', '.es2017.min'));
const page = (...scripts) => `<!doctype html>${scripts.map((src) => `<script src="${src}"></script>`).join('')}`;
const csp = (policy) => ({ ...ISOLATION_HEADERS, 'Content-Security-Policy': policy });
const STRICT = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";

const FILES = {
  'model.js': fs.readFileSync(new URL('apps/model.js', import.meta.url)),
  'run.js': 'runModel(tf, tf.wasm).then(report, (error) => report({ error: error.stack }));',
  'index.html': page(...MODERN_TFJS, OURS, 'model.js', 'run.js'),
  'bundle-first.html': page('/node_modules/@tensorflow/tfjs/dist/tf.min.js', RIVAL, OURS, 'model.js', 'run.js'),
  'rival-last.html': page(...TFJS, OURS, RIVAL, 'model.js', 'run.js'),
  'foreign.js': `tf.wasm.setWasmPaths('${RIVAL_DIST}');`,
  'foreign.html': page(...TFJS, OURS, 'foreign.js', 'model.js', 'run.js'),
  'worker.js': `importScripts(...${JSON.stringify([...MODERN_TFJS, OURS, 'model.js'])});
    tf.wasm.setWasmPaths('${DIST}');
    runModel(tf, tf.wasm).then(postMessage, (error) => postMessage({ error: error.stack }));`,
  'start-worker.js': "new Worker('worker.js').onmessage = (event) => report(event.data);",
  'unshared.js': 'delete globalThis.SharedArrayBuffer;',
  'unshared.html': page('unshared.js', ...TFJS, OURS, 'model.js', 'run.js'),
  'alone.html': page(OURS),
  // The server answers a path without an ending by the file of that name that ends in .html.
  'cdn.html': page(...TFJS, '/cwasm@4.22.0', 'model.js', 'run.js'),
  'frames.js': fs.readFileSync(new URL('apps/frames.js', import.meta.url)),
  'frames.html': page(...TFJS, OURS, 'model.js', 'frames.js'),
  'release.js': fs.readFileSync(new URL('apps/release.js', import.meta.url)),
  'release.html': page(...TFJS, OURS, 'model.js', 'release.js'),
  'share-tf.js': 'globalThis.tf = faceapi.tf;',
  'faces.js': fs.readFileSync(new URL('apps/faces.js', import.meta.url)),
  'library.html': page('face-api/dist/face-api.js', 'share-tf.js', OURS, 'model.js', 'faces.js'),
  'worker.html': page('model.js', 'start-worker.js'),
};

for (const browser of ['Chromium', 'Firefox', 'WebKit']) {
  describe(`script tags in ${browser}`, () => {
    let app;
    before(() => (app = createApplication(FILES)));
    async function expectRun(file, headers, threads) {
      const result = await report(browser, app, file, headers);
      assert.deepEqual([result.error, result.agrees, result.threads], [null, true, threads], JSON.stringify(result));
      return result;
    }

    it('run on threads when the page is isolated', async () => {
      const { binary, warnings } = await expectRun('', ISOLATION_HEADERS, 2);
      assert.match(binary, browser === 'Chromium' ? /threaded-relaxed/ : /threaded/);
      assert.deepEqual(warnings, []);
    });

    it('run on one thread when it is not, and say why', async () => {
      assert.match((await expectRun('', {}, 1)).reasons.join(), /not cross-origin isolated/);
    });

    it('run on threads inside a worker', () => expectRun('worker.html', ISOLATION_HEADERS, 2));

    it("run on threads, with no violation, under a CSP of only 'self' and 'wasm-unsafe-eval'", async () => {
      assert.deepEqual((await expectRun('', csp(STRICT), 2)).warnings, []);
    });

    it('run on one thread under a CSP that forbids workers', async () => {
      assert.match(
        (await expectRun('', csp(`${STRICT}; worker-src 'none'`), 1)).reasons.join(),
        /worker could not start/,
      );
    });

    for (const [threads, headers] of [
      [1, {}],
      [2, ISOLATION_HEADERS],
    ]) {
      it(`give memory back on ${threads} thread(s), and go on with the same bits`, async () => {
        const { before, after, ...rest } = await report(browser, app, 'release.html', headers);
        assert.deepEqual(rest, { distinct: 1, compiled: true, threads });
        assert.ok(before > 2 ** 28 && after < 2 ** 24, `${before} and ${after} bytes`);
      });
    }

    if (browser !== 'Chromium') return;

    it("run on threads when the worker's file is missing", async () => {
      const file = path.join(app, DIST, 'tfjs-backend-wasm.worker.js');
      fs.renameSync(file, `${file}.away`);
      await expectRun('', ISOLATION_HEADERS, 2).finally(() => fs.renameSync(`${file}.away`, file));
    });

    it('tell why nothing starts under a CSP that forbids WebAssembly', async () => {
      assert.match((await report(browser, app, '', csp("default-src 'self'"))).error, /^This host forbids compiling/);
    });

    it('tell when only SharedArrayBuffer is missing', async () => {
      assert.match((await expectRun('unshared.html', ISOLATION_HEADERS, 1)).reasons.join(), /no SharedArrayBuffer/);
    });

    it('tell when tfjs is not loaded', () =>
      assert.rejects(report(browser, app, 'alone.html'), /there is no global tf/));

    it("find their files from a CDN's short URL", async () => {
      fs.cpSync(path.join(app, DIST), path.join(app, 'cwasm@4.22.0/dist'), { recursive: true });
      fs.copyFileSync(path.join(app, OURS), path.join(app, 'cwasm@4.22.0.html'));
      assert.match((await expectRun('cdn.html', ISOLATION_HEADERS, 2)).origin, /cwasm@4\.22\.0\/dist\//);
    });

    it('keep drawing frames during an asynchronous replay, without isolation', async () => {
      const { frames, compiled, same } = await report(browser, app, 'frames.html', {});
      assert.deepEqual([compiled, same], [true, true]);
      assert.ok(frames >= 3, `${frames} frames`);
    });

    it('serve a library that bundles tfjs and tfjs-backend-wasm, once it is the global tf', async () => {
      fs.cpSync(new URL('node_modules/@vladmandic/face-api', import.meta.url), path.join(app, 'face-api'), {
        recursive: true,
      });
      const { faces, threads, error } = await report(browser, app, 'library.html', ISOLATION_HEADERS);
      assert.deepEqual({ faces, threads, error }, { faces: 3, threads: 2, error: null });
    });

    it('win over tfjs-backend-wasm in either order', async () => {
      for (const file of ['bundle-first.html', 'rival-last.html']) await expectRun(file, ISOLATION_HEADERS, 2);
    });

    it("warn once and run when the paths lead to tfjs-backend-wasm's binaries", async () => {
      const { warnings } = await expectRun('foreign.html', ISOLATION_HEADERS, 2);
      assert.equal(warnings.length, 1);
      assert.ok(warnings[0].includes(RIVAL_DIST), warnings[0]);
    });
  });
}
