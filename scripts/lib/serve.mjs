// A static file server on the loopback address, for the benchmark page and the browser tests.
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';

/** Browsers offer shared memory only to pages that are served with these. */
export const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/** @type {Record<string, string>} */
const TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.wasm': 'application/wasm',
};

/**
 * @param {string} folder
 * @param {string} url
 * @returns {string | undefined} the file in `folder` that a request names
 */
function fileOf(folder, url) {
  try {
    const name = decodeURIComponent(new URL(url, 'http://localhost').pathname);
    const file = path.join(folder, path.normalize(name.endsWith('/') ? `${name}index.html` : name));
    return file.startsWith(path.join(folder, path.sep)) && fs.statSync(file).isFile() ? file : undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {string} folder
 * @param {{ port?: number, headers?: Record<string, string> }} [options] port 0 takes any free one
 * @returns {Promise<{ url: string, server: http.Server }>}
 */
export async function serve(folder, { port = 0, headers = {} } = {}) {
  const server = http.createServer((request, response) => {
    const file = fileOf(folder, request.url ?? '/');
    if (!file) return response.writeHead(404, headers).end('Not found');
    const type = TYPES[path.extname(file)] ?? 'application/octet-stream';
    response.writeHead(200, { ...headers, 'Content-Type': type, 'Cache-Control': 'no-cache' });
    fs.createReadStream(file).pipe(response);
  });
  await new Promise((resolve, reject) => server.once('error', reject).listen(port, '127.0.0.1', () => resolve(null)));
  const address = /** @type {import('node:net').AddressInfo} */ (server.address());
  return { url: `http://localhost:${address.port}/`, server };
}
