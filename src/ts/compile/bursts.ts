// Shares the event loop. Asynchronous calls stand in one line, and the first of them works in short bursts.

const BURST_MS = 5;
/** A call that has had no burst in this time is taken for abandoned, as when workerd ends the request that made it. */
const PATIENCE_MS = 100;

/** A timer function as it is now, since a test runner may later replace it with a fake that never fires. */
function realTimer<Name extends 'setImmediate' | 'setTimeout'>(name: Name): (typeof globalThis)[Name] | undefined {
  const timer = globalThis[name];
  // These marks tell the fakes of Sinon, Jest and Node that were there before this module loaded.
  const isFake = timer && ('clock' in timer || '_isMockFunction' in timer || timer.name.includes('#create'));
  return isFake ? undefined : timer;
}

// An AudioWorklet has none of these.
const [setImmediate, setTimeout] = [realTimer('setImmediate'), realTimer('setTimeout')];
const { clearTimeout } = globalThis;

let burstStart = -Infinity;
let bursts = 0;
let arrivals = 0;
/** In the order of arrival. */
const line: Place[] = [];

/** A burst goes on across calls, so that a loop of short ones cannot hold the event loop either. */
export function isBurstOver(): boolean {
  return Math.abs(Date.now() - burstStart) >= BURST_MS;
}

/** Browsers clamp nested timers to 4 ms, and an open channel would keep Node alive. */
function afterEvents(resume: () => void): void {
  if (setImmediate) return void setImmediate(resume);
  if (typeof MessageChannel !== 'function') return void (setTimeout ? setTimeout(resume) : resume());
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = (): void => {
    port1.close();
    resume();
  };
  port2.postMessage(0);
}

/** One call's place in the line. */
export class Place {
  private readonly arrival = arrivals++;
  private wake: (() => void) | undefined;

  constructor() {
    this.enter();
  }

  enter(): void {
    let index = line.length;
    while (index > 0 && line[index - 1].arrival > this.arrival) index--;
    line.splice(index, 0, this);
  }

  leave(): void {
    const index = line.indexOf(this);
    if (index >= 0) line.splice(index, 1);
    if (index === 0) line[0]?.wake?.();
  }

  /** A call that was taken for abandoned, and comes back, is older than all in the line. */
  isFirst(): boolean {
    return line.length === 0 || this.arrival <= line[0].arrival;
  }

  async waitForBurst(): Promise<void> {
    while (!this.isFirst()) await this.waitBehind(line[0]);
    if (!isBurstOver()) return;
    await new Promise<void>(afterEvents);
    burstStart = Date.now();
    bursts++;
  }

  private async waitBehind(first: Place): Promise<void> {
    const burstsBefore = bursts;
    let timer: Parameters<typeof clearTimeout>[0];
    await new Promise<void>((resolve) => {
      this.wake = resolve;
      timer = setTimeout?.(resolve, PATIENCE_MS);
    });
    if (timer) clearTimeout(timer);
    if (line[0] === first && bursts === burstsBefore) first.leave();
  }
}
