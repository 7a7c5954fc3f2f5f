// Builds the benchmark page and serves it with the isolation headers.
//   node scripts/bench-web.mjs [--port N] [--no-serve]
import { parseArgs } from 'node:util';
import { installDependencies } from './build/dependencies.mjs';
import { ISOLATION_HEADERS, serve } from './bench/serve.mjs';
import { main, progress, run, UserError } from './build/shell.mjs';

const USUAL_PORT = 8080;

await main(async () => {
  const { values } = parseArgs({ options: { port: { type: 'string' }, 'no-serve': { type: 'boolean' } } });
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
