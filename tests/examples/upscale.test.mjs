import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import jpeg from 'jpeg-js';
import { readPicture, writePng } from '../../examples/picture.mjs';
import { temporaryFolder } from '../support/application.mjs';

/** A ramp of red to the right and of green downwards, wider than one patch. */
const [width, height] = [300, 20];
const colourAt = (x, y) => [40 + x / 2, 60 + 5 * y, 128, 255];
const data = Uint8Array.from(
  { length: 4 * width * height },
  (_, i) => colourAt((i >> 2) % width, Math.floor(i / 4 / width))[i % 4],
);

function upscale(name, write) {
  const folder = temporaryFolder();
  write(path.join(folder, name));
  const env = { ...process.env, INIT_CWD: folder };
  const run = spawnSync(process.execPath, ['examples/upscale.mjs', name], { env, encoding: 'utf8' });
  return { ...run, result: path.join(folder, 'in-upscaled.png') };
}

describe('npm start', () => {
  const writers = {
    'in.png': (file) => writePng(file, { width, height, data }),
    'in.jpg': (file) => fs.writeFileSync(file, jpeg.encode({ width, height, data }, 100).data),
  };
  for (const [name, write] of Object.entries(writers)) {
    it(`doubles ${name}, and tells its progress, the binary and the times`, () => {
      const { stdout, stderr, result } = upscale(name, write);
      assert.match(
        stdout,
        /Binary: tfjs-backend-wasm.*\n.* in \d+ ms\n.*\d+ ms on the first run, \d+ ms once compiled/,
        stderr,
      );
      assert.match(stderr, /Patch 1 of 2\rPatch 2 of 2\n/);
      const large = readPicture(result);
      assert.deepEqual([large.width, large.height], [2 * width, 2 * height]);
      for (let x = 10; x < 2 * width - 10; x++) {
        colourAt(x / 2, 10).forEach((wanted, c) =>
          assert.ok(Math.abs(large.data[4 * (20 * large.width + x) + c] - wanted) < 10),
        );
      }
    });
  }

  it('names a file that is no picture', () => {
    const { status, stderr } = upscale('in.png', (file) => fs.writeFileSync(file, 'text'));
    assert.equal(status, 1);
    assert.match(stderr, /Cannot read .*in\.png: it is neither a PNG nor a JPEG/);
  });
});
