// Shows that time and memory grow no faster than the job: runs an op of each kernel family at a usual size and at ten
// times that. Run `npm run build` first.
import { createRequire } from 'node:module';

const load = createRequire(import.meta.url);
/** @type {typeof import('@tensorflow/tfjs-core')} */
const tf = load('@tensorflow/tfjs-core');
/** @type {typeof import('../src/ts/index')} */
const cwasm = load('../dist/tf-backend-wasm.node.js');

/**
 * @template {import('@tensorflow/tfjs-core').Tensor} [T=import('@tensorflow/tfjs-core').Tensor4D]
 * @param {number[]} shape
 * @returns {T}
 */
const random = (...shape) => /** @type {T} */ (tf.randomUniform(shape, 0, 1, 'float32', 1));
const ids = (/** @type {number} */ count) => tf.randomUniform([count], 0, count, 'int32', 1);

/**
 * Makes the inputs for a size, and gives the op on them.
 * @template {unknown[]} Inputs
 * @param {(times: number) => [...Inputs]} inputsFor
 * @param {(...inputs: Inputs) => unknown} op
 * @returns {(times: number) => () => unknown}
 */
const job = (inputsFor, op) => (times) => {
  const inputs = inputsFor(times);
  return () => op(...inputs);
};

const JOBS = {
  'conv: 3x3': job(
    (n) => [random(1, 64 * n, 64, 32), random(3, 3, 32, 32)],
    (x, w) => tf.conv2d(x, w, 1, 'same'),
  ),
  'conv: depthwise': job(
    (n) => [random(1, 64, 64 * n, 32), random(3, 3, 32, 1)],
    (x, w) => tf.depthwiseConv2d(x, w, 1, 'same'),
  ),
  'conv: filter gradient': job(
    (n) => [random(1, 64 * n, 64, 32)],
    (x) =>
      tf
        .engine()
        .runKernel('Conv2DBackpropFilter', { x, dy: x }, { strides: 1, pad: 'same', filterShape: [3, 3, 32, 32] }),
  ),
  'elementwise: tanh': job((n) => [random(200_000 * n)], tf.tanh),
  'image: non-max suppression': job(
    (n) => [random(5000 * n, 4), random(5000 * n)],
    (boxes, scores) => tf.image.nonMaxSuppression(tf.reshape(boxes, [-1, 4]), tf.reshape(scores, [-1]), 50),
  ),
  'image: resize': job(
    (n) => [random(1, 256 * n, 256, 3)],
    (x) => tf.image.resizeBilinear(x, [x.shape[1], 384]),
  ),
  'index: gather': job((n) => [random(4000 * n, 64), ids(4000 * n)], tf.gather),
  'index: unique': job((n) => [ids(100_000 * n)], tf.unique),
  'linalg: deep matMul': job(
    (n) => [random(64, 4000 * n)],
    (a) => tf.matMul(a, a, false, true),
  ),
  'pool: maxPool': job(
    (n) => [random(1, 64 * n, 64, 64)],
    (x) => tf.maxPool(x, 3, 1, 'same'),
  ),
  'reduce: sum': job(
    (n) => [random(500 * n, 500)],
    (x) => tf.sum(x, 0),
  ),
  'reduce: topk': job(
    (n) => [random(200_000 * n)],
    (x) => tf.topk(x, x.size / 100),
  ),
  'shape: concat of many': job(
    (n) => [tf.unstack(random(2000 * n, 8))],
    (parts) => tf.concat(parts),
  ),
  'shape: transpose': job((n) => [random(500 * n, 500)], tf.transpose),
  'signal: FFT with a large prime factor': job((n) => [random(10_007 * n)], tf.spectral.rfft),
  'sparse: segment sum': job(
    (n) => [random(4000 * n, 64), ids(4000 * n), tf.range(0, 4000 * n, 1, 'int32')],
    (data, indices, segmentIds) => tf.engine().runKernel('SparseSegmentSum', { data, indices, segmentIds }),
  ),
  'text: hash': job(
    (n) => [tf.fill([5000 * n], 'some text')],
    (x) => tf.string.stringToHashBucketFast(x, 100),
  ),
};

/**
 * @param {() => unknown} run
 * @returns {number} the least room above the inputs in which it runs, to a hundredth
 */
function bytesNeeded(run) {
  const { heapBytesInUse } = cwasm.getBackendInfo();
  let [low, high] = [0, 2 ** 30];
  while (high - low > high / 100) {
    const middle = Math.floor((low + high) / 2);
    cwasm.setHeapLimit(heapBytesInUse + middle);
    try {
      run();
      high = middle;
    } catch {
      low = middle + 1;
    }
  }
  cwasm.setHeapLimit(Infinity);
  return high;
}

/**
 * @param {() => unknown} op
 * @returns {{ ms: number, bytes: number }}
 */
function measure(op) {
  const run = () => tf.tidy(() => void op());
  let ms = Infinity;
  for (let count = 0, end = performance.now() + 200; count < 5 || performance.now() < end; count++) {
    const start = performance.now();
    run();
    ms = Math.min(ms, performance.now() - start);
  }
  return { ms, bytes: bytesNeeded(run) };
}

cwasm.setThreadsCount(1);
await tf.setBackend('wasm');
// Under a cap the heap cannot grow, so it gets its room now.
tf.fill([2 ** 26], 0).dispose();
console.log(`${'At ten times the size'.padEnd(40)}   time  memory`);
for (const [name, makeOp] of Object.entries(JOBS)) {
  const [usual, large] = [1, 10].map((times) => tf.tidy(() => measure(makeOp(times))));
  const ratios = [large.ms / usual.ms, large.bytes / usual.bytes];
  console.log(name.padEnd(40) + ratios.map((ratio) => `${ratio.toFixed(1)}x`.padStart(7)).join(' '));
}
