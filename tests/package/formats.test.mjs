// The entry points for model files, in the packed package.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import esbuild from 'esbuild';
import { ROOT } from '../../scripts/build/shell.mjs';
import { doubler as onnxDoubler } from '../formats/onnx/write.mjs';
import { doubler } from '../formats/tflite/models.mjs';
import { createApplication, inFreshProcess, runNode, temporaryFolder } from '../support/application.mjs';

const NAME = 'tfjs-backend-cwasm';

/** Each `file` doubles a vector of two floats. `mark` is a text that only the format's code has. */
const FORMATS = [
  { format: 'onnx', loader: 'loadONNXModel', file: onnxDoubler(), mark: 'EmbedLayerNormalization', maxBytes: 45_000 },
  { format: 'tflite', loader: 'loadTFLiteModel', file: doubler(), mark: 'TFL3', maxBytes: 25_000 },
];

for (const { format, loader, file, mark, maxBytes } of FORMATS) {
  describe(`the entry point ${format}`, () => {
    let app;
    before(() => (app = createApplication({ 'model.bin': file })));
    const dist = (name) => fs.readFileSync(path.join(app, 'node_modules', NAME, 'dist', name));
    const BYTES = `Uint8Array.of(${file})`;
    const program = (name, backend, source) => `
      import * as tf from '@tensorflow/tfjs-core';
      import '${name}${backend}';
      import { ${loader} } from '${name}/${format}';
      ${loader}(${source}).then((model) => console.log(JSON.stringify(model.predict(tf.tensor([1, 2])).arraySync())));`;
    const expectRun = (args, cwd = app) => assert.deepEqual(runNode(args, cwd), { result: [2, 4], stderr: '' });

    for (const backend of ['', '/inline', '/slim']) {
      it(`loads a path after an import of '${NAME}${backend}'`, () =>
        expectRun(['--input-type=module', '-e', program(NAME, backend, "'model.bin'")]));
    }

    it("runs under tfjs-backend-wasm's name", () => {
      const rival = '@tensorflow/tfjs-backend-wasm';
      expectRun(['--input-type=module', '-e', program(rival, '', BYTES)], createApplication({}, rival));
    });

    it("can be required, also under the 'browser' condition", () => {
      const { code } = esbuild.transformSync(program(NAME, '', BYTES), { format: 'cjs' });
      for (const flags of [[], ['--conditions=browser']]) expectRun([...flags, '-e', code]);
    });

    it('has one state for import and require', () => {
      const same = async (require, [entry, name]) => require(entry)[name] === (await import(entry))[name];
      assert.equal(inFreshProcess(same, [`${NAME}/${format}`, loader], { cwd: app }).result, true);
    });

    it('runs from a bundle for Node that is deployed without the package', () => {
      const outfile = path.join(temporaryFolder(), 'server.cjs');
      const stdin = { contents: program(NAME, '', BYTES), resolveDir: app };
      esbuild.buildSync({ stdin, outfile, bundle: true, minify: true, platform: 'node' });
      expectRun([outfile], path.dirname(outfile));
    });

    it('says what to import when the backend is missing', () => {
      const load = async (require, [entry, name]) => {
        require('@tensorflow/tfjs-backend-cpu');
        return require(entry)[name]('model.bin').catch((error) => error.message); // prettier-ignore
      };
      const { result } = inFreshProcess(load, [`${NAME}/${format}`, loader], { cwd: app });
      assert.match(result, /Import 'tfjs-backend-cwasm', and call tf.setBackend\('wasm'\) first/);
    });

    it('has types, for import and for require', () => {
      const source = `
        import type { InferenceModel, Tensor } from '@tensorflow/tfjs-core';
        import { explainModel } from '${NAME}';
        import { ${loader}, type FileModel, type TensorDescription } from '${NAME}/${format}';
        export async function use(x: Tensor): Promise<[InferenceModel, TensorDescription[], boolean]> {
          const model: FileModel = await ${loader}(new Blob([]), { onProgress: (fraction) => fraction.toFixed() });
          await model.executeAsync({ x }, ['y']);
          // @ts-expect-error: a number is no source
          await ${loader}(1);
          return [model, model.inputs, explainModel(model).compiled];
        }`;
      const files = ['main.mts', 'main.cts'];
      for (const name of files) fs.writeFileSync(path.join(app, name), source);
      const tsc = path.join(ROOT, 'node_modules/typescript/bin/tsc');
      const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
      assert.equal(execFileSync(process.execPath, [tsc, ...options, ...files], { cwd: app, encoding: 'utf8' }), '');
    });

    it(`takes at most ${maxBytes / 1000} KB gzipped, as a script and in a bundle for browsers`, () => {
      const stdin = { contents: `export * from '${NAME}/${format}'`, resolveDir: app };
      const options = { stdin, bundle: true, minify: true, format: 'esm', write: false, external: ['@tensorflow/*'] };
      for (const code of [dist(`${format}.min.js`), esbuild.buildSync(options).outputFiles[0].contents]) {
        assert.ok(gzipSync(code).length <= maxBytes, `${gzipSync(code).length} bytes`);
      }
    });

    it('is no part of the main script', () => {
      const holdsMark = (name) => dist(name).includes(mark);
      assert.deepEqual([`${format}.min.js`, 'tf-backend-wasm.min.js'].map(holdsMark), [true, false]);
    });
  });
}
