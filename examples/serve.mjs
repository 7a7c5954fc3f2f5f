// An HTTP service on loopback that runs a graph model on pictures. POST a picture, and get each output's largest values.
//   node examples/serve.mjs path/to/model.json [--port 8080] [--idle SECONDS]
//   curl --data-binary @photo.jpg http://127.0.0.1:8080/
// GET /memory tells what the process holds. The model gets float32 pixels from 0 to 1.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { parseArgs } from 'node:util';
import sharp from 'sharp';

const load = createRequire(import.meta.url);
/** @type {typeof import('@tensorflow/tfjs-core')} */
const tf = load('@tensorflow/tfjs-core');
/** @type {typeof import('@tensorflow/tfjs-converter')} */
const converter = load('@tensorflow/tfjs-converter');
/** @type {typeof import('../src/ts/index')} */
const { compileModels, getBackendInfo, releaseMemory } = load('../dist/tf-backend-wasm.node.js');
/** @type {typeof import('../src/ts/entries/files')} */
const { fileSystem } = load('../dist/files.node.js');

/** @typedef {import('node:http').IncomingMessage} Request */

const MAX_BODY_BYTES = 8 * 2 ** 20;
const MAX_PIXELS = 16e6;
/** For a model that takes any size. */
const MAX_SIDE = 1024;
const LARGEST_VALUES = 5;

class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {Request} request */
async function readBody(request) {
  const chunks = [];
  let bytes = 0;
  // The rest of a body that is too long is read and dropped, so that the client gets to see the answer.
  for await (const chunk of request) if ((bytes += chunk.length) <= MAX_BODY_BYTES) chunks.push(chunk);
  if (bytes > MAX_BODY_BYTES) throw new Refusal(413, `A picture may have ${MAX_BODY_BYTES} bytes at most.`);
  return Buffer.concat(chunks);
}

/**
 * @param {Buffer} file
 * @param {number[]} shape the model's, with -1 for any size
 */
async function decode(file, [, height = -1, width = -1]) {
  /** @type {import('sharp').ResizeOptions} */
  const size =
    height > 0 && width > 0
      ? { width, height, fit: 'fill' }
      : { width: MAX_SIDE, height: MAX_SIDE, fit: 'inside', withoutEnlargement: true };
  try {
    const picture = sharp(file, { limitInputPixels: MAX_PIXELS }).autoOrient().resize(size);
    const { data, info } = await picture
      .toColourspace('srgb')
      .ensureAlpha()
      .raw()
      .toBuffer({ resolveWithObject: true });
    return { data, width: info.width, height: info.height };
  } catch (error) {
    throw new Refusal(400, `The body is not a picture that can be read: ${/** @type {Error} */ (error).message}`);
  }
}

/** @param {import('@tensorflow/tfjs-core').Tensor} output */
function summarize(output) {
  const { values, indices } = tf.topk(tf.reshape(output, [-1]), Math.min(LARGEST_VALUES, output.size));
  return { shape: output.shape, values: [...values.dataSync()], indices: [...indices.dataSync()] };
}

/** @param {Request} request */
async function answer(request) {
  if (request.method === 'GET' && request.url === '/memory') {
    return { rss: process.memoryUsage.rss(), heapBytes: getBackendInfo().heapBytes, tensors: tf.memory().numTensors };
  }
  if (request.method !== 'POST') throw new Refusal(405, 'POST a picture, or GET /memory.');
  const pixels = await decode(await readBody(request), model.inputs[0].shape ?? []);
  const input = tf.tidy(() => tf.div(tf.expandDims(tf.browser.fromPixels(pixels)), 255));
  const outputs = [await model.executeAsync(input).finally(() => input.dispose())].flat();
  let summaries;
  // Nothing is returned to the tidy, which would walk through it.
  tf.tidy(() => void (summaries = outputs.map(summarize)));
  tf.dispose(outputs);
  return summaries;
}

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { port: { type: 'string', default: '8080' }, idle: { type: 'string', default: '10' } },
});
if (positionals.length !== 1) throw new Error('Usage: node examples/serve.mjs MODEL [--port N] [--idle SECONDS]');
if (!(await tf.setBackend('wasm'))) throw new Error(`The wasm backend did not start: ${getBackendInfo().error}`);
compileModels(converter);
// Its cache would hold pictures that never come again.
sharp.cache(false);
const model = await converter.loadGraphModel(fileSystem(positionals[0]));

/** @type {NodeJS.Timeout | undefined} */
let idleTimer;

function releaseWhenIdle() {
  clearTimeout(idleTimer);
  idleTimer = setTimeout(() => releaseMemory().catch(console.error), 1000 * Number(options.idle));
}

const server = createServer(async (request, response) => {
  let [status, body] = [200, /** @type {unknown} */ (null)];
  try {
    body = await answer(request);
  } catch (error) {
    [status, body] = [error instanceof Refusal ? error.status : 500, { error: /** @type {Error} */ (error).message }];
  }
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (request.method === 'POST') releaseWhenIdle();
});
await once(server.listen(Number(options.port), '127.0.0.1'), 'listening');
console.log(`Listening on http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}/`);
