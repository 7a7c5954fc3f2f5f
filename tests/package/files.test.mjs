// tfjs-backend-cwasm/node.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { createApplication, inFreshProcess, runNode, temporaryFolder } from '../support/application.mjs';
import { require, tf } from '../support/backend.mjs';

const { fileSystem, registerFileSystem } = require('../../dist/files.node.js');
const { layers, loadLayersModel, sequential } = require('@tensorflow/tfjs-layers');

const floats = (name, length) => ({ name, shape: [length], dtype: 'float32' });
const artifactsOf = (...values) => ({
  modelTopology: { count: values.length },
  weightSpecs: [floats('w', values.length)],
  weightData: Float32Array.from(values).buffer,
});
const valuesIn = async (location) => [...new Float32Array((await fileSystem(location).load()).weightData)];

/** Writes a model whose groups are [weights, { name: bytes }]. */
function writeModel(groups, start = '') {
  const folder = temporaryFolder();
  const weightsManifest = groups.map(([weights, shards]) => ({ weights, paths: Object.keys(shards) }));
  fs.writeFileSync(path.join(folder, 'model.json'), start + JSON.stringify({ modelTopology: {}, weightsManifest }));
  for (const [name, bytes] of groups.flatMap(([, shards]) => Object.entries(shards))) {
    if (bytes) fs.writeFileSync(path.join(folder, name), Uint8Array.from(bytes));
  }
  return folder;
}

describe('fileSystem', () => {
  it('saves and loads a layers model with its optimizer, by every spelling of its place', async () => {
    registerFileSystem();
    registerFileSystem();
    const folder = path.join(temporaryFolder(), 'né w #1', 'net');
    const model = sequential({ layers: [layers.dense({ units: 1, inputShape: [2], kernelInitializer: 'ones' })] });
    model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
    await model.save(pathToFileURL(folder).href, { includeOptimizer: true });
    model.dispose();
    assert.deepEqual(fs.readdirSync(folder), ['model.json', 'weights.bin']);
    const file = path.join(folder, 'model.json');
    const spellings = [
      `file://${file}`,
      `file://${folder}`,
      `file://./${path.relative('.', file)}`,
      pathToFileURL(file).href,
    ];
    for (const source of [...spellings, fileSystem(file), fileSystem(pathToFileURL(folder))]) {
      const loaded = await loadLayersModel(source);
      assert.deepEqual([loaded.predict(tf.ones([1, 2])).arraySync(), loaded.optimizer.getClassName()], [[[2]], 'SGD']);
      loaded.dispose();
    }
  });

  it("writes the files and fields that tfjs-node's loader reads", async () => {
    const folder = temporaryFolder();
    const fields = {
      format: 'graph-model',
      generatedBy: 'a',
      signature: { inputs: {} },
      userDefinedMetadata: { b: 1 },
    };
    await fileSystem(folder).save({ ...artifactsOf(1, 2), ...fields });
    assert.deepEqual(JSON.parse(fs.readFileSync(path.join(folder, 'model.json'))), {
      modelTopology: { count: 2 },
      ...fields,
      weightsManifest: [{ paths: ['weights.bin'], weights: [floats('w', 2)] }],
    });
    assert.deepEqual(fs.readFileSync(path.join(folder, 'weights.bin')), Buffer.from(Float32Array.of(1, 2).buffer));
  });

  it('finds a folder that has a percent sign in its name', async () => {
    for (const name of ['a%20b', '100%']) {
      const folder = path.join(temporaryFolder(), name);
      await fileSystem(folder).save(artifactsOf(7));
      assert.deepEqual([await valuesIn(`file://${folder}`), await valuesIn(pathToFileURL(folder).href)], [[7], [7]]);
    }
  });

  it('joins groups and shards, past padding, strings and a byte order mark, and tells its progress', async () => {
    const text = { name: 't', shape: [1], dtype: 'string' };
    const small = { ...floats('q', 3), quantization: { dtype: 'uint8', min: 0, scale: 1 } };
    const groups = [
      [[text], { a: [1, 0], b: [0, 0, 65, 9, 9] }],
      [[small], { c: [1, 2, 3] }],
    ];
    const fractions = [];
    const { weightData } = await fileSystem(writeModel(groups, '\ufeff'), {
      onProgress: (f) => fractions.push(f),
    }).load();
    assert.deepEqual(
      [[...new Uint8Array(weightData)], fractions],
      [
        [1, 0, 0, 0, 65, 1, 2, 3],
        [1 / 3, 2 / 3, 1],
      ],
    );
  });

  it('names a file that is missing, short or no model, and a path that leads out', async () => {
    const four = [0, 0, 0, 0];
    const failures = [
      [{ 'a.bin': four, 'b.bin': null }, /could not read .*b\.bin/],
      [{ 'a.bin': four, 'b.bin': [0], 'c.bin': four, 'd.bin': four }, /lack 3 bytes or more: [^ ]*b\.bin \(1 bytes\)/],
      [{ '../a.bin': null }, /"\.\.\/a\.bin" leads out/],
      [{ [path.join(temporaryFolder(), 'a.bin')]: null }, /leads out/],
    ];
    for (const [shards, message] of failures)
      await assert.rejects(valuesIn(writeModel([[[floats('w', 4)], shards]])), message);
    await assert.rejects(valuesIn(temporaryFolder()), /^Error: fileSystem: could not read .*model\.json/);
    await assert.rejects(valuesIn(writeModel([], '<html>')), /model\.json is not a whole model\.json/);
    assert.throws(() => fileSystem(), /^Error: fileSystem: expected a path/);
  });

  it('holds the old model or the new one, wherever a save fails', async () => {
    const promises = require('node:fs/promises');
    const { rename } = promises;
    for (const next of [
      [3, 4],
      [5, 6, 7],
    ]) {
      for (let failing = 0, isSaved = false; !isSaved; failing++) {
        const folder = temporaryFolder();
        await fileSystem(folder).save(artifactsOf(1, 2));
        let count = 0;
        promises.rename = (...names) => (count++ === failing ? Promise.reject(new Error('no room')) : rename(...names));
        isSaved = await fileSystem(folder)
          .save(artifactsOf(...next))
          .then(
            () => true,
            () => false,
          );
        promises.rename = rename;
        const found = `${await valuesIn(folder)}`;
        assert.ok(found === `${next}` || (!isSaved && found === '1,2'), found);
        assert.deepEqual(
          fs.readdirSync(folder).filter((name) => name.endsWith('.part')),
          [],
        );
        assert.ok(failing > 0 || !isSaved);
      }
    }
  });

  it('comes by import and by require', () => {
    const list = async (require) =>
      [require('tfjs-backend-cwasm/node'), await import('tfjs-backend-cwasm/node')].map(
        (api) => typeof api.registerFileSystem,
      );
    assert.deepEqual(inFreshProcess(list, null, { cwd: createApplication() }).result, ['function', 'function']);
  });
});

describe("under Node's permission model", () => {
  it('the backend starts from a working folder that may not be read', () => {
    const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission';
    const program = `require(${JSON.stringify(path.resolve('dist/tf-backend-wasm.node.js'))});
      require(${JSON.stringify(require.resolve('@tensorflow/tfjs-core'))}).setBackend('wasm').then(console.log)`;
    assert.equal(
      runNode([flag, `--allow-fs-read=${path.resolve('*')}`, '-e', program], temporaryFolder()).result,
      true,
    );
  });
});
