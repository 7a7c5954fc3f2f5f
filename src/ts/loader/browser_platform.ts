// Files and threads in a page or a web worker. Nothing here runs on import, so server-side rendering is safe.
import { settings, type WasmBinary } from '../backend/settings';
import { fetchBytes, fileNameOf } from './binaries';
import type { Platform, Variant, WorkerHandle, WorkerLauncher, WorkerStart } from './platform';
import { BROWSER_WORKER } from './worker_source';

const WORKER_FILE = 'tfjs-backend-wasm.worker.js';

function launch(worker: Worker, start: WorkerStart): WorkerHandle {
  const ready = new Promise<void>((resolve, reject) => {
    worker.onmessage = ({ data }) => (data ? reject(new Error(data)) : resolve());
    worker.onmessageerror = worker.onerror = (event: Event) => {
      // Inside a worker, the error would otherwise go on to the application's own handler.
      event.preventDefault();
      reject(new Error((event as ErrorEvent).message || 'its script was refused or not found'));
    };
    worker.postMessage(start);
  });
  return { ready, terminate: () => worker.terminate() };
}

let blobUrl: string | undefined;

function workerFromBlob(): Worker {
  if (blobUrl === undefined) blobUrl = URL.createObjectURL(new Blob([BROWSER_WORKER], { type: 'text/javascript' }));
  return new Worker(blobUrl);
}

/** `ownWorker` starts the worker's file, where the entry point knows its place. */
export function browserPlatform(ownBinaries: (variant: Variant) => WasmBinary[], ownWorker?: () => Worker): Platform {
  return {
    ownBinaries,
    read: (url) => fetchBytes(url),
    cores: () => globalThis.navigator?.hardwareConcurrency || 1,
    threadsObstacle() {
      if (globalThis.crossOriginIsolated === false) return 'the page is not cross-origin isolated';
      if (typeof SharedArrayBuffer !== 'function') return 'there is no SharedArrayBuffer here';
      return typeof Worker === 'function' ? undefined : 'workers cannot be started from here';
    },
    workerLaunchers() {
      const { paths } = settings;
      const given = typeof paths === 'string' ? paths + WORKER_FILE : paths?.[WORKER_FILE];
      // A file goes before the blob, since under a strict CSP even trying a blob is reported as a violation.
      const makers = [ownWorker, workerFromBlob, given === undefined ? undefined : () => new Worker(given)];
      return makers.flatMap((make): WorkerLauncher[] => (make ? [(start) => launch(make(), start)] : []));
    },
    waitsForWorkers: true,
  };
}

/** For a classic script, which looks for its files beside itself. */
export function scriptPlatform(): Platform {
  const script = scriptUrl();
  // A CDN serves the script at the package's own URL too, and its files are then in dist/ below that.
  const path = globalThis.document?.currentScript && script?.replace(/\/?([?#].*)?$/, '');
  const bases = path && !path.endsWith('.js') ? [`${path}/dist/`, script] : [script];
  return browserPlatform(
    (variant) => bases.flatMap((base) => tryUrl(() => new URL(fileNameOf(variant), base))),
    () => new Worker(new URL(WORKER_FILE, bases[0])),
  );
}

/** The URL of the script that is running now, if it is a classic one, or else that of the page or worker. */
export function scriptUrl(): string | undefined {
  return (globalThis.document?.currentScript as HTMLScriptElement | null)?.src || globalThis.location?.href;
}

/** The URL as a list of one, or no URL when there is no base to resolve it against. */
export function tryUrl(make: () => URL): string[] {
  try {
    return [make().href];
  } catch {
    return [];
  }
}
