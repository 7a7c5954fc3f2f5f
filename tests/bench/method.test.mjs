// The benchmark's list and method, with entrants that answer from a script.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import esbuild from 'esbuild';
import { ROOT } from '../../scripts/build/shell.mjs';

const contents =
  "export * from './bench/session'; export * from './bench/statistics'; export * from './bench/workloads';";
const { outputFiles } = esbuild.buildSync({
  stdin: { contents, resolveDir: ROOT },
  bundle: true,
  format: 'esm',
  write: false,
});
const { pairedRatio, Session, WORKLOADS } = await import(
  `data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`
);

/** Each entrant gives its value in `outputs`, or fails if it has none. Ours takes 1 ms, and the others 4. */
function measure(outputs, entrants) {
  const open = () => {
    let id;
    const send = async ({ command, args }) => {
      if (command === 'start') [id] = args;
      if (command === 'load' && !(id in outputs)) return { error: 'no kernel' };
      const first = { firstMs: 9, shapes: [[1]], outputs: [Float32Array.of(outputs[id])] };
      return { result: { start: { threads: 1 }, load: first, sample: [id === 'cwasm' ? 1 : 4] }[command] };
    };
    return { send, close() {} };
  };
  return new Session(open, 1).measure({ workload: 'network/any', size: 'S' }, entrants);
}

describe('the benchmark', () => {
  it('gives a time only to an entrant whose outputs are right', async () => {
    const results = await measure({ cpu: 5, cwasm: 5, wasm: NaN, ort: 5.0001 }, ['cwasm', 'wasm', 'ort', 'litert']);
    assert.deepEqual(
      results.map(({ status, bestMs, speedup }) => [status, bestMs, speedup]),
      [
        ['ok', 1, undefined],
        ['wrong', undefined, undefined],
        ['ok', 4, 4],
        ['unsupported', undefined, undefined],
      ],
    );
  });

  it('judges us like any other entrant', async () => {
    const results = await measure({ cpu: 5, cwasm: 6, wasm: 5 }, ['cwasm', 'wasm']);
    assert.deepEqual(
      results.map(({ status, speedup }) => [status, speedup]),
      [
        ['wrong', undefined],
        ['ok', undefined],
      ],
    );
  });

  it('takes a ratio round by round, so that one lucky round does not decide it', () => {
    assert.equal(pairedRatio([10, 20, 20], [10, 20, 8]), 1);
  });

  it('lists the workloads alphabetically within each group', () => {
    for (const group of new Set(WORKLOADS.map((workload) => workload.group))) {
      const names = WORKLOADS.filter((workload) => workload.group === group).map(({ name }) => name.toLowerCase());
      assert.deepEqual(names, names.toSorted());
    }
  });

  it("prints the page server's options", () => {
    const run = (option) => spawnSync(process.execPath, ['scripts/bench-web.mjs', option], { encoding: 'utf8' });
    assert.match(run('--help').stdout, /^Usage: npm run bench:web/);
    assert.doesNotMatch(run('--nothing').stderr, /^\s+at /m);
  });

  it('explains a wrong option', () => {
    const { status, stdout, stderr } = spawnSync(process.execPath, ['scripts/bench.mjs', '--only', 'nothing'], {
      encoding: 'utf8',
    });
    assert.deepEqual([status, stdout], [1, '']);
    assert.match(stderr, /no workload matches 'nothing'/);
  });
});
