// Reads the tables of a FlatBuffer. The library's JavaScript has no verifier, so every position is checked here first.
import { ByteBuffer } from 'flatbuffers/mjs/byte-buffer.js';

/** Tables may share a list, so a spoiled file could have a long one read again and again. */
const MAX_ITEMS_PER_BYTE = 4;

export const spoiled = (fault: string): Error => new Error(`the file is cut short or spoiled: ${fault}`);

/** The only holder of the file's bytes. */
export class Reader {
  buffer: ByteBuffer;
  private itemsLeft: number;

  constructor(bytes: Uint8Array) {
    this.buffer = new ByteBuffer(bytes);
    this.itemsLeft = MAX_ITEMS_PER_BYTE * bytes.length;
  }

  /** Gives `position`, if the file has `length` bytes there. */
  check(position: number, length: number): number {
    const size = this.buffer.capacity();
    if (position >= 0 && length >= 0 && position + length <= size) return position;
    throw spoiled(`it has ${size} bytes, but refers to ${length} at position ${position}`);
  }

  bytesAt(position: number, length: number): Uint8Array {
    return this.buffer.bytes().subarray(this.check(position, length), position + length);
  }

  countItems(count: number): void {
    if ((this.itemsLeft -= count) < 0) throw spoiled('its lists are longer than the file');
  }

  /** Lets go of the bytes, whichever closures still hold a table. */
  close(): void {
    this.buffer = ByteBuffer.allocate(0);
  }
}

/** A slot is a field's place in the schema's table, from 0. A union takes two: its kind, and then its value. */
export class Table {
  /** How many slots the file's writer knew of, at least. */
  readonly slots: number = 0;

  /** At position 0 it is an absent table, all of whose fields have their defaults. */
  constructor(
    readonly reader: Reader,
    private readonly position: number,
  ) {
    if (position === 0) return;
    const vtable = position - reader.buffer.readInt32(reader.check(position, 4));
    const size = reader.buffer.readInt16(reader.check(vtable, 4));
    reader.check(vtable, size);
    this.slots = (size >> 1) - 2;
  }

  has(slot: number): boolean {
    return this.find(slot, 1) > 0;
  }

  byte(slot: number): number {
    const at = this.find(slot, 1);
    return at && this.reader.buffer.readUint8(at);
  }

  int(slot: number, fallback = 0): number {
    const at = this.find(slot, 4);
    return at ? this.reader.buffer.readInt32(at) : fallback;
  }

  long(slot: number): number {
    const at = this.find(slot, 8);
    return at && Number(this.reader.buffer.readInt64(at));
  }

  float(slot: number): number {
    const at = this.find(slot, 4);
    return at && this.reader.buffer.readFloat32(at);
  }

  text(slot: number): string {
    const { length } = this.bytes(slot);
    this.reader.countItems(length);
    return length > 0 ? (this.reader.buffer.__string(this.find(slot, 4)) as string) : '';
  }

  table(slot: number): Table {
    const at = this.find(slot, 4);
    return new Table(this.reader, at && this.reader.buffer.__indirect(at));
  }

  /** A view of a list whose items are `width` bytes each. */
  bytes(slot: number, width = 1): Uint8Array {
    const [start, count] = this.findList(slot, width);
    return this.reader.bytesAt(start, count * width);
  }

  ints(slot: number): number[] {
    return this.list(slot, 4, (at) => this.reader.buffer.readInt32(at));
  }

  longs(slot: number): number[] {
    return this.list(slot, 8, (at) => Number(this.reader.buffer.readInt64(at)));
  }

  floats(slot: number): number[] {
    return this.list(slot, 4, (at) => this.reader.buffer.readFloat32(at));
  }

  tables(slot: number): Table[] {
    return this.list(slot, 4, (at) => new Table(this.reader, this.reader.buffer.__indirect(at)));
  }

  /** The position of a field, or 0 if it is absent. */
  private find(slot: number, width: number): number {
    const offset = slot < this.slots ? this.reader.buffer.__offset(this.position, 4 + 2 * slot) : 0;
    return offset && this.reader.check(this.position + offset, width);
  }

  private findList(slot: number, width: number): [start: number, count: number] {
    const { reader } = this;
    const at = this.find(slot, 4);
    if (!at) return [0, 0];
    reader.check(reader.buffer.__indirect(at), 4);
    const count = reader.buffer.__vector_len(at);
    return [reader.check(reader.buffer.__vector(at), count * width), count];
  }

  private list<T>(slot: number, width: number, read: (position: number) => T): T[] {
    const [start, count] = this.findList(slot, width);
    this.reader.countItems(count);
    const items: T[] = [];
    for (let i = 0; i < count; i++) items.push(read(start + i * width));
    return items;
  }
}

/** The item of a list that the file names by its index. */
export function itemOf<T>(list: T[], index: number, kind: string): T {
  if (index >= 0 && index < list.length) return list[index];
  throw spoiled(`it refers to ${kind} ${index} of ${list.length}`);
}
