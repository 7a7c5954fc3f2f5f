import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import sharp from 'sharp';
import { node } from '../graph/nodes.mjs';
import { temporaryFolder } from '../support/application.mjs';
import { require } from '../support/backend.mjs';

const { fileSystem } = require('../../dist/files.node.js');

/** A model that averages each colour. */
const ARTIFACTS = {
  modelTopology: {
    node: [node('x', 'Placeholder'), node('axes', 'Const'), node('mean', 'Mean', ['x', 'axes'])],
    versions: { producer: 1 },
  },
  weightSpecs: [{ name: 'axes', shape: [2], dtype: 'int32' }],
  weightData: Int32Array.of(1, 2).buffer,
};

const picture = (width, height, background, channels = 3) => sharp({ create: { width, height, channels, background } });

describe('examples/serve.mjs', () => {
  let service, url;
  const post = async (body) => {
    const response = await fetch(url, { method: 'POST', body });
    return [response.status, await response.json()];
  };
  const memory = async () => (await fetch(`${url}memory`)).json();

  before(async () => {
    const folder = temporaryFolder();
    await fileSystem(folder).save(ARTIFACTS);
    const args = ['examples/serve.mjs', folder, '--port', '0', '--idle', '1'];
    service = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    [url] = String(await once(service.stdout, 'data')).match(/http\S+/);
  });
  after(() => service.kill());

  it('gives each of many concurrent requests its own answer', async () => {
    const answers = await Promise.all(
      Array.from({ length: 24 }, async (_, i) =>
        post(
          await picture(40 + (i % 2), 30, { r: 0, g: 10 * i + 5, b: 1 })
            .png()
            .toBuffer(),
        ),
      ),
    );
    answers.forEach(([status, [{ shape, values, indices }]], i) => {
      assert.deepEqual([status, shape, indices], [200, [1, 3], [1, 2, 0]]);
      assert.equal(Math.round(255 * values[0]), 10 * i + 5);
    });
  });

  it('takes grey, transparent and 16-bit pictures', async () => {
    const white = { r: 255, g: 255, b: 255, alpha: 0.5 };
    const files = [
      picture(9, 9, white).toColourspace('b-w').jpeg(),
      picture(9, 9, white, 4).png(),
      picture(9, 9, white).toColourspace('rgb16').png(),
    ];
    for (const file of files) assert.deepEqual((await post(await file.toBuffer()))[1][0].values, [1, 1, 1]);
  });

  it('refuses what is no picture, what is too large, and other methods', async () => {
    const huge = await picture(5000, 5000, 'red').png().toBuffer();
    const statuses = await Promise.all(
      ['', 'text', huge, Buffer.alloc(9 * 2 ** 20)].map(async (body) => (await post(body))[0]),
    );
    assert.deepEqual([...statuses, (await fetch(url)).status], [400, 400, 400, 413, 405]);
  });

  it('gives memory back when it is idle, and goes on working', async () => {
    const large = await picture(1024, 1024, 'red').png().toBuffer();
    await post(large);
    const busy = await memory();
    let idle;
    do idle = await setTimeout(200).then(memory);
    while (idle.heapBytes === busy.heapBytes);
    assert.ok(busy.heapBytes > 24e6 && idle.heapBytes < 8e6, JSON.stringify([busy, idle]));
    assert.equal(idle.tensors, 1);
    assert.deepEqual((await post(large))[1][0].values, [1, 0, 0]);
  });
});
