// Where an ES module finds the package's files: beside itself, or where a bundler has copied them.
import { fileNameOf } from './binaries';
import { browserPlatform, scriptUrl, tryUrl } from './browser_platform';
import type { Platform, Variant } from './platform';

// Vite and webpack copy a file only when they see it in exactly this form.
const ASSETS: Record<Variant, () => URL> = {
  'relaxed-simd': () => new URL('./tfjs-backend-wasm-relaxed-simd.wasm', import.meta.url),
  simd: () => new URL('./tfjs-backend-wasm-simd.wasm', import.meta.url),
  'threaded-relaxed-simd': () => new URL('./tfjs-backend-wasm-threaded-relaxed-simd.wasm', import.meta.url),
  'threaded-simd': () => new URL('./tfjs-backend-wasm-threaded-simd.wasm', import.meta.url),
};
const ownWorker = (): Worker => new Worker(new URL('./tfjs-backend-wasm.worker.js', import.meta.url));

const script = scriptUrl();

function ownBinaries(variant: Variant): string[] {
  const [asset] = tryUrl(ASSETS[variant]);
  // A bundle that is not a module has no import.meta.
  if (!asset) return tryUrl(() => new URL(fileNameOf(variant), script));
  // The development server of Vite before version 8 moves this script, but not its files.
  const moved = /\.vite\/deps\//;
  const packages = moved.test(asset) ? ['tfjs-backend-cwasm', '@tensorflow/tfjs-backend-wasm'] : [];
  return [asset, ...packages.map((name) => asset.replace(moved, `${name}/dist/`))];
}

export const modulePlatform: Platform = browserPlatform(ownBinaries, ownWorker);
