// What the application has asked for. It is kept outside tfjs's flags, which a reset of the engine clears.
import { env } from '@tensorflow/tfjs-core';

/** A binary's URL or path, its bytes, or its compiled module. */
export type WasmBinary = string | URL | BufferSource | WebAssembly.Module;

export interface DebugOptions {
  /** Fills outputs and scratch with garbage before a kernel runs, and throws if it wrote past their ends. */
  poison?: boolean;
  /** Splits every op into several tasks, however small it is. */
  splitEveryOp?: boolean;
  /** Forces the products' tile for older engines on x86, 'short', or that for other processors, 'tall'. Both give the same bits. */
  tile?: 'short' | 'tall';
  /**
   * Forces one of XNNPACK's microkernels on the 8-bit weights of models that are loaded from now on. Without relaxed
   * SIMD each means 'dot16x2'. The other two give wrong sums for large values where the engine lacks their instruction.
   */
  xnnpack?: 'dot16x2' | 'sdot' | 'usdot';
}

interface Settings {
  /** Undefined for the default. */
  threads?: number;
  heapLimit: number;
  /** A folder, or a map from file names. */
  paths?: string | Record<string, string | undefined>;
  binary?: WasmBinary;
  usePlatformFetch: boolean;
  debug: DebugOptions;
}

export const settings: Settings = { heapLimit: Infinity, usePlatformFetch: false, debug: {} };

/**
 * Older versions of V8 move a tile's loads to its top, and then spill a tall tile. They are told by their lack of 64-bit
 * tables, which came at about the time when that stopped. This module declares one.
 */
const HAS_ORDERED_LOADS =
  typeof WebAssembly === 'object' &&
  WebAssembly.validate(Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 4, 4, 1, 0x70, 4, 0));

const XNNPACK_OPTIONS = { dot16x2: ABI.OPTION_DOT16X2, sdot: ABI.OPTION_SDOT, usdot: ABI.OPTION_USDOT };

let pinnedOptions: number | undefined;

/** Makes the kernels that `work` calls ignore what has become of the flags since `options` were read. */
export function withCallOptions<T>(options: number, work: () => T): T {
  const outer = pinnedOptions;
  pinnedOptions = options;
  try {
    return work();
  } finally {
    pinnedOptions = outer;
  }
}

/** The OPTION_ bits of a call. */
export function callOptions(): number {
  if (pinnedOptions !== undefined) return pinnedOptions;
  const { poison, splitEveryOp, tile, xnnpack } = settings.debug;
  return (
    (env().getBool('WASM_USE_WINOGRAD') ? ABI.OPTION_WINOGRAD : 0) |
    (env().getBool('WASM_ALLOW_REDUCED_PRECISION') ? ABI.OPTION_REDUCED_PRECISION : 0) |
    (HAS_ORDERED_LOADS ? ABI.OPTION_ORDERED_LOADS : 0) |
    (poison ? ABI.OPTION_POISON : 0) |
    (splitEveryOp ? ABI.OPTION_SPLIT : 0) |
    (xnnpack ? XNNPACK_OPTIONS[xnnpack] : 0) |
    (tile === 'short' ? ABI.OPTION_SHORT_TILE : tile === 'tall' ? ABI.OPTION_TALL_TILE : 0)
  );
}
