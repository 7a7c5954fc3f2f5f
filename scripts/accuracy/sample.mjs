// Prints the worst error of approximated kernels on every nth float32: seconds, where the whole sweep takes minutes.
//   node scripts/accuracy/sample.mjs N KERNEL...
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { APPROXIMATED, APPROXIMATED_BINARY, ulpError } from './accuracy.mjs';

const require = createRequire(import.meta.url);
const tf = require('@tensorflow/tfjs-core');
require(fileURLToPath(new URL('../../dist/tf-backend-wasm.node.js', import.meta.url)));
await tf.setBackend('wasm');

const [step, ...kernels] = process.argv.slice(2);
const x = new Float32Array(Uint32Array.from({ length: 2 ** 32 / Number(step) }, (_, i) => i * Number(step)).buffer);
// A binary kernel takes these as `b`. Its `a` is spread evenly over [1, 2), and so covers every mantissa.
const factors = x.map((_, i) => 1 + ((i * Math.SQRT2) % 1));

for (const kernel of kernels) {
  const binary = kernel in APPROXIMATED_BINARY && APPROXIMATED_BINARY[kernel];
  /** @type {import('@tensorflow/tfjs-core').NamedTensorMap} */
  const inputs = binary ? { a: tf.tensor(factors), b: tf.tensor(x) } : { x: tf.tensor(x) };
  const y = [tf.engine().runKernel(kernel, inputs)].flat()[0].dataSync();
  let worst = { error: 0, input: 0 };
  x.forEach((input, i) => {
    const error = ulpError(y[i], binary ? binary(factors[i], input) : APPROXIMATED[kernel](input));
    if (error > worst.error) worst = { error, input };
  });
  console.log(`${kernel}: ${worst.error.toFixed(2)} ULP at ${worst.input}`);
}
