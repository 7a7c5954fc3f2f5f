// An entrant's worker, as the driver sees it.
import type { Channel, Reply } from '../protocol';

/** While it starts, a worker reports each piece that it downloads. */
const STALL_SECONDS = 15;

export function openWorker(): Channel {
  const worker = new Worker('entrant.js');
  let resolve: (reply: Reply) => void = () => {};
  let watchdog: number | undefined;
  const answer = (reply: Reply): void => {
    clearTimeout(watchdog);
    watchdog = undefined;
    resolve(reply);
  };
  const watch = (): void => {
    clearTimeout(watchdog);
    const error = `its download stalled for ${STALL_SECONDS} seconds`;
    watchdog = window.setTimeout(answer, 1000 * STALL_SECONDS, { error, isHostFault: true });
  };
  worker.onmessage = ({ data }) => (data !== 'alive' ? answer(data) : watchdog && watch());
  worker.onerror = ({ message }) =>
    answer(message ? { error: message } : { error: 'entrant.js could not be downloaded', isHostFault: true });
  return {
    send(request) {
      if (request.command === 'start') watch();
      worker.postMessage(request);
      return new Promise((settle) => (resolve = settle));
    },
    close() {
      worker.terminate();
      answer({ error: 'stopped' });
    },
  };
}
