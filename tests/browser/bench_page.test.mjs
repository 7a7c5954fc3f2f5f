// The benchmark page on its own workloads.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { ISOLATION_HEADERS } from '../../scripts/bench/serve.mjs';
import { SITE } from '../../scripts/bench/site.mjs';
import { temporaryFolder } from '../support/application.mjs';
import { useBenchPage } from './bench_page.mjs';
import { report } from './browsers.mjs';

const RATIO = "Time over the fastest's";
const PHONE = { width: 390, height: 700 };

describe('the benchmark page', () => {
  const bench = useBenchPage();

  it('runs the networks against all peers on one press, on threads, and says who is fastest', async () => {
    await bench.open('?sizes=S&threads=2');
    const rows = await bench.runToEnd();
    assert.deepEqual(
      rows.map((row) => row.Threads),
      Array(18).fill('2'),
    );
    assert.deepEqual(
      rows.filter((row) => !row['Median ms']),
      [],
    );
    for (const { Entrant, remark } of rows) assert.equal(/ops replay as/.test(remark), Entrant.includes('compiled'));
    assert.match(
      await bench.page.locator('#verdict').textContent(),
      /fastest.*Reduced precision.*changes outputs by up to/,
    );
    assert.equal(await bench.page.locator('.bar').count(), 18);

    await bench.press('Best ms');
    const times = (await bench.rows()).slice(0, 6).map((row) => Number(row['Best ms']));
    assert.deepEqual(
      times,
      times.toSorted((a, b) => a - b),
    );
  });

  it('compiles its training steps and its tiny predict', async () => {
    await bench.open(
      '?sizes=S&entrants=cwasm,compiled&workloads=training/cnn+step,training/fit,training/transformer+step,predict/tiny+policy',
    );
    const rows = await bench.runToEnd();
    assert.deepEqual(
      rows
        .filter(({ Entrant }) => Entrant.includes('compiled'))
        .map((row) => [row['Outputs differ by'], /ops replay/.test(row.remark)]),
      Array(4).fill(['0', true]),
    );
  });

  it('draws one size as labelled bars from zero', async () => {
    await bench.runScripted('?workloads=unary/sin&entrants=cwasm,wasm', (id) => [id === 'wasm' ? 3 : 2]);
    const [ours, theirs] = await bench.page
      .locator('.bar')
      .evaluateAll((bars) =>
        bars.map((bar) => bar.getBoundingClientRect().width / parseFloat(bar.parentElement.textContent)),
      );
    assert.ok(Math.abs(ours / theirs - 1) < 0.02, `${ours} and ${theirs} pixels for a ratio of 1`);
  });

  it("counts the input's elements, and draws several sizes as lines in the colours of the scheme", async () => {
    await bench.open('?workloads=convolution/3x3&sizes=S,M&entrants=cwasm,wasm');
    await bench.runToEnd();
    const { results } = JSON.parse(await bench.exported('Export JSON'));
    assert.deepEqual(
      results.map(({ elements }) => elements),
      [16384, 16384, 65536, 65536],
    );
    const has = (colour) =>
      bench.page.waitForFunction((wanted) => {
        const canvas = document.querySelector('canvas');
        return canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.join().includes(wanted);
      }, colour);
    await Promise.all([has('86,180,233,255'), has('86,96,112,')]);
    await bench.page.emulateMedia({ colorScheme: 'dark' });
    await has('163,173,186,');
  });

  it('marks the fastest and gives ratios without us, and tells why an entrant has no row', async () => {
    await bench.open('?workloads=unary/sin&sizes=M&entrants=wasm,cpu,ort');
    const rows = await bench.runToEnd();
    assert.deepEqual(
      rows.filter(({ marked }) => marked).map((row) => row[RATIO]),
      ['1.00×'],
    );
    for (const row of rows) assert.ok(parseFloat(row[RATIO]) >= 1);
    await bench.sees('ONNX Runtime Web runs the networks and its own files only.');
    await bench.sees('L is the usual size');
  });

  it('runs on one thread without isolation, and shows all of the reason for a missing time', async () => {
    await bench.open('?workloads=FFT/rfft+512&sizes=S&threads=2&entrants=cwasm,wasm', { isolation: false });
    const [ours, theirs] = await bench.runToEnd();
    assert.deepEqual([ours.Threads, theirs['Best ms']], ['1', '']);
    assert.match(theirs.remark, /^unsupported: Kernel .* not registered/);
    for (const size of [{ width: 1280, height: 800 }, PHONE]) {
      await bench.page.setViewportSize(size);
      assert.ok(await bench.isInView('tr.remark div'));
    }
  });

  it('keeps the selection in the URL, and fits a phone', async () => {
    await bench.page.setViewportSize(PHONE);
    await bench.open('?workloads=unary/round&sizes=S');
    await bench.page.getByLabel('XL', { exact: true }).press('Space');
    await bench.page.reload();
    assert.ok(await bench.page.getByLabel('XL', { exact: true }).isChecked());
    await bench.runToEnd();
    assert.ok(await bench.isInView('#verdict'));
    assert.ok(await bench.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  });

  it('exports the device of the last run alone, and the same spread as it shows', async () => {
    await bench.open('?workloads=unary/round&sizes=S&entrants=cwasm,wasm');
    await bench.runToEnd();
    await bench.page.getByLabel('tfjs-backend-wasm').uncheck();
    const [row] = await bench.runToEnd();
    const { device, results } = JSON.parse(await bench.exported('Export JSON'));
    assert.match(device['tfjs-backend-cwasm'], /relaxed-simd\.wasm/);
    assert.ok(!('tfjs-backend-wasm' in device));
    assert.equal(results[0].spread.toFixed(2), row.Spread);
    assert.ok((await bench.exported('Export CSV')).includes(`,${results[0].spread},`));
  });

  it('refuses a thread count that is out of range', async () => {
    await bench.open('?threads=300');
    await bench.press('Run');
    assert.deepEqual(await bench.page.evaluate(() => [document.activeElement.id, document.activeElement.value]), [
      'threads',
      '300',
    ]);
  });

  describe('on a faulty host', () => {
    const NETWORK = '?workloads=network/mobilenet-v2&sizes=S&entrants=';
    const route = (pattern, handler) => bench.page.context().route(pattern, handler);

    it('blames a missing binary on the download', async () => {
      await route('**/*.wasm', (request) => request.fulfill({ status: 404 }));
      await bench.open(`${NETWORK}cwasm,wasm,ort,litert`);
      const rows = await bench.runToEnd('Run', 'Nothing could be timed.');
      assert.equal(rows.length, 4);
      for (const { remark } of rows) assert.match(remark, /^failed: .*\.wasm could not be downloaded: HTTP status 404/);
    });

    it('gives up on a download that stalls, and keeps the other rows when it is stopped', async () => {
      await route('**/ort-wasm*.wasm', () => {});
      await bench.open(`${NETWORK}cwasm,wasm,ort`);
      await bench.press('Run');
      await bench.sees('first run, ONNX Runtime Web');
      await bench.press('Stop');
      await bench.sees('Stopped.');
      assert.deepEqual(
        (await bench.rows()).map((row) => Boolean(row['First ms'])),
        [true, true, false],
      );

      const rows = await bench.runToEnd();
      assert.deepEqual(
        rows.map((row) => Boolean(row['Median ms'])),
        [true, true, false],
      );
      assert.match(rows[2].remark, /^failed: its download stalled/);
    });

    it('needs no file of a type that hosts get wrong', () => {
      const endings = new Set(fs.readdirSync(SITE, { recursive: true }).map(path.extname));
      assert.deepEqual([...endings].sort(), ['', '.bin', '.css', '.html', '.js', '.wasm']);
    });
  });

  for (const browser of ['Firefox', 'WebKit']) {
    it(`runs a network in ${browser}`, async () => {
      const site = temporaryFolder();
      fs.cpSync(SITE, site, { recursive: true });
      fs.copyFileSync(new URL('apps/press_run.js', import.meta.url), path.join(site, 'press_run.js'));
      fs.appendFileSync(path.join(site, 'index.html'), '<script src="press_run.js" defer></script>');
      const { results } = await report(
        browser,
        site,
        '?workloads=network/mobilenet-v2&sizes=S&entrants=cwasm,compiled,wasm',
        ISOLATION_HEADERS,
      );
      assert.deepEqual(
        results.map(({ status, problem }) => problem ?? status),
        ['ok', 'ok', 'ok'],
      );
    });
  }
});
