// A static file server on the loopback address, for the benchmark page and the browser tests.
import http from 'node:http';
import sirv from 'sirv';

/** Browsers offer shared memory only to pages that are served with these. */
export const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/**
 * @param {string} folder
 * @param {{ port?: number, headers?: Record<string, string> }} [options] port 0 takes any free one
 * @returns {Promise<{ url: string, server: http.Server }>}
 */
export async function serve(folder, { port = 0, headers = {} } = {}) {
  const files = sirv(folder, { dev: true });
  const server = http.createServer((request, response) =>
    files(request, response.setHeaders(new Map(Object.entries(headers)))),
  );
  await new Promise((resolve, reject) => server.once('error', reject).listen(port, '127.0.0.1', () => resolve(null)));
  const address = /** @type {import('node:net').AddressInfo} */ (server.address());
  return { url: `http://localhost:${address.port}/`, server };
}
