// The weights that an ONNX model keeps in other files.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { temporaryFolder } from '../support/application.mjs';
import { tf } from '../support/backend.mjs';
import { expectRefusedFile, withModel } from './onnx/run.mjs';
import { f32, floats, op, writeModel } from './onnx/write.mjs';

/** One byte, so that nothing is aligned, and then a factor and a term of two floats each. */
const DATA = Buffer.concat([Buffer.of(9), Buffer.from(Float32Array.of(2, 3, 10, 20).buffer)]);

function modelWith(location, offset = 1) {
  const external = (entries) => {
    const externalData = Object.entries({ location, ...entries }).map(([key, value]) => ({ key, value: `${value}` }));
    return { ...floats(0, 0), stored: { rawData: undefined, dataLocation: 1, externalData } };
  };
  return writeModel(op('Add', [op('Mul', [f32(2), external({ offset, length: 8 })]), external({ offset: 9 })])).bytes;
}

const expectModel = (source, options) =>
  withModel(source, (model) => assert.deepEqual(model.predict(tf.ones([2])).arraySync(), [12, 23]), options);

describe("an ONNX model's external data", () => {
  const NAME = 'weights/50% #1?.bin';
  let origin, requests, served;
  const server = http.createServer((request, response) => {
    requests.push(decodeURIComponent(request.url));
    const file = { '/models/model.onnx': served, [`/models/${NAME}`]: DATA }[requests.at(-1)];
    response.writeHead(file ? 200 : 404).end(file);
  });
  before(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    origin = `http://127.0.0.1:${server.address().port}`;
  });
  beforeEach(() => ([requests, served] = [[], modelWith(NAME)]));
  after(() => server.close().closeAllConnections());

  it('is read from beside a path', () => {
    const folder = temporaryFolder();
    fs.mkdirSync(path.join(folder, 'weights'));
    fs.writeFileSync(path.join(folder, NAME), DATA);
    fs.writeFileSync(path.join(folder, 'model.onnx'), modelWith(`./${NAME}`));
    return expectModel(path.join(folder, 'model.onnx'));
  });

  it('is fetched once from beside a URL, with progress that never goes back', async () => {
    const fractions = [];
    await expectModel(`${origin}/models/model.onnx`, { onProgress: (fraction) => fractions.push(fraction) });
    assert.deepEqual(requests, ['/models/model.onnx', `/models/${NAME}`]);
    assert.deepEqual([fractions, fractions.at(-1)], [fractions.toSorted((a, b) => a - b), 1]);
  });

  it('is given as bytes, a Blob or a URL', async () => {
    for (const source of [DATA, new Blob([DATA]), `${origin}/models/${encodeURIComponent(NAME)}`]) {
      await expectModel(modelWith('./__proto__'), { externalData: { ['__proto__']: source } });
    }
  });

  it("never comes from outside the model's folder", async () => {
    for (const location of [
      '../other.bin',
      'a/../../other.bin',
      '..\\other.bin',
      '/other.bin',
      `${origin}/other.bin`,
      origin.slice(5),
      '',
    ]) {
      [requests, served] = [[], modelWith(location)];
      await expectRefusedFile(`${origin}/models/model.onnx`, /leads out of the model's folder/);
      assert.deepEqual(requests, ['/models/model.onnx']);
    }
  });

  it('is asked for by name when the model came as bytes', () =>
    expectRefusedFile(
      modelWith('constructor'),
      /weights in the file "constructor". Give it in the option externalData/,
      { externalData: {} },
    ));

  it('is named when it is missing', () => {
    served = modelWith('gone.bin');
    return expectRefusedFile(`${origin}/models/model.onnx`, /gone.bin: the server answered 404/);
  });

  it('must hold the bytes that the model names', async () => {
    for (const offset of [10, -1, 'x']) {
      await expectRefusedFile(modelWith('w', offset), /of "w", which has only 17/, { externalData: { w: DATA } });
    }
  });
});
