// Starts and ends the workers. What they do is in src/cc/base/parallel.c.
import type { Runtime } from '../backend/runtime';
import { messageOf } from './binaries';
import type { Platform, WorkerHandle, WorkerLauncher } from './platform';

const STACK_BYTES = 256 * 1024;
const START_TIMEOUT_MS = 10_000;

function withTimeout(promise: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error('it did not answer')), START_TIMEOUT_MS);
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** A browser's main thread may not, and only trying tells. */
function maySleep(shared: Int32Array): boolean {
  try {
    return Atomics.wait(shared, 0, ~shared[0], 0) === 'not-equal';
  } catch {
    return false;
  }
}

export class Pool {
  threads = 1;
  /** Why there is only one thread, when workers failed. */
  problem: string | undefined;
  private workers: WorkerHandle[] = [];
  private crew = 0;
  /** The block that holds the stacks of the workers, or 0. */
  private stacks = 0;
  private pending: (() => Promise<unknown>) | undefined;

  constructor(private readonly runtime: Runtime) {}

  /** Never fails: without workers, the calling thread does all the work. */
  async start(platform: Platform, module: WebAssembly.Module, threads: number): Promise<void> {
    const { memory, exports } = this.runtime;
    const launchAll = (launch: WorkerLauncher): Promise<unknown> => {
      for (let thread = 1; thread < threads; thread++) {
        this.workers.push(
          launch({ module, memory, stackTop: this.stacks + thread * STACK_BYTES, thread, crew: this.crew }),
        );
      }
      return Promise.all(this.workers.map((worker) => worker.ready));
    };
    for (const launch of platform.workerLaunchers()) {
      try {
        this.stacks = this.runtime.allocate((threads - 1) * STACK_BYTES, 'the stacks');
        if (platform.waitsForWorkers) await withTimeout(launchAll(launch));
        else this.pending = () => launchAll(launch);
        this.problem = undefined;
        this.threads = threads;
        return exports.pool_set_threads(threads, maySleep(this.runtime.ints));
      } catch (error) {
        this.fallBack(error);
      }
    }
  }

  /** Where nothing waits for the workers, they start only for the first job, or when the application asks about them. */
  launchPending(): void {
    const { pending } = this;
    this.pending = undefined;
    try {
      pending?.().catch((error) => this.fallBack(error));
    } catch (error) {
      this.fallBack(error);
    }
  }

  stop(): void {
    this.pending = undefined;
    if (this.stacks === 0) return;
    // A terminated worker may run on for seconds. Once its crew is stopped, it no longer touches its stack.
    this.crew = this.runtime.exports.pool_stop();
    this.runtime.exports.block_release(this.stacks);
    this.stacks = 0;
    this.threads = 1;
    for (const worker of this.workers.splice(0)) {
      worker.ready.catch(() => {});
      worker.terminate();
    }
  }

  private fallBack(error: unknown): void {
    this.problem = `A worker could not start: ${messageOf(error)}`;
    this.stop();
  }
}
