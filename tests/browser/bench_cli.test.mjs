// The page's command-line twin. It is in this suite because it needs the same peers installed.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

function bench(...args) {
  const output = execFileSync('npm', ['run', '-s', 'bench', '--', '--json', ...args], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  return JSON.parse(output).results;
}

describe('npm run bench', () => {
  it('prints JSON and nothing else', () => {
    const results = bench('--only', 'round');
    assert.deepEqual(
      results.map(({ workload, entrant, status }) => `${workload} ${entrant} ${status}`),
      ['cwasm', 'wasm', 'cpu'].map((id) => `unary/round ${id} ok`),
    );
  });

  it('gives every runtime the same networks', () => {
    const results = bench('--only', '^network', '--sizes', 'S', '--entrants', 'cwasm,ort,litert');
    assert.deepEqual(
      results.map(({ status, problem }) => problem ?? status),
      new Array(9).fill('ok'),
    );
  });
});
