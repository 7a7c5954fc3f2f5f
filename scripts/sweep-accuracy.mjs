// Runs each approximated unary kernel on all 2^32 inputs, and prints its worst error against float64.
//
//   node scripts/sweep-accuracy.mjs [--grep RE] [--seconds N] [--package FILE]
//
// It saves its progress under build/, by the hash of the binary that runs, and goes on from there the next time.
// The exit code is 1 if an error is above the bound, 2 if time ran out, and else 0.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { APPROXIMATED, ULP_BOUND } from './accuracy/accuracy.mjs';
import { WorstError } from './accuracy/worst-error.mjs';

/** Inputs in one call of a kernel. With its results it stays in L2. */
const PIECE = 2 ** 15;
/** The floats of one sign and one exponent. */
const BINADE = 2 ** 23;
/** Those nearest to 1 first: the worst errors are there, and the rest is faster once they are known. */
const BINADES = Array.from({ length: 512 }, (_, i) => i).sort(
  (a, b) => Math.abs((a % 256) - 126) - Math.abs((b % 256) - 126),
);

const root = fileURLToPath(new URL('..', import.meta.url));
const { values: options } = parseArgs({
  options: {
    grep: { type: 'string', default: '' },
    package: { type: 'string', default: path.join(root, 'dist/tf-backend-wasm.node.js') },
    seconds: { type: 'string', default: 'Infinity' },
  },
});

const require = createRequire(import.meta.url);
const tf = require('@tensorflow/tfjs-core');
const cwasm = require(path.resolve(options.package));
cwasm.setThreadsCount(1);
if (!(await tf.setBackend('wasm'))) throw new Error(`the backend did not start: ${cwasm.getBackendInfo().error}`);

const { binary } = cwasm.getBackendInfo();
const hash = createHash('sha256').update(fs.readFileSync(path.join(path.dirname(options.package), binary)));
const folder = path.join(root, 'build/sweep', hash.digest('hex').slice(0, 16));
fs.mkdirSync(folder, { recursive: true });

const backend = /** @type {import('../src/ts/backend/backend').BackendWasm} */ (tf.backend());
const x = tf.zeros([PIECE]);

/** @param {import('@tensorflow/tfjs-core').TensorInfo} tensor */
const valuesOf = (tensor) => /** @type {Float32Array} */ (backend.typedArrayFromHeap(tensor));

/** @type {(binade: number, sweeps: { kernel: string, worst: WorstError }[]) => void} */
function sweepBinade(binade, sweeps) {
  for (let first = binade * BINADE; first < (binade + 1) * BINADE; first += PIECE) {
    const { buffer, byteOffset } = valuesOf(x);
    const bits = new Int32Array(buffer, byteOffset, PIECE);
    for (let i = 0, base = first | 0; i < PIECE; i++) bits[i] = base + i;
    for (const { kernel, worst } of sweeps) {
      const [y] = [tf.engine().runKernel(kernel, { x })].flat();
      worst.scan(valuesOf(x), valuesOf(y));
      y.dispose();
    }
  }
}

/** @param {string} kernel */
function loadProgress(kernel) {
  const file = path.join(folder, `${kernel}.txt`);
  const worst = new WorstError(APPROXIMATED[kernel]);
  let done = 0;
  if (fs.existsSync(file)) [done, worst.error, worst.input] = fs.readFileSync(file, 'utf8').split(' ').map(Number);
  return { kernel, file, worst, done };
}

const sweeps = Object.keys(APPROXIMATED)
  .filter((name) => new RegExp(options.grep, 'i').test(name))
  .map(loadProgress);
if (sweeps.length === 0) throw new Error(`no kernel matches ${options.grep}`);

// The kernels advance together, so that a sweep which is cut short has covered the inputs that matter most.
while (process.uptime() < Number(options.seconds)) {
  const least = Math.min(...sweeps.map(({ done }) => done));
  if (least === BINADES.length) break;
  const behind = sweeps.filter(({ done }) => done === least);
  sweepBinade(BINADES[least], behind);
  for (const sweep of behind) {
    fs.writeFileSync(`${sweep.file}.new`, `${++sweep.done} ${sweep.worst.error} ${sweep.worst.input}`);
    fs.renameSync(`${sweep.file}.new`, sweep.file);
  }
}

console.log(binary);
for (const { kernel, done, worst } of sweeps) {
  const error = `${worst.error.toFixed(2)} ULP at ${Number(worst.input.toPrecision(9))}`;
  console.log(`${kernel.padEnd(9)} ${done} of ${BINADES.length} binades${done > 0 ? `: ${error}` : ''}`);
  if (worst.error > ULP_BOUND) process.exitCode = 1;
  else if (done < BINADES.length) process.exitCode ??= 2;
}
