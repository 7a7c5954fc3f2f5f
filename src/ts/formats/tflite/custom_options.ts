// The options of a custom operator, which are bytes of its own choice, and usually a FlexBuffers map.
import { keyForIndex } from 'flatbuffers/mjs/flexbuffers/reference-util.js';
import { toReference, type Reference } from 'flatbuffers/mjs/flexbuffers/reference.js';

type Plain = number | boolean | string | Uint8Array | null;
export type CustomValue = Plain | Plain[];

export interface CustomOptions {
  /** As the file has them. */
  bytes: Uint8Array;
  /** Reads them as a FlexBuffers map of plain values and lists of those. Throws if they are something else. */
  read(): Map<string, CustomValue>;
}

/** The library mixes the BigInts that it reads with numbers, and so fails on options that hold a double. */
class NumberView extends DataView<ArrayBufferLike> {
  override getBigInt64(offset: number, littleEndian?: boolean): bigint {
    return Number(super.getBigInt64(offset, littleEndian)) as never;
  }

  override getBigUint64(offset: number, littleEndian?: boolean): bigint {
    return Number(super.getBigUint64(offset, littleEndian)) as never;
  }
}

// The library's toObject would follow the cycles of a spoiled file, and gives null for a float of 0.
function plainOf(reference: Reference): Plain {
  if (reference.isVector() || reference.isMap()) throw new Error('a value is nested');
  return (reference.isFloat() ? reference.floatValue() : reference.toObject()) as Plain;
}

function readMap(bytes: Uint8Array): Map<string, CustomValue> {
  const entries = new Map<string, CustomValue>();
  if (bytes.length === 0) return entries;
  const map = toReference(bytes.buffer as ArrayBuffer);
  const view = (map['dataView'] = new NumberView(bytes.buffer));
  if (!map.isMap()) throw new Error('the root is no map');
  let itemsLeft = bytes.length;
  const indicesOf = (container: Reference): number[] => {
    const length = container.length();
    if ((itemsLeft -= length) < 0) throw new Error('a list is longer than the options');
    return Array.from({ length }, (_, i) => i);
  };
  for (const i of indicesOf(map)) {
    // The library has no public way to list the keys.
    const key = keyForIndex(i, view, map['offset'], map['parentWidth'], map['byteWidth']);
    const value = map.get(key as never);
    entries.set(key, value.isVector() ? indicesOf(value).map((j) => plainOf(value.get(j))) : plainOf(value));
  }
  return entries;
}

/** @internal `bytes` must fill their buffer. */
export const customOptionsOf = (bytes: Uint8Array): CustomOptions => ({
  bytes,
  read(): Map<string, CustomValue> {
    try {
      return readMap(bytes);
    } catch (cause) {
      throw new Error('options that are not a flat FlexBuffers map', { cause });
    }
  },
});
