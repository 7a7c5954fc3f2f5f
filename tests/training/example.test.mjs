import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

describe('examples/train-cnn.mjs', () => {
  it('compiles its step, and reaches the accuracy that it states', () => {
    const example = fileURLToPath(new URL('../../examples/train-cnn.mjs', import.meta.url));
    const output = execFileSync(process.execPath, [example], { encoding: 'utf8' });
    const [, percent] = output.match(/Accuracy on new pictures: ([\d.]+)%/) ?? assert.fail(output);
    assert.match(output, /compiled into \d+ passes/);
    assert.ok(Number(percent) >= 95, output);
  });
});
