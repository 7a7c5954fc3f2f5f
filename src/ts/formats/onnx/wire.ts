// Reads protocol buffers by a table of their fields, and believes no length that reaches past its message.
import { PbfReader } from 'pbf';

/** `fixed` is a list of floats or doubles that stays bytes, in as many pieces as the file has. */
type Scalar = 'integer' | 'float' | 'text' | 'bytes' | 'fixed';
export type Field = [name: string, kind: Scalar | (() => Fields), repeated?: 'repeated'];
/** By their numbers. Any other field is skipped. */
export type Fields = Record<number, Field>;

const VARINT = 0;
const DELIMITED = 2;
const FIXED32 = 5;

/** A subgraph lies three messages deeper than its graph. */
const MAX_DEPTH = 120;

/** The end of the bytes whose length comes next. */
function readEnd(reader: PbfReader, limit: number): number {
  const end = reader.readVarint() + reader.pos;
  if (!(end <= limit)) throw new Error(`a field at byte ${reader.pos} reaches past its end`);
  return end;
}

function readNumber(reader: PbfReader, kind: Scalar, end: number): number {
  if (kind === 'integer') return reader.readVarint(true);
  if (reader.pos + 4 > end) throw new Error(`a number at byte ${reader.pos} is cut off`);
  return reader.readFloat();
}

function readValue(reader: PbfReader, kind: Field[1], wireType: number, limit: number, depth: number): unknown {
  const start = reader.pos;
  if (kind === 'integer' ? wireType === VARINT : kind === 'float' && wireType === FIXED32) {
    return readNumber(reader, kind as Scalar, limit);
  }
  if (kind === 'fixed' && wireType !== DELIMITED) {
    reader.skip(wireType);
    return reader.buf.subarray(start, reader.pos);
  }
  if (wireType !== DELIMITED || kind === 'integer' || kind === 'float') {
    throw new Error(`the field at byte ${start} has the wrong type`);
  }
  const end = readEnd(reader, limit);
  if (typeof kind === 'function') return readFields(reader, kind(), end, depth + 1);
  reader.pos = start;
  return kind === 'text' ? reader.readString() : reader.readBytes();
}

function readFields(reader: PbfReader, fields: Fields, end: number, depth: number): Record<string, unknown> {
  if (depth > MAX_DEPTH) throw new Error(`its messages nest more than ${MAX_DEPTH} deep`);
  const message: Record<string, unknown> = {};
  while (reader.pos < end) {
    const tag = reader.readVarint();
    const wireType = tag & 7;
    const field = fields[tag >>> 3];
    if (tag < 8) throw new Error(`the field at byte ${reader.pos} has no number`);
    if (!field) {
      reader.skip(wireType);
      continue;
    }
    const [name, kind, repeated] = field;
    if (!repeated) {
      message[name] = readValue(reader, kind, wireType, end, depth);
      continue;
    }
    const list = (message[name] ||= []) as unknown[];
    if (wireType === DELIMITED && (kind === 'integer' || kind === 'float')) {
      for (const packedEnd = readEnd(reader, end); reader.pos < packedEnd;) list.push(readNumber(reader, kind, end));
    } else {
      list.push(readValue(reader, kind, wireType, end, depth));
    }
  }
  if (reader.pos !== end) throw new Error(`a field reaches past byte ${end}, where it must end`);
  return message;
}

/** Fields that the file leaves out are undefined, and bytes are views of `bytes`. */
export const readMessage = (bytes: Uint8Array, fields: Fields): unknown =>
  readFields(new PbfReader(bytes), fields, bytes.length, 0);
