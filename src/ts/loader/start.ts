// Starts the backend on the fastest binary that works here, and keeps the reasons for each step down.
import { engine, env } from '@tensorflow/tfjs-core';
import { BackendWasm } from '../backend/backend';
import { hostFunctions, Runtime, type WasmExports } from '../backend/runtime';
import { settings } from '../backend/settings';
import { BinaryFinder, messageOf, type Binary } from './binaries';
import { compilingObstacle, hasSimd, registerFlags, roundsOnce } from './features';
import type { Platform, Variant } from './platform';
import { Pool } from './pool';

const PAGE_BYTES = 65536;
const INITIAL_PAGES = 32;
const MOST_PAGES = 65536;
const LEAST_MAXIMUM_PAGES = 2048;

export interface Running {
  binary: Binary;
  runtime: Runtime;
  pool: Pool;
  /** Starts another instance of the same binary, on as many threads. */
  launchAnother(): Promise<Running>;
  backend?: BackendWasm;
}

/** The outcome of the last start. */
export const state: { running?: Running; reasons: string[]; error?: string } = { reasons: [] };

/** Two logical cores usually share one set of vector units, and models rarely gain from more than eight threads. */
function defaultThreads(cores: number): number {
  return cores <= 2 ? cores : Math.min(8, Math.ceil(cores / 2));
}

/** Some devices refuse to reserve a large maximum. */
function createMemory(shared: boolean): { memory: WebAssembly.Memory; maximum: number } {
  for (let maximum = MOST_PAGES; ; maximum /= 2) {
    try {
      return { memory: new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum, shared }), maximum };
    } catch (error) {
      if (maximum <= LEAST_MAXIMUM_PAGES) throw error;
    }
  }
}

async function launch(platform: Platform, binary: Binary, threads: number): Promise<Running> {
  const threaded = binary.variant.startsWith('threaded');
  const { memory, maximum } = createMemory(threaded);
  // Node's global is a getter, which a test runner's fake timers replace.
  const clock = globalThis.performance;
  const imports = {
    env: {
      memory,
      ...hostFunctions(() => runtime),
      milliseconds: (): number => clock.now(),
      on_first_job: (): void => pool.launchPending(),
    },
  };
  const exports = (await WebAssembly.instantiate(binary.module, imports)).exports as unknown as WasmExports;
  if (binary.variant.includes('relaxed') && !roundsOnce(exports.square_plus))
    throw new Error('it needs fused multiply-add');
  exports._initialize();
  const runtime: Runtime = new Runtime(exports, memory, maximum * PAGE_BYTES);
  runtime.setLimit(settings.heapLimit);
  const pool = new Pool(runtime);
  if (threaded && threads > 1) await pool.start(platform, binary.module, threads);
  return { binary, runtime, pool, launchAnother: launch.bind(null, platform, binary, threads) };
}

async function chooseFeatures(
  platform: Platform,
  reasons: string[],
): Promise<{ simd: boolean; relaxed: boolean; threads: number }> {
  // Once more, since tfjs-backend-wasm may have put its own detection under these names.
  registerFlags(platform);
  const [simd, relaxed, threaded] = await Promise.all(
    ['SIMD', 'RELAXED_SIMD', 'MULTITHREAD'].map((name) => env().getAsync(`WASM_HAS_${name}_SUPPORT`)),
  );
  if (!hasSimd()) throw new Error('WebAssembly SIMD is required: Chrome 91, Firefox 89, Safari 16.4 or Node 20');
  if (!simd) {
    reasons.push('The flag WASM_HAS_SIMD_SUPPORT is false, which selects the plainest binary');
    return { simd: false, relaxed: false, threads: 1 };
  }
  if (!relaxed) reasons.push('No relaxed SIMD with fused multiply-add: WASM_HAS_RELAXED_SIMD_SUPPORT is false');

  let threads = settings.threads ?? defaultThreads(platform.cores());
  if (threads > ABI.MAX_THREADS) reasons.push(`At most ${(threads = ABI.MAX_THREADS)} threads can run`);
  const obstacle = platform.threadsObstacle() ?? (threaded ? undefined : 'WASM_HAS_MULTITHREAD_SUPPORT is false');
  if (threads > 1 && obstacle) reasons.push(`No threads: ${obstacle}`);
  return { simd: true, relaxed: Boolean(relaxed), threads: obstacle ? 1 : threads };
}

async function startFastest(platform: Platform, reasons: string[]): Promise<Running> {
  const { simd, relaxed, threads } = await chooseFeatures(platform, reasons);
  const finder = new BinaryFinder(platform, !simd);
  const variantOf = (threaded: boolean): Variant => `${threaded ? 'threaded-' : ''}${relaxed ? 'relaxed-' : ''}simd`;
  const obstacle = compilingObstacle();
  const attempts = [
    () => finder.supplied(),
    () => threads > 1 && finder.best('threaded-simd', relaxed ? variantOf(true) : undefined),
    () => finder.best('simd', relaxed ? variantOf(false) : undefined),
    // Only where nothing could tell before whether the relaxed binary fits.
    () => obstacle && relaxed && finder.best('simd', undefined),
    () => !obstacle && threads > 1 && finder.embedded(variantOf(true)),
    () => !obstacle && finder.embedded(variantOf(false)),
  ];
  for (const attempt of attempts) {
    const binary = await attempt();
    for (const problem of [...finder.problems.splice(0), finder.ownProblem]) {
      if (problem && !reasons.includes(problem)) reasons.push(problem);
    }
    if (!binary) continue;
    try {
      if (binary.variant.includes('relaxed') && !relaxed) throw new Error('it needs relaxed SIMD');
      const running = await launch(platform, binary, threads);
      if (attempt === attempts[0]) reasons.push('The application supplied this binary');
      if (threads > 1 && !binary.variant.startsWith('threaded')) reasons.push(`No threads in ${binary.origin}`);
      return running;
    } catch (error) {
      reasons.push(`Could not start ${binary.origin}: ${messageOf(error)}`);
    }
  }
  if (obstacle) {
    throw new Error(
      `This host forbids compiling WebAssembly: ${obstacle}. Add 'wasm-unsafe-eval' to the script-src of the ` +
        'Content Security Policy, or pass a compiled module to setWasmBinary.',
    );
  }
  throw new Error(
    `${reasons.filter((reason) => reason.startsWith('Could not')).join('. ')}. Serve the .wasm files of ` +
      `tfjs-backend-cwasm/dist and pass their folder to setWasmPaths, or import tfjs-backend-cwasm/inline.`,
  );
}

/**
 * Call it from the factory. It gives a test of whether tfjs will throw that start's backend away, undisposed, as it
 * does after a later start, a removal or a reset. Only a private counter tells.
 */
async function watchForAbandonment(): Promise<() => boolean> {
  const counter = (): number => (engine() as unknown as { pendingBackendInitId: number }).pendingBackendInitId;
  const before = counter();
  // tfjs counts a start once the factory has returned, and none where the application calls the factory itself.
  await undefined;
  const counted = counter() > before;
  return () => counted && counter() > before + 1;
}

export async function startBackend(platform: Platform): Promise<BackendWasm> {
  const isAbandoned = await watchForAbandonment();
  const reasons: string[] = [];
  try {
    const running = await startFastest(platform, reasons);
    if (isAbandoned()) running.pool.stop();
    else Object.assign(state, { running, reasons, error: undefined });
    running.backend = new BackendWasm(running.runtime, () => {
      running.pool.stop();
      if (state.running === running) state.running = undefined;
    });
    return running.backend;
  } catch (error) {
    // tfjs only resolves setBackend to false, so getBackendInfo is where the application finds out why.
    if (!isAbandoned()) Object.assign(state, { reasons, error: messageOf(error) });
    throw error;
  }
}
