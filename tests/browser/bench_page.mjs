// Drives the benchmark page in Chromium as a user would. Call useBenchPage inside a `describe`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { ISOLATION_HEADERS, serve } from '../../scripts/bench/serve.mjs';
import { buildSite, SITE } from '../../scripts/bench/site.mjs';
import { launchChromium } from './browsers.mjs';

export function useBenchPage() {
  let browser, isolated, plain, errors;
  const bench = {
    open: (query, { isolation = true } = {}) => bench.page.goto(`${(isolation ? isolated : plain).url}${query}`),
    press: (name) => bench.page.getByRole('button', { name, exact: true }).press('Enter'),
    sees: (text) => bench.page.getByText(text).first().waitFor(),

    /** Each row as an object of its cells by heading, with its group's title, its remark and whether it is marked. */
    rows: (table = '#results') =>
      bench.page.locator(table).evaluate((element) =>
        [...element.querySelectorAll('tr.entry')].map((row) => ({
          ...Object.fromEntries(
            [...row.cells].map((cell, i) => [element.rows[0].cells[i].textContent, cell.textContent]),
          ),
          group: row.parentElement.rows[0].textContent,
          remark: row.nextElementSibling?.matches('.remark') ? row.nextElementSibling.textContent : '',
          marked: row.matches('.fastest'),
        })),
      ),

    async runToEnd(button = 'Run') {
      await bench.page.locator('#status').evaluate((status) => (status.textContent = ''));
      await bench.press(button);
      await bench.sees('Done.');
      return bench.rows();
    },

    async exported(button) {
      const [download] = await Promise.all([bench.page.waitForEvent('download'), bench.press(button)]);
      return fs.readFileSync(await download.path(), 'utf8');
    },

    /** Whether all of an element lies within the window. */
    isInView: (selector) =>
      bench.page
        .locator(selector)
        .first()
        .evaluate((element) => {
          const { left, top, right, bottom } = element.getBoundingClientRect();
          return left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
        }),
  };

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
    bench.page = await browser.newPage();
    bench.page.setDefaultTimeout(200_000);
    errors = [];
    bench.page.on('pageerror', (error) => errors.push(error));
  });
  afterEach(async () => {
    await bench.page.close();
    assert.deepEqual(errors, []);
  });
  return bench;
}
