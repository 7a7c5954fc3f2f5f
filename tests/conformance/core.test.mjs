// Every spec of tfjs-core as a mocha test. They need Jasmine and reset the engine, so they run in a process of
// their own while this file loads.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { tf } from '../support/backend.mjs';

process.stderr.write("Running tfjs-core's specs\n");
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'cwasm-specs-'));
const file = path.join(folder, 'results.json');
const runner = fileURLToPath(new URL('run-specs.mjs', import.meta.url));
const child = spawnSync(process.execPath, [runner, file], { encoding: 'utf8', maxBuffer: 2 ** 28 });
const results = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : [];
fs.rmSync(folder, { recursive: true });

describe("tfjs-core's specs", () => {
  it('run to their end', () => {
    assert.equal(child.status, 0, child.stderr.slice(-4000));
    assert.ok(results.length > 4000, `only ${results.length} specs ran`);
  });

  it('find every kernel that the cpu backend has', () => {
    const missing = tf.getKernelsForBackend('cpu').filter(({ kernelName }) => !tf.getKernel(kernelName, 'wasm'));
    assert.deepEqual(
      missing.map(({ kernelName }) => kernelName),
      [],
    );
  });

  // A pending spec is one that tfjs itself has disabled.
  for (const { name, status, message } of results) {
    it(name, status === 'pending' ? undefined : () => assert.equal(status, 'passed', message));
  }
});
