// The entry point for Cloudflare Workers, which compile only the modules that a script imports, and have no threads.
import relaxedSimd from './tfjs-backend-wasm-relaxed-simd.wasm';
import simd from './tfjs-backend-wasm-simd.wasm';
import { browserPlatform } from '../loader/browser_platform';
import { register } from '../loader/register';

export * from '../index';

register(browserPlatform((variant) => [variant.includes('relaxed') ? relaxedSimd : simd]));
