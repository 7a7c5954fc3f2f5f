// releaseMemory: a wasm memory cannot shrink, so the backend moves to a new one.
import { messageOf } from '../loader/binaries';
import { state } from '../loader/start';
import { finishPendingCalls } from './pending';
import { inTurn } from './tasks';

/** The size of the heap, in bytes. */
export interface HeapChange {
  before: number;
  after: number;
}

async function moveToNewHeap(): Promise<HeapChange> {
  const { running } = state;
  if (!running?.backend) throw new Error('the backend is not running');
  const next = await running.launchAnother();
  try {
    return await inTurn(() => {
      if (state.running !== running) throw new Error('the backend was removed meanwhile');
      // Calls that came later have taken their inputs already.
      finishPendingCalls();
      const { backend, runtime, pool } = running;
      runtime.freeRemakable();
      backend!.moveTo(next.runtime);
      pool.stop();
      Object.assign(running, next);
      return { before: runtime.bytes.length, after: next.runtime.bytes.length };
    });
  } catch (error) {
    next.pool.stop();
    throw error;
  }
}

/**
 * Moves all live tensors into a new heap of the size that they need, and lets the old one go. It waits for the
 * asynchronous calls that were made before it. Packed weights and programs are made again when they are next used.
 */
export async function releaseMemory(): Promise<HeapChange> {
  try {
    return await moveToNewHeap();
  } catch (error) {
    throw new Error(`releaseMemory: ${messageOf(error)}`);
  }
}
