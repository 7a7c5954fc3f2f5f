// Strings stay in JavaScript. For one call, each stands in the heap as an int32 handle.
import { util } from '@tensorflow/tfjs-core';
import type { Runtime } from './runtime';

const EMPTY = new Uint8Array(0);

function compareBytes(a: Uint8Array, b: Uint8Array): number {
  for (let i = 0, shared = Math.min(a.length, b.length); i < shared; i++) {
    if (a[i] !== b[i]) return a[i] - b[i];
  }
  return a.length - b.length;
}

export class StringHandles {
  /** Indexed by handle. */
  private texts: Uint8Array[] = [EMPTY];
  private readonly blocks: { address: number; size: number }[] = [];

  constructor(private readonly runtime: Runtime) {}

  /** Returns a block of handles, which lives until `release`. */
  lend(strings: Uint8Array[]): number {
    const address = this.runtime.allocate(4 * strings.length, 'strings');
    this.blocks.push({ address, size: strings.length });
    const { ints } = this.runtime;
    for (let i = 0; i < strings.length; i++) {
      ints[address / 4 + i] = strings[i]?.length ? this.texts.push(strings[i]) - 1 : 0;
    }
    return address;
  }

  /** Renumbers the handles lent so far, so that they are equal and ordered as their texts are. */
  rank(): void {
    const { texts } = this;
    const sorted = texts.map((_, handle) => handle).sort((a, b) => compareBytes(texts[a], texts[b]));
    const ranks = new Int32Array(texts.length);
    const distinct: Uint8Array[] = [EMPTY];
    for (const handle of sorted) {
      if (compareBytes(texts[handle], distinct[distinct.length - 1]) !== 0) distinct.push(texts[handle]);
      ranks[handle] = distinct.length - 1;
    }
    this.texts = distinct;
    const { ints } = this.runtime;
    for (const { address, size } of this.blocks) {
      for (let i = address / 4; i < address / 4 + size; i++) ints[i] = ranks[ints[i]];
    }
  }

  /** The strings of an output. A negative handle stands for one of `attrs`. */
  resolve(address: number, size: number, attrs: unknown[]): Uint8Array[] {
    const fromAttrs = attrs.map((value) => (typeof value === 'string' ? util.encodeString(value) : EMPTY));
    const handles = this.runtime.ints.subarray(address / 4, address / 4 + size);
    return Array.from(handles, (handle) => (handle < 0 ? fromAttrs[-1 - handle] : this.texts[handle]));
  }

  release(): void {
    for (const { address } of this.blocks.splice(0)) this.runtime.exports.block_release(address);
  }
}
