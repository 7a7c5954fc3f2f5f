// The entry point for bundlers and for <script type="module">.
import { fileNameOf } from '../loader/binaries';
import { browserPlatform, scriptUrl, tryUrl } from '../loader/browser_platform';
import type { Variant } from '../loader/platform';
import { register } from '../loader/register';

export * from '../index';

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

register(browserPlatform(ownBinaries, ownWorker));
