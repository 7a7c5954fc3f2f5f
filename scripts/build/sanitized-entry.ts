// The package's API on a binary that was linked with Emscripten's glue. scripts/build/test-build.mjs bundles it.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { engine } from '@tensorflow/tfjs-core';
import { BackendWasm } from '../../src/ts/backend/backend';
import { Pool } from '../../src/ts/loader/pool';
import { state } from '../../src/ts/loader/start';
import { hostFunctions, Runtime, type WasmExports } from '../../src/ts/backend/runtime';

export * from '../../src/ts/entries/node';

/** The path of the glue and of the binary, without their endings. */
declare const BUILD_GLUE: string;

async function instantiate(): Promise<NonNullable<typeof state.running>> {
  const module = new WebAssembly.Module(readFileSync(`${BUILD_GLUE}.wasm`));
  let exports!: WebAssembly.Exports;
  await createRequire(__filename)(`${BUILD_GLUE}.js`)({
    instantiateWasm(imports: WebAssembly.Imports, done: (...args: unknown[]) => void) {
      Object.assign(
        imports.env,
        hostFunctions(() => runtime),
      );
      const instance = new WebAssembly.Instance(module, imports);
      exports = instance.exports;
      done(instance, module);
      return exports;
    },
    // A report fails the run even inside a test that expects an error.
    printErr(line: string) {
      console.error(line);
      if (/Sanitizer|runtime error/.test(line)) process.once('exit', () => (process.exitCode = 1));
    },
  });
  const runtime: Runtime = new Runtime(
    exports as unknown as WasmExports,
    exports.memory as WebAssembly.Memory,
    Infinity,
  );
  return {
    binary: { module, variant: 'simd', origin: BUILD_GLUE },
    runtime,
    pool: new Pool(runtime),
    launchAnother: instantiate,
  };
}

// One instance serves every restart, since each takes more than a gigabyte.
engine().registryFactory.wasm.factory = async () => new BackendWasm((state.running ??= await instantiate()).runtime);
