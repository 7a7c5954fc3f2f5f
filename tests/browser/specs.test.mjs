// The specs of tfjs-core that need a browser.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { ISOLATION_HEADERS } from '../../scripts/bench/serve.mjs';
import { ROOT } from '../../scripts/build/shell.mjs';
import { bundleSpecs } from '../conformance/bundle.mjs';
import { createApplication } from '../support/application.mjs';
import { report } from './browsers.mjs';

const PAGE = `<!doctype html><body>
  <script src="jasmine.js"></script>
  <script src="specs.js"></script>
  <script>globalThis.tf = { ...specs.tf };</script>
  <script src="node_modules/tfjs-backend-cwasm/dist/tf-backend-wasm.js"></script>
  <script>
    const results = [];
    const env = jasmine.getEnv();
    env.configure({ random: false, forbidDuplicateNames: false });
    env.addReporter({
      specDone: ({ fullName, status, failedExpectations }) =>
        results.push({ fullName, status, messages: failedExpectations.map(({ message }) => message) }),
    });
    specs.defineSpecs();
    env.execute().then(() => fetch('/report', { method: 'POST', body: JSON.stringify(results) }));
  </script>`;

describe("tfjs-core's specs in Chromium", () => {
  it('pass for the ops that have browser-only ones', async () => {
    const app = createApplication({ 'index.html': PAGE });
    fs.copyFileSync(
      path.join(ROOT, 'node_modules/jasmine-core/lib/jasmine-core/jasmine.js'),
      path.join(app, 'jasmine.js'),
    );
    const specs = ['from_pixels', 'depth_to_space', 'image/rotate_with_offset', 'to_pixels', 'draw'].map(
      (name) => `./ops/${name}_test.js`,
    );
    await bundleSpecs({ specs, outfile: path.join(app, 'specs.js'), globalName: 'specs' });
    const results = await report('Chromium', app, '', ISOLATION_HEADERS);
    assert.deepEqual(
      results.filter(({ status }) => status !== 'passed'),
      [],
    );
    for (const op of ['fromPixels', 'toPixels', 'draw']) {
      assert.ok(
        results.some(({ fullName }) => fullName.toLowerCase().startsWith(op.toLowerCase())),
        `no spec of ${op} ran`,
      );
    }
  });
});
