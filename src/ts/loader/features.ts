// Finds out what the engine can run, and offers the answers as tfjs flags.
import { env } from '@tensorflow/tfjs-core';
import { messageOf } from './binaries';
import type { Platform } from './platform';

const SIMD_PREFIX = 0xfd;
const F32 = 0x7d;
const splatParam = (index: number): number[] => [0x20, index, SIMD_PREFIX, 0x13];

/** A module whose export `f(a, b)` gives lane 0 of the vector that `code` leaves. */
function probeModule(code: number[]): Uint8Array<ArrayBuffer> {
  const section = (id: number, ...bytes: number[]): number[] => [id, bytes.length, ...bytes];
  const body = [0, ...code, SIMD_PREFIX, 0x1f, 0, 0x0b];
  return Uint8Array.from([
    ...[0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...section(1, 1, 0x60, 2, F32, F32, 1, F32),
    ...section(3, 1, 0),
    ...section(7, 1, 1, 0x66, 0, 0),
    ...section(10, 1, body.length, ...body),
  ]);
}

export function hasSimd(): boolean {
  return typeof WebAssembly === 'object' && WebAssembly.validate(probeModule(splatParam(0)));
}

/** Why this host compiles no WebAssembly from bytes, if so. */
export function compilingObstacle(): string | undefined {
  try {
    return void new WebAssembly.Module(probeModule(splatParam(0)));
  } catch (error) {
    return messageOf(error);
  }
}

/** relaxed_madd may round twice on an old processor, and the relaxed binary's maths relies on once. */
export function roundsOnce(squarePlus: (a: number, b: number) => number): boolean {
  // (1 + 2^-12)^2 = 1 + 2^-11 + 2^-24, whose last term a rounded product loses.
  return squarePlus(1 + 2 ** -12, -1 - 2 ** -11) === 2 ** -24;
}

function hasFusedMultiplyAdd(): boolean {
  const madd = probeModule([...splatParam(0), ...splatParam(0), ...splatParam(1), SIMD_PREFIX, 0x85, 0x02]);
  if (!hasSimd() || !WebAssembly.validate(madd)) return false;
  // Where the probe cannot be compiled, the binary itself is asked when it starts.
  if (compilingObstacle()) return true;
  return roundsOnce(
    new WebAssembly.Instance(new WebAssembly.Module(madd)).exports.f as (a: number, b: number) => number,
  );
}

export function registerFlags(platform: Platform): void {
  env().registerFlag('WASM_HAS_SIMD_SUPPORT', async () => hasSimd());
  env().registerFlag('WASM_HAS_RELAXED_SIMD_SUPPORT', async () => hasFusedMultiplyAdd());
  env().registerFlag('WASM_HAS_MULTITHREAD_SUPPORT', async () => platform.threadsObstacle() === undefined);
  env().registerFlag('WASM_ALLOW_REDUCED_PRECISION', () => false);
  env().registerFlag('WASM_USE_WINOGRAD', () => true);
  env().registerFlag('WASM_VERIFY_COMPILED', () => false);
}
