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

    async runToEnd(button = 'Run', ending = 'Done.') {
      await bench.page.locator('#status').evaluate((status) => (status.textContent = ''));
      await bench.press(button);
      await bench.sees(ending);
      return bench.rows();
    },

    /** Runs with scripted entrants. `timesOf` gets an entrant, a job and a round, and gives its samples or an error's text. */
    async runScripted(query, timesOf, ending = 'Done.') {
      const body = `let id, job, round;
        const timesOf = ${timesOf};
        onmessage = ({ data: { command, args } }) => {
          if (command === 'start') [id] = args;
          if (command === 'load') [job, round] = [args[0], -1];
          const times = command === 'start' || timesOf(id, job, command === 'sample' ? round++ : round);
          const first = { firstMs: 9, shapes: [[job?.size === 'S' ? 1 : 4]], outputs: [Float32Array.of(1)] };
          const result = { start: { threads: 1 }, load: first, sample: times }[command];
          if (times) postMessage(typeof times === 'string' ? { error: times } : { result });
        };`;
      await bench.page
        .context()
        .route('**/entrant.js', (route) =>
          route.fulfill({ body, contentType: 'text/javascript', headers: ISOLATION_HEADERS }),
        );
      await bench.open(query);
      return bench.runToEnd('Run', ending);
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
