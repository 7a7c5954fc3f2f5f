// Compiles the C code with CMake.
import fs from 'node:fs';
import path from 'node:path';
import { progress, ROOT, run } from './shell.mjs';
import { getSource } from './sources.mjs';
import { getToolchain } from './toolchain.mjs';

export const WASM_BUILD = path.join(ROOT, 'build', 'wasm');

/**
 * Brings CMake targets up to date in WASM_BUILD.
 * @param {string[]} targets
 */
export async function compile(targets) {
  const { emscripten, cmake, ninja, env } = await getToolchain();
  const settings = [
    `-DCMAKE_TOOLCHAIN_FILE=${path.join(emscripten, 'cmake/Modules/Platform/Emscripten.cmake')}`,
    `-DCMAKE_MAKE_PROGRAM=${ninja}`,
    `-DXNNPACK_DIR=${await getSource('xnnpack', cmake)}`,
    `-DPTHREADPOOL_DIR=${await getSource('pthreadpool', cmake)}`,
  ];
  const record = path.join(WASM_BUILD, 'settings.txt');
  const configuration = [ROOT, ...settings].join('\n');
  if (!fs.existsSync(record) || fs.readFileSync(record, 'utf8') !== configuration) {
    progress("Configuring. The first build on a machine also compiles Emscripten's C library.");
    fs.rmSync(WASM_BUILD, { recursive: true, force: true });
    run(cmake, ['-S', ROOT, '-B', WASM_BUILD, '-G', 'Ninja', '--log-level=WARNING', ...settings], { env });
    fs.writeFileSync(record, configuration);
  }
  run(ninja, ['-C', WASM_BUILD, ...targets], { env });
}
