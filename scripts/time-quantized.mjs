// Times the quantised products on one thread, for docs/quantization.md. Run it on a quiet machine, after a build.
//   node scripts/time-quantized.mjs
import { createRequire } from 'node:module';

const load = createRequire(import.meta.url);
const tf = load('@tensorflow/tfjs-core');
const cwasm = load('../dist/tf-backend-wasm.node.js');

const ROUNDS = 9;
const ROUND_MS = 20;
/** The last has more weights than a cache holds. */
const SHAPES = [[128, 384, 1536], [196, 64, 384], [1, 576, 1536], [1, 4096, 32768]]; // prettier-ignore

/** @type {(name: string, inputs: any, attrs?: any) => any} */
const run = (name, inputs, attrs) => tf.engine().runKernel(name, inputs, attrs);

/** @type {(numbers: number[]) => number} */
const median = (numbers) => numbers.sort((a, b) => a - b)[numbers.length >> 1];

/** @type {(call: () => any) => number} */
function millisecondsOf(call) {
  const start = performance.now();
  let calls = 0;
  for (; performance.now() - start < ROUND_MS; calls++) call().dispose();
  return (performance.now() - start) / calls;
}

/**
 * No product's time depends on its values, but the largest 8-bit weight decides the format.
 * @type {(rows: number, depth: number, columns: number) => Record<string, () => any>}
 */
function productsOf(rows, depth, columns) {
  const attrs = { depth, columns };
  const [a, floats] = [tf.randomNormal([rows, depth]), tf.ones([depth, columns])];
  const range = run('ByteRange', { x: a });
  /** @type {(weight: number, xnnpack?: string) => () => any} */
  const bytes = (weight, xnnpack) => {
    cwasm.setDebugOptions({ xnnpack });
    const words = tf.fill([(depth * columns) / 4], weight, 'int32');
    const b = run('PackBytes', { words, scales: tf.scalar(1), zeroPoints: tf.scalar(0) }, attrs);
    words.dispose();
    return () => run('ByteMatMul', { a, b, range }, attrs);
  };
  const [b, scales] = [tf.ones([columns / 8, depth / 32, 4, 8], 'int32'), tf.ones([columns / 8, depth / 32, 1, 8])];
  return {
    float32: () => tf.matMul(a, floats),
    '8 bits': bytes(127),
    'small 8 bits': bytes(64),
    dot16x2: bytes(127, 'dot16x2'),
    usdot: bytes(64, 'usdot'),
    '4 bits': () => run('NibbleMatMul', { a, b, scales }, attrs),
  };
}

cwasm.setThreadsCount(1);
await tf.setBackend('wasm');
for (const [rows, depth, columns] of SHAPES) {
  tf.tidy(() => {
    const products = Object.entries(productsOf(rows, depth, columns));
    const rounds = Array.from({ length: ROUNDS }, () => products.map(([, call]) => millisecondsOf(call)));
    const rate = (rows * depth * columns) / median(rounds.map(([ms]) => ms)) / 1e6;
    const ratios = products.map(([name], i) => `${name} ${median(rounds.map((ms) => ms[0] / ms[i])).toFixed(2)}x`);
    console.log(`${rows} x ${depth} x ${columns}: ${rate.toFixed(1)} G terms/s in ${ratios.join(', ')}`);
  });
}
