// Where a model file can come from, and what is said of a file that is none.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import vm from 'node:vm';
import { gzipSync } from 'node:zlib';
import { temporaryFolder } from '../support/application.mjs';
import { tf } from '../support/backend.mjs';
import { doubler } from './tflite/models.mjs';
import { expectRefusedFile, withModel } from './tflite/run.mjs';

const SIZE = 50_000;
const FILE = doubler(SIZE);
const PAGE = '<!DOCTYPE html><title>Sign in</title>';

const expectModel = (source, options) =>
  withModel(source, (model) => assert.equal(tf.sum(model.predict(tf.ones([SIZE]))).arraySync(), 2 * SIZE), options);

describe('a model loads from', () => {
  it('a view at an odd offset', () => expectModel(Buffer.concat([Buffer.of(1), FILE, Buffer.of(2)]).subarray(1, -1)));
  it('an ArrayBuffer', () => expectModel(FILE.buffer));
  it('a DataView', () => expectModel(new DataView(FILE.buffer)));
  it('a Blob', () => expectModel(new Blob([FILE])));
  it('a data URL', () => expectModel(`data:application/octet-stream;base64,${Buffer.from(FILE).toString('base64')}`));

  it('a buffer that is shared, or of another realm', async () => {
    for (const buffer of [new SharedArrayBuffer(FILE.length), vm.runInNewContext(`new ArrayBuffer(${FILE.length})`)]) {
      new Uint8Array(buffer).set(FILE);
      await expectModel(buffer);
    }
  });

  it('a path, whatever its characters, and its file URL', async () => {
    const file = path.join(temporaryFolder(), 'a 100% #1 modèle?.tflite');
    fs.writeFileSync(file, FILE);
    for (const source of [file, path.relative('.', file), pathToFileURL(file), pathToFileURL(file).href]) {
      await expectModel(source);
    }
  });

  it('no missing path', () => expectRefusedFile(path.join(temporaryFolder(), 'gone'), /could not read .*gone: ENOENT/));
  it('nothing else', () => expectRefusedFile(undefined, /expected a URL, a path, .* but got undefined/));
});

describe('a model on a server', () => {
  let origin, sendRest;
  const ROUTES = {
    '/whole': (response) => response.end(FILE),
    '/moved': (response) => response.writeHead(302, { location: '/whole' }).end(),
    '/page': (response) => response.end(PAGE),
    '/missing': (response) => response.writeHead(404).end(PAGE),
    '/gzipped': (response) => response.setHeader('content-encoding', 'gzip').end(gzipSync(FILE)),
    '/chunked': (response) => response.write(FILE, () => response.end()),
    '/halves'(response) {
      response.setHeader('content-length', FILE.length).write(FILE.subarray(0, SIZE));
      sendRest = () => response.writableEnded || response.end(FILE.subarray(SIZE));
    },
    '/broken'(response) {
      response.setHeader('content-length', FILE.length).write(FILE.subarray(0, SIZE), () => response.destroy());
    },
  };
  const server = http.createServer((request, response) => ROUTES[request.url](response));
  before(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    origin = `http://127.0.0.1:${server.address().port}`;
  });
  after(() => server.close().closeAllConnections());

  async function progressOf(route, onEach = () => {}) {
    const fractions = [];
    await expectModel(origin + route, { onProgress: (fraction) => onEach(fractions.push(fraction)) });
    assert.deepEqual(
      fractions,
      [...new Set(fractions)].sort((a, b) => a - b),
    );
    assert.ok(fractions[0] > 0 && fractions.at(-1) === 1, `${fractions}`);
    return fractions;
  }

  it('loads from a string or a URL, through a redirect', async () => {
    for (const source of [`${origin}/whole`, new URL('/moved', origin)]) await expectModel(source);
  });

  it('reports progress while it arrives', async () => {
    assert.ok((await progressOf('/halves', () => sendRest()))[0] <= SIZE / FILE.length);
  });

  it('reports no more than 1 when its length is unknown or compressed', async () => {
    for (const route of ['/gzipped', '/chunked']) await progressOf(route);
  });

  it('is refused with the status', () => expectRefusedFile(`${origin}/missing`, /missing: the server answered 404/));
  it('is refused if it is a page', () => expectRefusedFile(`${origin}/page`, /not a TFLite model: it is an HTML/));

  it('is refused if the download breaks off', async () => {
    for (const onProgress of [undefined, () => {}]) {
      await expectRefusedFile(`${origin}/broken`, /could not read .*broken/, { onProgress });
    }
  });
});

describe('a file of another kind is named:', () => {
  for (const [kind, contents] of [
    ['empty', ''],
    ['an ONNX model, for loadONNXModel', '\x08\x08\x12\x07pytorch'],
    ['an HTML or XML page', `\xef\xbb\xbf\n${PAGE}`],
    ['JSON', '{\n  "format": "graph-model" }'],
    ['a Git LFS pointer', 'version https://git-lfs'],
    ['a zip archive', '\0\0PK\x03\x04\x14\0\0\0'],
    ['compressed with gzip', gzipSync(FILE)],
  ]) {
    it(kind, () => expectRefusedFile(Buffer.from(contents, 'latin1'), new RegExp(`not a TFLite model: it is ${kind}`)));
  }

  it('none that is known', () => expectRefusedFile(new Uint8Array(99), /not a TFLite model: it lacks the mark 'TFL3'/));
});
