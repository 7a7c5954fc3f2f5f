// Writes .tflite files for the tests. A table is a list of its fields, in the schema's order.
import { Builder } from 'flatbuffers';
import { importSource } from '../../../scripts/build/import-source.mjs';
import { sizeOf } from '../../support/plain.mjs';

// LiteRT.js reads the same files, which checks these numbers.
const { BUILTIN_NAMES, TYPE_NAMES } = await importSource('src/ts/formats/tflite/names.ts');

export const byte = (value) => ({ scalar: 'Int8', value: Number(value) });
export const int = (value) => ({ scalar: 'Int32', value });
export const float = (value) => ({ scalar: 'Float32', value });
export const long = (value) => ({ scalar: 'Int64', value: BigInt(value) });
export const ints = (values) => Int32Array.from(values);
const tables = (items) => ({ items });

/** Writes a string, a typed array, a list of tables or a table, and gives its offset. */
function write(builder, value) {
  if (typeof value === 'string') return builder.createString(value);
  if (ArrayBuffer.isView(value)) {
    const bytes = new Int8Array(value.buffer, value.byteOffset, value.byteLength);
    builder.startVector(1, bytes.length, 16);
    for (let i = bytes.length - 1; i >= 0; i--) builder.addInt8(bytes[i]);
    builder.writeInt32(value.length);
    return builder.offset();
  }
  if (value.items) {
    const offsets = value.items.map((item) => write(builder, item));
    builder.startVector(4, offsets.length, 4);
    for (const offset of offsets.reverse()) builder.addOffset(offset);
    return builder.endVector();
  }
  const offsets = Array.from(value, (field) => (field == null || field.scalar ? undefined : write(builder, field)));
  builder.startObject(value.length);
  value.forEach((field, slot) => {
    if (field?.scalar) builder[`addField${field.scalar}`](slot, field.value, null);
    else if (field != null) builder.addFieldOffset(slot, offsets[slot], 0);
  });
  return builder.endObject();
}

/** Exact for 0 and for normal numbers of at most 11 bits. */
function halfBits(value) {
  const [bits] = new Uint32Array(Float32Array.of(value).buffer);
  return value === 0 ? 0 : ((bits >> 16) & 0x8000) | (((bits & 0x7fffffff) - ((127 - 15) << 23)) >> 13);
}

const ENCODERS = {
  bool: (values) => Uint8Array.from(values),
  complex64: (values) => Float32Array.from(values),
  float16: (values) => Uint16Array.from(values, halfBits),
  float32: (values) => Float32Array.from(values),
  int4: (values) => Uint8Array.from({ length: Math.ceil(values.length / 2) }, (_, i) => (values[2 * i] & 15) | (values[2 * i + 1] << 4)), // prettier-ignore
  int8: (values) => Int8Array.from(values),
  int16: (values) => Int16Array.from(values),
  int32: (values) => Int32Array.from(values),
  int64: (values) => BigInt64Array.from(values, BigInt),
  uint8: (values) => Uint8Array.from(values),
};

function quantizationOf({ scale, zeroPoint = 0, axis = 0, details }) {
  if (scale === undefined) return undefined;
  const scales = Float32Array.from([scale].flat());
  const zeroPoints = BigInt64Array.from(scales, (_, i) => BigInt(zeroPoint[i] ?? zeroPoint));
  return [, , scales, zeroPoints, details && byte(details), details && [], int(axis)]; // eslint-disable-line no-sparse-arrays
}

/** A level is the length of a dense axis, or the segments and indices of a compressed one. */
function sparsityOf({ order, blockMap = [], levels }) {
  const indexList = (values) => (values instanceof Uint8Array ? [byte(3), [values]] : [byte(1), [ints(values)]]);
  const levelOf = (level) => (level.length ? [byte(1), int(0), ...level.flatMap(indexList)] : [byte(0), int(level)]);
  return [ints(order), ints(blockMap), tables(levels.map(levelOf))];
}

/**
 * A file from plain objects. A tensor is { type, shape, values?, name?, scale?, ... }, and is known by its identity. A node
 * is { op, inputs, outputs, options?: [kind, ...fields], custom?: bytes }. A graph is { inputs, outputs, nodes }. A signature
 * is { key, graph, inputs, outputs }, with the names of its graph's tensors.
 */
export function writeModel(graphs, signatures = []) {
  const [buffers, codes] = [[[]], []];
  const placeIn = (list, item) => (list.includes(item) ? list.indexOf(item) : list.push(item) - 1);
  const tensorTable = (tensor, i) => [
    ints(tensor.shape.map(Math.abs)),
    byte(TYPE_NAMES.indexOf(tensor.type)),
    int(tensor.values ? buffers.push([new Uint8Array(ENCODERS[tensor.type](tensor.values).buffer)]) - 1 : 0),
    tensor.name ?? `t${i}`,
    quantizationOf(tensor),
    byte(tensor.isVariable ?? false),
    tensor.sparsity && sparsityOf(tensor.sparsity),
    ints(tensor.shape),
    byte(tensor.hasRank ?? true),
  ];
  const listed = [graphs].flat().map(({ inputs, outputs, nodes }) => {
    const tensors = [];
    const indicesOf = (list) => ints(list.map((tensor) => (tensor ? placeIn(tensors, tensor) : -1)));
    const ends = [indicesOf(inputs), indicesOf(outputs)];
    const operators = nodes.map(({ op, options: [kind, ...fields] = [0], custom, laterOptions, ...node }) => {
      const table = [int(placeIn(codes, op)), indicesOf(node.inputs), indicesOf(node.outputs)];
      table.push(byte(kind), kind ? fields : undefined, custom);
      if (laterOptions) [table[11], table[12]] = [byte(laterOptions[0]), laterOptions.slice(1)];
      return table;
    });
    return { ends, table: [tables(tensors.map(tensorTable)), ...ends, tables(operators)] };
  });
  const codeTable = (op) => {
    const number = typeof op === 'number' ? op : BUILTIN_NAMES.indexOf(BUILTIN_NAMES.includes(op) ? op : 'CUSTOM');
    const version = op === 'BROADCAST_TO' ? 2 : 1; // it has no version 1
    return [
      byte(Math.min(number, 127)),
      BUILTIN_NAMES[number] === 'CUSTOM' ? op : undefined,
      int(version),
      int(number),
    ];
  };
  const signatureTable = ({ key, graph, inputs, outputs }) => {
    // Converters sort these by name.
    const aliases = [inputs, outputs].map((names, side) =>
      tables(names.toSorted().map((name) => [name, int(listed[graph].ends[side][names.indexOf(name)])])),
    );
    return [...aliases, key, undefined, int(graph)];
  };
  const model = [int(3), tables(codes.map(codeTable)), tables(listed.map(({ table }) => table)), undefined];
  model.push(tables(buffers), undefined, undefined, tables(signatures.map(signatureTable)));
  const builder = new Builder();
  builder.forceDefaults(true);
  builder.finish(write(builder, model), 'TFL3');
  return builder.asUint8Array().slice();
}

/** Numbers in [low, high) that look random, and follow from `seed`. */
export function noise(count, low, high, seed = count) {
  return Array.from({ length: count }, (_, i) => {
    const fraction = Math.abs((Math.sin(i * 12.9898 + seed * 78.233) * 43758.5453) % 1);
    return Math.fround(low + (high - low) * fraction);
  });
}

export const f32 = (...shape) => ({ type: 'float32', shape });
export const i32 = (...shape) => ({ type: 'int32', shape });
export const bool = (...shape) => ({ type: 'bool', shape });
export const as = (type, tensor, more) => ({ ...tensor, type, ...more });
export const named = (name, tensor) => ({ ...tensor, name });
export const holding = (tensor, values) => ({ ...tensor, values });

/** An int32 constant from a number or nested lists. */
export function constant(nested) {
  const shape = [];
  for (let level = nested; Array.isArray(level); level = level[0]) shape.push(level.length);
  return holding(i32(...shape), [nested].flat(Infinity));
}

export const real = (value) => holding(f32(), [value]);

let seed = 0;
export const weights = (...shape) => holding(f32(...shape), noise(sizeOf(shape), -1, 1, seed++));

/** A graph of one node, whose inputs are those that are neither constants nor variables. */
export function oneNode(op, inputs, outputs, more) {
  const node = { op, inputs, outputs: [outputs].flat(), ...more };
  return { inputs: inputs.filter((x) => x && !x.values && !x.isVariable), outputs: node.outputs, nodes: [node] };
}
