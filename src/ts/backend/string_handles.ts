// Strings stay in JavaScript. For one call, each stands in the heap as an int32 handle: its place among the call's
// strings, from 1 on. So lending them reads none, and only those of an output are looked up.
import { util } from '@tensorflow/tfjs-core';
import type { Runtime } from './runtime';
import { EMPTY, numberEqualTexts, rankAcross } from './string_order';

/** Fewer handles than this are written about as fast as they are found in the cache. */
const WORTH_CACHING = 4096;

interface Loan {
  strings: Uint8Array[];
  /** The handle of the first string. */
  first: number;
  address: number;
  isCached: boolean;
}

function isRun(ints: Int32Array, at: number, size: number): boolean {
  for (let i = 1, first = ints[at]; i < size; i++) if (ints[at + i] !== first + i) return false;
  return true;
}

export class StringHandles {
  private readonly loans: Loan[] = [];
  private next = 1;

  constructor(private readonly runtime: Runtime) {}

  /** Returns a block of handles, which lives until `release`. */
  lend(strings: Uint8Array[]): number {
    const { runtime, next: first } = this;
    const { length } = strings;
    // kernels/index/string_handles.c
    const exports = runtime.exports as unknown as { cached_handles(count: number): number };
    const cached = first === 1 && length >= WORTH_CACHING ? exports.cached_handles(length) >>> 0 : 0;
    const address = cached || runtime.allocate(4 * length, 'strings');
    this.loans.push({ strings, first, address, isCached: cached !== 0 });
    this.next += length;
    const { ints } = runtime;
    const at = address >>> 2;
    const written = cached ? ints[at - 1] : 0;
    for (let i = written; i < length; i++) ints[at + i] = first + i;
    if (cached) ints[at - 1] = Math.max(written, length);
    return address;
  }

  /**
   * Renumbers the handles so that they compare as their texts do. Those of a sole input tell equal from unequal, and
   * still lead to their texts. Those of two inputs are ordered, each against any of the other input.
   */
  rank(): void {
    const [a, b] = this.loans;
    const numbers = b ? rankAcross(a.strings, b.strings) : [numberEqualTexts(a.strings)];
    const { ints } = this.runtime;
    this.loans.forEach(({ address, isCached }, i) => {
      ints.set(numbers[i], address / 4);
      if (isCached) ints[address / 4 - 1] = 0;
    });
  }

  /** The strings of an output. A negative handle stands for one of `attrs`, and 0 for the empty string. */
  resolve(address: number, size: number, attrs: unknown[]): Uint8Array[] {
    const { ints } = this.runtime;
    const at = address >>> 2;
    if (size > 0 && ints[at] > 0 && isRun(ints, at, size)) {
      const { strings, first } = this.loanOf(ints[at]);
      const begin = ints[at] - first;
      if (begin + size <= strings.length) return strings.slice(begin, begin + size);
    }
    const fromAttrs = attrs.map((value) => (typeof value === 'string' ? util.encodeString(value) : EMPTY));
    const texts = new Array<Uint8Array>(size);
    let strings: Uint8Array[] = [];
    for (let i = 0, first = 0; i < size; i++) {
      const handle = ints[at + i];
      if (handle <= 0) {
        texts[i] = handle < 0 ? fromAttrs[-1 - handle] : EMPTY;
        continue;
      }
      if (handle < first || handle >= first + strings.length) ({ strings, first } = this.loanOf(handle));
      texts[i] = strings[handle - first] ?? EMPTY;
    }
    return texts;
  }

  release(): void {
    for (const { address, isCached } of this.loans) {
      if (!isCached) this.runtime.exports.block_release(address);
    }
  }

  private loanOf(handle: number): Loan {
    let low = 0;
    for (let high = this.loans.length; high - low > 1;) {
      const middle = (low + high) >>> 1;
      if (this.loans[middle].first <= handle) low = middle;
      else high = middle;
    }
    return this.loans[low];
  }
}
