// Builds the benchmark page and serves it with the isolation headers.
import { parseArgs } from 'node:util';
import { installDependencies } from './build/dependencies.mjs';
import { ISOLATION_HEADERS, serve } from './bench/serve.mjs';
import { main, progress, run, UserError } from './build/shell.mjs';

const USUAL_PORT = 8080;

const HELP = `Usage: npm run bench:web -- [options]

  --port N      serve on this port (default: ${USUAL_PORT}, or any free one)
  --no-serve    only build the page's static files
  --help        print this`;

function readOptions() {
  const flag = /** @type {const} */ ({ type: 'boolean' });
  try {
    return parseArgs({ options: { port: { type: 'string' }, 'no-serve': flag, help: { ...flag, short: 'h' } } }).values;
  } catch (error) {
    throw new UserError(`${/** @type {Error} */ (error).message}\n${HELP}`);
  }
}

await main(async () => {
  const values = readOptions();
  if (values.help) return console.log(HELP);
  run(process.execPath, ['scripts/build.mjs']);
  installDependencies('bench');
  const { buildSite, SITE } = await import('./bench/site.mjs');
  await buildSite();
  progress(`The page's static files are in ${SITE}`);
  if (values['no-serve']) return;

  const serveOn = (/** @type {number} */ port) => serve(SITE, { port, headers: ISOLATION_HEADERS });
  const { url } = await serveOn(Number(values.port ?? USUAL_PORT)).catch((error) => {
    if (values.port === undefined) return serveOn(0);
    throw new UserError(`Cannot serve on port ${values.port}: ${error.message}`);
  });
  console.log(`Open ${url} (Ctrl+C ends the server)`);
});
