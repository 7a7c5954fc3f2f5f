// Shares the event loop: asynchronous replays run one after the other, in slices.

const SLICE_MS = 5;

let sliceEnd = 0;
let lastInLine: Promise<unknown> = Promise.resolve();

/** Browsers clamp nested timers to 4 ms, and an open channel would keep Node alive. */
function nextTask(resume: () => void): void {
  if (typeof setImmediate === 'function') return void setImmediate(resume);
  if (typeof MessageChannel !== 'function') return void setTimeout(resume);
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = (): void => (port1.close(), resume());
  port2.postMessage(0);
}

/** Slices go on across calls, so that a loop of short ones cannot hold the event loop either. */
export const isSliceOver = (): boolean => Date.now() >= sliceEnd || Date.now() < sliceEnd - SLICE_MS;

export async function nextSlice(): Promise<void> {
  await new Promise<void>(nextTask);
  sliceEnd = Date.now() + SLICE_MS;
}

export function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const result = lastInLine.then(work);
  lastInLine = result.catch(() => {});
  return result;
}
