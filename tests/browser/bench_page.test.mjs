// The benchmark page, as a user drives it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { buildSite, SITE } from '../../scripts/bench/site.mjs';
import { ISOLATION_HEADERS, serve } from '../../scripts/bench/serve.mjs';
import { launchChromium } from './browsers.mjs';

const MODEL = new URL('../../node_modules/@upscalerjs/esrgan-slim/models/x2/', import.meta.url);
const upload = (name, as = name) => ({
  name: as,
  mimeType: 'text/plain',
  buffer: fs.readFileSync(new URL(name, MODEL)),
});

describe('the benchmark page', () => {
  let browser, isolated, plain, page, errors;
  before(async () => {
    await buildSite();
    [browser, isolated, plain] = await Promise.all([
      launchChromium(),
      serve(SITE, { headers: ISOLATION_HEADERS }),
      serve(SITE),
    ]);
  });
  after(async () => {
    await browser.close();
    for (const { server } of [isolated, plain]) server.close();
  });
  beforeEach(async () => {
    page = await browser.newPage();
    page.setDefaultTimeout(300_000);
    errors = [];
    page.on('pageerror', (error) => errors.push(error));
  });
  afterEach(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });

  const press = (name) => page.getByRole('button', { name, exact: true }).press('Enter');
  const rows = (table = '#results') =>
    page
      .locator(`${table} tbody tr`)
      .evaluateAll((list) => list.map((row) => [...row.cells].map((cell) => cell.textContent)));
  async function runToEnd(button = 'Run') {
    await press(button);
    await page.getByText('Done.').waitFor();
    return rows();
  }
  async function exported(button) {
    const [download] = await Promise.all([page.waitForEvent('download'), press(button)]);
    return fs.readFileSync(await download.path(), 'utf8');
  }

  it('times round and a whole network against the other entrants on threads, and draws the chart', async () => {
    await page.goto(`${isolated.url}?sizes=S&threads=2&entrants=cwasm,wasm,cpu,ort,litert`);
    const table = await runToEnd();
    assert.deepEqual(
      table.map((cells) => `${cells[0]}, ${cells[2]}, ${cells[10]}, ${cells[11]}`),
      [
        'unary/round, tfjs-backend-cwasm, 2, ok',
        'unary/round, tfjs-backend-wasm, 2, ok',
        'unary/round, tfjs cpu, 1, ok',
        'network/mobilenet-v2, tfjs-backend-cwasm, 2, ok',
        'network/mobilenet-v2, tfjs-backend-wasm, 2, ok',
        'network/mobilenet-v2, tfjs cpu, 1, ok',
        'network/mobilenet-v2, ONNX Runtime Web, 2, ok',
        'network/mobilenet-v2, LiteRT.js, 2, ok',
      ],
    );
    const hasOurLine = (canvas) =>
      canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.join().includes('27,117,232,255');
    assert.ok(await page.locator('#chart').evaluate(hasOurLine));

    await press('Best ms');
    const times = (await rows()).map((cells) => Number(cells[3]));
    assert.deepEqual(
      times,
      times.toSorted((a, b) => a - b),
    );
    const { device, results } = JSON.parse(await exported('Export JSON'));
    assert.equal(results.length, 8);
    assert.match(device['tfjs-backend-cwasm'], /threaded-relaxed-simd\.wasm/);
  });

  it('runs on one thread without isolation, and gives no time for what is unsupported', async () => {
    await page.goto(`${plain.url}?workloads=FFT/rfft+512&sizes=S&threads=2&entrants=cwasm,wasm`);
    const [ours, theirs] = await runToEnd();
    assert.deepEqual([ours[10], ours[11], theirs[3]], ['1', 'ok', '']);
    assert.match(theirs[11], /^unsupported: Kernel .* not registered/);
  });

  it('keeps the selection in the URL, stops when told to, and fits a phone', async () => {
    await page.setViewportSize({ width: 360, height: 700 });
    await page.goto(isolated.url);
    await page.getByLabel('XL').press('Space');
    await page.reload();
    assert.ok(await page.getByLabel('XL').isChecked());
    await press('Run');
    await page.locator('#results tbody tr').first().waitFor();
    await press('Stop');
    await page.getByText('Stopped.').waitFor();
    assert.ok(await page.getByRole('button', { name: 'Run', exact: true }).isEnabled());
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  });

  it("asks for what a user's model lacks, times it by kernel, and keeps its name as text", async () => {
    const name = '=1+<img src=x onerror=throw(1)>".json';
    await page.goto(`${isolated.url}?entrants=cwasm,wasm`);
    await page.locator('#files').setInputFiles(upload('model.json', name));
    await page.getByText('also needs its weights. Add: group1-shard1of1.bin').waitFor();
    await page.locator('#files').setInputFiles(upload('group1-shard1of1.bin'));
    await page.getByText('Replace each ?').waitFor();
    await press('Time this model');
    await page.getByText('as whole numbers').waitFor();
    await page.getByLabel('Shape of').fill('1, 16, 16, 3');
    assert.deepEqual(
      (await runToEnd('Time this model')).map((cells) => [cells[0], cells[11]]),
      [
        [name, 'ok'],
        [name, 'ok'],
      ],
    );
    assert.ok((await rows('#kernels')).some((cells) => cells[1] === 'FusedConv2D'));
    assert.equal(await page.locator('img').count(), 0);
    assert.ok((await exported('Export CSV')).includes(`\n"'${name.replace('"', '""')}",768,`));
  });
});
