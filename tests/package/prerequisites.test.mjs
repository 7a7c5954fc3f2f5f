// What the build says on a machine that lacks something. Every program on its PATH is a stand-in.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pinsOf } from '../../scripts/build/pins.mjs';
import { ROOT } from '../../scripts/build/shell.mjs';
import { temporaryFolder } from '../support/application.mjs';

/** Builds with an empty cache and only `programs`, which all fail. Gives the build's messages. */
function buildWith(programs) {
  const bin = temporaryFolder();
  for (const name of programs) fs.writeFileSync(path.join(bin, name), '#!/bin/sh\nexit 3\n', { mode: 0o755 });
  fs.writeFileSync(path.join(bin, 'emscripten-version.txt'), pinsOf('emscripten').version);
  const env = { PATH: bin, CWASM_CACHE: temporaryFolder() };
  const { status, stderr } = spawnSync(process.execPath, ['scripts/build.mjs'], { cwd: ROOT, env, encoding: 'utf8' });
  assert.equal(status, 1);
  assert.doesNotMatch(stderr, /^\s+at /m);
  return stderr;
}

describe('the build', () => {
  it('names every missing program at once, and conda as the other way', () => {
    assert.match(buildWith([]), /cannot find git, cmake, ninja, python3\. Install them, or else micromamba/);
  });

  it('names what an installed Emscripten lacks', () => {
    assert.match(buildWith(['emcc', 'ninja', 'python3']), /cannot find cmake\. Install it, or else micromamba/);
  });

  it('turns to conda for what an installed Emscripten lacks, as its message promises', () => {
    assert.match(buildWith(['emcc', 'micromamba']), /Installing emscripten=.*cmake, ninja/);
  });

  it('offers the other ways when emsdk cannot be cloned', () => {
    assert.match(buildWith(['git', 'cmake', 'ninja', 'python3']), /git clone .* failed.*Install micromamba/);
  });
});
