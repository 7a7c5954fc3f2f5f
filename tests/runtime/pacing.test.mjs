// pacing.c takes the time as an argument, so it is compiled alone and told of made-up jobs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { ROOT, run } from '../../scripts/build/shell.mjs';
import { getToolchain } from '../../scripts/build/toolchain.mjs';
import { temporaryFolder } from '../support/application.mjs';

const SOURCE = `#include "base/pacing.c"
void report(int threads, double start, double end, double alone) {
  pacing_report(&(JobTimes){.signature = 1, .threads = threads, .start = start, .end = end, .alone = alone});
}`;

describe('the pacing of threads', () => {
  let module, threadsAt, report;
  before(async () => {
    const folder = temporaryFolder();
    const [source, binary] = ['test.c', 'test.wasm'].map((name) => path.join(folder, name));
    fs.writeFileSync(source, SOURCE);
    const flags = ['-O1', '-Isrc/cc', '--no-entry', '-sEXPORTED_FUNCTIONS=_report,_pacing_threads'];
    const { emscripten, env } = await getToolchain();
    run(path.join(emscripten, 'emcc'), [...flags, source, '-o', binary], { cwd: ROOT, env });
    module = new WebAssembly.Module(fs.readFileSync(binary));
  });
  beforeEach(() => {
    const { exports } = new WebAssembly.Instance(module);
    [threadsAt, report] = [(now) => exports.pacing_threads(4, now), exports.report];
  });

  it('keeps all threads while they save time, and through one stall', () => {
    for (let now = 0; now < 10; now++) report(4, now, now + 1, 3);
    report(4, 10, 18, 3);
    assert.equal(threadsAt(18), 4);
  });

  it('halves them after a loss, and for twice as long after the next', () => {
    report(4, 0, 5, 3);
    assert.deepEqual([5, 14, 15].map(threadsAt), [2, 2, 4]);
    report(4, 15, 20, 3);
    assert.deepEqual([39, 40].map(threadsAt), [2, 4]);
  });

  it('does not credit the workers when the caller has lost its core', () => {
    report(4, 0, 3, 3);
    report(4, 3, 13, 50);
    assert.equal(threadsAt(13), 2);
  });
});
