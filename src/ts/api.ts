// The functions by which an application configures the backend and asks about it.
import { deprecationWarn } from '@tensorflow/tfjs-core';
import { VERSION } from './backend/build_info';
import { fileNameOf } from './loader/binaries';
import { state } from './loader/start';
import type { HeapUsage } from './backend/runtime';
import { settings, type DebugOptions, type WasmBinary } from './backend/settings';

export const version_wasm: string = VERSION;

const REQUIRED_FILES = [
  'tfjs-backend-wasm.wasm',
  'tfjs-backend-wasm-simd.wasm',
  'tfjs-backend-wasm-threaded-simd.wasm',
];

/**
 * Tells where the binaries are: a prefix for their file names, or a map from each name to its URL.
 * With `usePlatformFetch` they are fetched through `tf.util.fetch`. Takes effect at the backend's next start.
 */
export function setWasmPaths(
  prefixOrFileMap: string | Record<string, string | undefined>,
  usePlatformFetch = false,
): void {
  if (typeof prefixOrFileMap !== 'string') {
    const missing = REQUIRED_FILES.filter((name) => prefixOrFileMap?.[name] == null);
    if (missing.length > 0) {
      throw new Error(`setWasmPaths: the map has no entries for ${missing.join(',')}. Add them, or pass a folder.`);
    }
  }
  Object.assign(settings, { paths: prefixOrFileMap, binary: undefined, usePlatformFetch });
}

/** Supplies one binary of this build as a URL, as bytes or as a compiled module, for the backend's next start. */
export function setWasmBinary(binary: WasmBinary, usePlatformFetch = false): void {
  if (typeof binary !== 'string' && (typeof binary !== 'object' || binary === null)) {
    throw new Error(`setWasmBinary: expected a URL, bytes or a WebAssembly.Module, but got ${binary}`);
  }
  Object.assign(settings, { binary, usePlatformFetch });
}

/** @deprecated Use `setWasmPaths` or `setWasmBinary`. */
export function setWasmPath(path: string, usePlatformFetch = false): void {
  deprecationWarn('setWasmPath is deprecated: use setWasmPaths or setWasmBinary.');
  if (path == null) settings.binary = undefined;
  else setWasmBinary(path, usePlatformFetch);
}

/** Sets the number of threads, the calling one included, for the backend's next start. Below 1 means the default. */
export function setThreadsCount(count: number): void {
  const whole = Math.trunc(count);
  settings.threads = count > 0 ? Math.max(1, whole) : undefined;
}

/** The number of threads that the backend runs on. */
export function getThreadsCount(): number {
  if (!state.running) throw new Error('WASM backend not initialized.');
  state.running.pool.launchPending();
  return state.running.pool.threads;
}

/** Caps the heap, at once and for later starts. An op that needs more throws. `Infinity` lifts the cap. */
export function setHeapLimit(bytes: number): void {
  if (typeof bytes !== 'number' || !(bytes >= 0)) {
    throw new Error(`setHeapLimit: expected a number of bytes, but got ${bytes}`);
  }
  settings.heapLimit = bytes;
  state.running?.runtime.setLimit(bytes);
}

/** Turns on checks that help to test kernels, and slow them down. Options left out are turned off. */
export function setDebugOptions(options: DebugOptions): void {
  settings.debug = { ...options };
}

export interface BackendInfo extends HeapUsage {
  /** The file name of the binary that runs, or null. */
  binary: string | null;
  /** Where that binary came from. */
  origin: string | null;
  /** 0 when the backend does not run. */
  threads: number;
  /** Why no faster binary runs, or not on more threads. */
  reasons: string[];
  /** Why the last start failed, or null. */
  error: string | null;
}

export function getBackendInfo(): BackendInfo {
  const { running, reasons, error } = state;
  running?.pool.launchPending();
  return {
    binary: running ? fileNameOf(running.binary.variant) : null,
    origin: running?.binary.origin ?? null,
    threads: running?.pool.threads ?? 0,
    reasons: running?.pool.problem ? [...reasons, running.pool.problem] : [...reasons],
    error: error ?? null,
    ...(running?.runtime.usage() ?? { heapBytes: 0, heapBytesInUse: 0, heapBytesInCaches: 0 }),
  };
}
