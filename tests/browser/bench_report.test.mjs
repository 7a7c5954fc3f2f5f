// What the benchmark page makes of given times.
import assert from 'node:assert/strict';
import { useBenchPage } from './bench_page.mjs';

const ONE = '?workloads=network/resnet-18&entrants=';
const TWO = '?workloads=network/resnet-18,network/minilm-l6&entrants=';

describe("the benchmark page's report", () => {
  const bench = useBenchPage();
  const verdict = () => bench.page.locator('#verdict').textContent();
  const focused = () => bench.page.evaluate(() => document.activeElement.textContent);
  const bars = () =>
    bench.page.locator('.bar').evaluateAll((all) => all.map((bar) => [bar.parentElement.textContent, bar.offsetWidth]));
  const steady = (id) => [{ compiled: 1, wasm: 2, cwasm: 4, cpu: 500 }[id]];

  it('names the entrant that won, and counts sizes as sizes', async () => {
    await bench.runScripted(`${ONE}cwasm,compiled,wasm&sizes=S,M`, steady);
    assert.equal(
      await verdict(),
      'tfjs-backend-cwasm, compiled, is fastest on both sizes, at 2.00× the speed of the next runtime.',
    );
    await bench.sees('the large marker is the fastest');
  });

  it('tells of a workload that no peer can run', async () => {
    const timesOf = (id, { workload }) => (id !== 'wasm' ? [1] : workload.includes('resnet') ? 'no kernel' : [2]);
    await bench.runScripted(`${TWO}cwasm,wasm`, timesOf, 'Done. 1 of 4 have no time');
    assert.match(await verdict(), /fastest on 1 of 2 workloads.* No second runtime has a time on 1 of 2 workloads\.$/);
  });

  it('compares our entrants when no other is ticked', async () => {
    await bench.runScripted(`${ONE}cwasm,compiled`, steady);
    assert.match(await verdict(), /compiled, is fastest here, at 4\.00× the speed of the next entrant/);
  });

  it('gives no time to a measurement that was stopped', async () => {
    await bench.runScripted(`${ONE}cwasm,wasm`, (id, job, round) => round < 2 && [1], 'round 3 of');
    await bench.press('Stop');
    await bench.sees('Stopped.');
    const { results } = JSON.parse(await bench.exported('Export JSON'));
    assert.deepEqual(
      results.map(({ status, medianMs }) => [status, medianMs]),
      Array(2).fill(['stopped', undefined]),
    );
    assert.equal(await verdict(), '');
  });

  it('gives the winner the shortest bar although its median is longer, and warns of the noise', async () => {
    const timesOf = (id, job, round) => [
      (id === 'cwasm' ? [1, 1, 1, 1, 9, 9, 9, 9, 9] : [2, 2, 2, 2, 2, 18, 18, 18, 18]).at(round),
    ];
    await bench.runScripted(`${ONE}cwasm,wasm`, timesOf);
    const [[winner, short], [loser, long]] = await bars();
    assert.deepEqual([winner, loser, short < long], ['1.00×, 9.00 ms', '2.00×, 2.00 ms', true]);
    assert.match(await verdict(), /The times varied a lot/);
  });

  it("sorts the bars, and keeps the leaders' readable beside a slow entrant", async () => {
    await bench.runScripted(`${ONE}cwasm,compiled,wasm,cpu`, steady);
    const drawn = await bars();
    assert.deepEqual(
      drawn.map(([text]) => parseFloat(text)),
      [1, 2, 4, 500],
    );
    assert.ok(drawn[0][1] > drawn[3][1] / 7);
  });

  it('keeps the focus on a heading that sorts, also when a result arrives', async () => {
    const timesOf = (id, { workload }, round) => (workload.includes('minilm') || round < 0) && [1];
    await bench.runScripted(`${TWO}cwasm,wasm`, timesOf, 'resnet-18 L: round 1');
    await bench.press('Best ms');
    assert.equal(await focused(), 'Best ms');
    await bench.page.locator('#stop').evaluate((stop) => stop.click());
    await bench.sees('Stopped.');
    assert.deepEqual([await focused(), (await bench.rows()).length], ['Best ms', 4]);
  });

  it('keeps the form and the address alike, after Back and with an empty field', async () => {
    await bench.open('?sizes=S');
    await bench.page.getByText('Change what is timed').click();
    await bench.page.getByLabel('XL', { exact: true }).check();
    await bench.page.getByLabel('Threads').fill('');
    await bench.page.keyboard.press('Tab');
    assert.doesNotMatch(bench.page.url(), /threads/);
    await bench.page.goBack();
    assert.match(bench.page.url(), /\?sizes=S$/);
    assert.equal(await bench.page.getByLabel('XL', { exact: true }).isChecked(), false);
  });

  it('never leaves the focus under the sticky bar of a phone', async () => {
    await bench.page.setViewportSize({ width: 390, height: 500 });
    await bench.runScripted(`${ONE}cwasm,wasm`, () => 'no kernel', 'Nothing could be timed.');
    await bench.page.locator('#files').focus();
    for (let i = 0; i < 25; i++) {
      await bench.page.keyboard.press('Shift+Tab');
      const gap = await bench.page.evaluate(
        () =>
          document.activeElement.getBoundingClientRect().top -
          document.getElementById('actions').getBoundingClientRect().bottom,
      );
      assert.ok(gap >= 0, `the focus is ${-gap} pixels under the bar`);
    }
  });
});
