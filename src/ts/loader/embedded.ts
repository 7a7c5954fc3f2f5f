// The binaries as text. The inline entry points carry this module, and the others import it when they find no file.
import { toByteArray } from 'base64-js';
import { applyDelta } from 'fossil-delta';
import type { Variant } from './platform';

/** See embeddedBinaries in scripts/build/bundles.mjs. */
declare const BUILD_EMBEDDED: { base: string; deltas: Record<Variant, string> };

const decoded = new Map<Variant, Uint8Array>();

export function embeddedBinary(variant: Variant): Uint8Array {
  const { base, deltas } = BUILD_EMBEDDED;
  if (!decoded.has(variant)) decoded.set(variant, applyDelta(toByteArray(base), toByteArray(deltas[variant])));
  return decoded.get(variant)!;
}
