// The binaries that the inline entry points carry.
import type { Variant } from './platform';

/** See inlineBinaries in scripts/build/binaries.mjs. */
interface InlineBinary {
  base64: string;
  /** Where the memory's import says that it is shared. */
  sharedFlagAt: number;
  /** The stamp to append, without and with threads. */
  stamps: [string, string];
}

declare const BUILD_INLINE: { plain: InlineBinary; relaxed: InlineBinary };

const decoded = new Map<Variant, Uint8Array<ArrayBuffer>>();

/** Only the threaded binaries are carried. On memory that is not shared, they run as well on one thread. */
export function inlineBinary(variant: Variant): Uint8Array<ArrayBuffer> {
  let bytes = decoded.get(variant);
  if (!bytes) {
    const { base64, sharedFlagAt, stamps } = BUILD_INLINE[variant.includes('relaxed') ? 'relaxed' : 'plain'];
    const threaded = variant.startsWith('threaded');
    const text = atob(base64) + stamps[threaded ? 1 : 0];
    bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    if (!threaded) bytes[sharedFlagAt] &= ~2;
    decoded.set(variant, bytes);
  }
  return bytes;
}
