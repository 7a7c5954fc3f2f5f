// Small applications that bundlers build, minified, from the packed tarball.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import esbuild from 'esbuild';
import * as vite from 'vite';
import webpack from 'webpack';
import { ISOLATION_HEADERS } from '../../scripts/bench/serve.mjs';
import { createApplication } from '../support/application.mjs';
import { report, reportInChromium } from './browsers.mjs';

function application(entry, script) {
  return createApplication({
    'model.js': fs.readFileSync(new URL('apps/model.js', import.meta.url)),
    'main.js': `
      import * as tf from '@tensorflow/tfjs-core';
      import '@tensorflow/tfjs-backend-cpu';
      import * as cwasm from '${entry}';
      import './model.js';
      runModel(tf, cwasm).then(report);`,
    'index.html': `<!doctype html><script ${script}></script>`,
  });
}

function expectThreads({ error, agrees, binary, threads, warnings }) {
  const expected = [null, true, 'tfjs-backend-wasm-threaded-relaxed-simd.wasm', 2, []];
  assert.deepEqual([error, agrees, binary, threads, warnings], expected);
}

/** The bundle, one binary, and not the embedded ones. */
function expectOneBinaryFetched(result) {
  expectThreads(result);
  assert.deepEqual(result.largeFetches.map(path.extname), ['.js', '.wasm']);
}

const STRICT = {
  ...ISOLATION_HEADERS,
  'Content-Security-Policy': "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'",
};

describe('an application runs on threads', () => {
  it("on Vite's development server, with no configuration", async () => {
    const root = application('tfjs-backend-cwasm', 'type="module" src="/main.js"');
    const server = await vite.createServer({
      root,
      logLevel: 'error',
      server: { host: '127.0.0.1', headers: ISOLATION_HEADERS },
    });
    try {
      expectThreads(await reportInChromium((await server.listen()).resolvedUrls.local[0]));
    } finally {
      await server.close();
    }
  });

  it('built by Vite with no configuration, under a strict CSP', async () => {
    const root = application('tfjs-backend-cwasm', 'type="module" src="/main.js"');
    await vite.build({ root, logLevel: 'error' });
    expectOneBinaryFetched(await report('Chromium', path.join(root, 'dist'), '', STRICT));
  });

  it('built by webpack with no configuration', async () => {
    const context = application('tfjs-backend-cwasm', 'src="dist/main.js"');
    const stats = await promisify(webpack)({
      context,
      mode: 'production',
      entry: './main.js',
      output: { path: path.join(context, 'dist') },
    });
    assert.deepEqual(stats.toJson().errors, []);
    expectOneBinaryFetched(await report('Chromium', context, '', ISOLATION_HEADERS));
  });

  for (const format of ['esm', 'iife']) {
    it(`built by esbuild as ${format}, with the binaries copied beside it`, async () => {
      const app = application('tfjs-backend-cwasm', `${format === 'esm' ? 'type="module"' : ''} src="out/main.js"`);
      await esbuild.build({
        absWorkingDir: app,
        entryPoints: ['main.js'],
        outdir: 'out',
        bundle: true,
        minify: true,
        format,
      });
      const dist = path.join(app, 'node_modules/tfjs-backend-cwasm/dist');
      fs.cpSync(dist, path.join(app, 'out'), {
        recursive: true,
        filter: (file) => file === dist || file.endsWith('.wasm'),
      });
      expectThreads(await report('Chromium', app, '', ISOLATION_HEADERS));
    });
  }

  for (const splitting of [false, true]) {
    it(`built by a bundler that copies no assets${splitting ? ', and splits the embedded binaries off' : ''}`, async () => {
      const app = application('tfjs-backend-cwasm', 'type="module" src="out/main.js"');
      await esbuild.build({
        absWorkingDir: app,
        entryPoints: ['main.js'],
        outdir: 'out',
        bundle: true,
        format: 'esm',
        splitting,
      });
      const result = await report('Chromium', app, '', ISOLATION_HEADERS);
      expectThreads(result);
      assert.equal(result.origin, 'a binary in memory');
    });
  }

  it('built beside a library that bundles tfjs and tfjs-backend-wasm, and imported before that starts', async () => {
    const app = application('tfjs-backend-cwasm', 'type="module" src="out/main.js"');
    const library = fileURLToPath(new URL('node_modules/@vladmandic/face-api/dist/face-api.esm.js', import.meta.url));
    const main = `import { tf } from ${JSON.stringify(library)};
      import * as cwasm from 'tfjs-backend-cwasm';
      import './model.js';
      runModel(tf, cwasm).then(report);`;
    await esbuild.build({
      stdin: { contents: main, resolveDir: app },
      outfile: path.join(app, 'out/main.js'),
      bundle: true,
      format: 'esm',
    });
    expectThreads(await report('Chromium', app, '', ISOLATION_HEADERS));
  });

  it('built by esbuild from the inline entry point, which also runs without isolation', async () => {
    const app = application('tfjs-backend-cwasm/inline', 'src="main.js"');
    const site = path.join(app, 'site');
    await esbuild.build({ absWorkingDir: app, entryPoints: ['main.js'], outdir: site, bundle: true, minify: true });
    fs.copyFileSync(path.join(app, 'index.html'), path.join(site, 'index.html'));
    expectThreads(await report('Chromium', site, '', ISOLATION_HEADERS));
    const { agrees, binary } = await report('Chromium', site, '', {});
    assert.deepEqual([agrees, binary], [true, 'tfjs-backend-wasm-relaxed-simd.wasm']);
  });
});

describe('an AudioWorklet', () => {
  it('runs the inline entry point, and asynchronous calls of a compiled function', async () => {
    const app = createApplication({
      // tfjs-core looks for a global object by this name, and knows no platform here.
      'self.js': 'globalThis.self = globalThis;',
      'worklet.js': `import './self.js';
        import * as tf from '@tensorflow/tfjs-core';
        import { compile } from 'tfjs-backend-cwasm/inline';
        tf.env().setPlatform('worklet', { now: Date.now, isTypedArray: ArrayBuffer.isView });
        registerProcessor('sum', class extends AudioWorkletProcessor {
          done = tf.ready().then(async () => {
            const total = compile((x) => tf.sum(tf.matMul(x, x)));
            let y;
            for (let i = 0; i < 5; i++) y = await total.async(tf.ones([256, 256]));
            this.port.postMessage([tf.getBackend(), y.arraySync(), total.explain().compiled]);
          });
          process() {}
        });`,
      'index.html': `<script type="module">
        const context = new AudioContext();
        await context.audioWorklet.addModule('out/worklet.js');
        new AudioWorkletNode(context, 'sum').port.onmessage = ({ data }) => fetch('/report', { method: 'POST', body: JSON.stringify(data) });
      </script>`,
    });
    await esbuild.build({
      absWorkingDir: app,
      entryPoints: ['worklet.js'],
      outdir: 'out',
      bundle: true,
      format: 'esm',
    });
    assert.deepEqual(await report('Chromium', app, '', {}), ['wasm', 2 ** 24, true]);
  });
});
