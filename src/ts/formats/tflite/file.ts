// The structure of a .tflite file. The slots are those of TensorFlow's schema.fbs.
import type { DataType } from '@tensorflow/tfjs-core';
import type { Quantization } from '../quantization';
import { kindOfFile } from '../source';
import { BITS, dtypeOf, type StoredType } from '../weights';
import { BUILTIN_NAMES, TYPE_NAMES } from './names';
import { itemOf, spoiled, Table, type Reader } from './table';

const SCHEMA_VERSION = 3;
const MODEL = { version: 0, operatorCodes: 1, subgraphs: 2, buffers: 4, signatures: 7 };
const CODE = { smallBuiltin: 0, custom: 1, builtin: 3 };
const SUBGRAPH = { tensors: 0, inputs: 1, outputs: 2, operators: 3 };
// prettier-ignore
const TENSOR = {
  shape: 0, type: 1, buffer: 2, name: 3, quantization: 4, isVariable: 5, sparsity: 6, openShape: 7, hasRank: 8,
  externalBuffer: 10,
};
const QUANTIZATION = { scales: 2, zeroPoints: 3, detailsKind: 4, axis: 6 };
const BUFFER = { data: 0, offset: 1 };
const OPERATOR = { code: 0, inputs: 1, outputs: 2, options: 4, custom: 5, customOffset: 9, laterOptions: 12 };
const SIGNATURE = { inputs: 0, outputs: 1, key: 2, subgraph: 4 };
const ALIAS = { name: 0, tensor: 1 };

/** Bytes lie in a list, or in a large file behind the FlatBuffer: then a slot has their offset, and the next their size. */
function contentsOf(table: Table, listSlot: number, offsetSlot: number): Uint8Array {
  const offset = table.long(offsetSlot);
  return offset > 1 ? table.reader.bytesAt(offset, table.long(offsetSlot + 1)) : table.bytes(listSlot);
}

/** What the file says of a tensor. Its getters work only while the file is being loaded. */
export class FileTensor {
  readonly type: string;
  /** With 1 for an open axis. */
  readonly shape: number[];
  /** The dtype that it has in the graph, where a quantised tensor holds real numbers. A resource has none. */
  readonly dtype?: DataType;
  /** If it has one scale. */
  readonly quantization?: Quantization;
  readonly hasChannelScales: boolean = false;
  /** It keeps its values from call to call. */
  readonly isState: boolean;
  /** What about it is not supported. */
  readonly obstacle?: string;

  constructor(
    readonly index: number,
    private readonly table: Table,
    private readonly buffers: Table[],
  ) {
    const type = (this.type = TYPE_NAMES[table.byte(TENSOR.type)] ?? `number ${table.byte(TENSOR.type)}`);
    this.shape = table.ints(TENSOR.shape);
    this.isState = table.byte(TENSOR.isVariable) !== 0;
    if (type in BITS) this.dtype = dtypeOf(type as StoredType);
    else if (type.startsWith('complex')) this.dtype = 'complex64';
    else if (type !== 'resource') this.obstacle = `tensors of type ${type}`;
    if (table.int(TENSOR.externalBuffer)) this.obstacle = 'weights in another file';
    if (this.dtype !== 'int32') return;

    const parameters = table.table(TENSOR.quantization);
    if (parameters.byte(QUANTIZATION.detailsKind)) this.obstacle = 'blockwise, multi-axis or custom quantisation';
    this.hasChannelScales = parameters.bytes(QUANTIZATION.scales, 4).length > 4;
    // Older converters write a scale of 0 for plain integers.
    const [scale = 0] = this.hasChannelScales ? [] : parameters.floats(QUANTIZATION.scales);
    if (scale !== 0) {
      if (!(scale > 0 && scale < Infinity)) throw spoiled(`a tensor has the scale ${scale}`);
      const [zeroPoint = 0] = parameters.longs(QUANTIZATION.zeroPoints);
      this.quantization = { type: type as StoredType, scale, zeroPoint };
    }
    if (this.quantization || this.hasChannelScales) this.dtype = 'float32';
  }

  get name(): string {
    return this.table.text(TENSOR.name);
  }

  /** With -1 for an open axis. Undefined if the rank is unknown, which older files do not tell from a scalar's. */
  get openShape(): number[] | undefined {
    if (this.shape.length === 0 && !this.table.byte(TENSOR.hasRank)) return undefined;
    const shape = this.table.ints(TENSOR.openShape);
    return shape.length > 0 ? shape : [...this.shape];
  }

  get contents(): Uint8Array {
    const index = this.table.int(TENSOR.buffer);
    return index ? contentsOf(itemOf(this.buffers, index, 'buffer'), BUFFER.data, BUFFER.offset) : new Uint8Array();
  }

  get sparsity(): Table | undefined {
    return this.table.has(TENSOR.sparsity) ? this.table.table(TENSOR.sparsity) : undefined;
  }

  /** The bytes of a float32 and of an int64 for each place along `axis`. */
  get channelScales(): { scales: Uint8Array; zeroPoints: Uint8Array; axis: number } {
    const parameters = this.table.table(TENSOR.quantization);
    return {
      scales: parameters.bytes(QUANTIZATION.scales, 4),
      zeroPoints: parameters.bytes(QUANTIZATION.zeroPoints, 8),
      // Older converters give a bias the axis of its filter.
      axis: this.shape.length === 1 ? 0 : parameters.int(QUANTIZATION.axis),
    };
  }
}

export interface FileNode {
  name: string;
  isCustom: boolean;
  /** Undefined for one that is left out. */
  inputs: (FileTensor | undefined)[];
  outputs: FileTensor[];
  options: Table;
  /** A copy of its bytes. */
  customOptions(): Uint8Array;
}

export interface FileGraph {
  tensors: FileTensor[];
  inputs: FileTensor[];
  outputs: FileTensor[];
  nodes: FileNode[];
}

export interface Alias {
  name: string;
  tensor: number;
}

export interface Signature {
  key: string;
  subgraph: number;
  inputs: Alias[];
  outputs: Alias[];
}

export class TFLiteFile {
  readonly size: number;
  readonly signatures: Signature[];
  private readonly codes: { name: string; isCustom: boolean }[];
  private readonly subgraphs: Table[];
  private readonly buffers: Table[];

  constructor(reader: Reader) {
    const { buffer } = reader;
    this.size = buffer.capacity();
    if (this.size < 8 || !buffer.__has_identifier('TFL3')) {
      const kind = kindOfFile(buffer.bytes());
      throw new Error(`the file is not a TFLite model: ${kind ? `it is ${kind}` : "it lacks the mark 'TFL3'"}`);
    }
    const model = new Table(reader, buffer.__indirect(0));
    const version = model.int(MODEL.version);
    if (version !== SCHEMA_VERSION) throw spoiled(`its schema has version ${version}, and not ${SCHEMA_VERSION}`);
    this.codes = model.tables(MODEL.operatorCodes).map((code) => {
      const number = Math.max(code.byte(CODE.smallBuiltin), code.int(CODE.builtin));
      const name = BUILTIN_NAMES[number] ?? `builtin number ${number}`;
      return name === 'CUSTOM' ? { name: code.text(CODE.custom), isCustom: true } : { name, isCustom: false };
    });
    this.subgraphs = model.tables(MODEL.subgraphs);
    this.buffers = model.tables(MODEL.buffers);
    const aliasOf = (alias: Table): Alias => ({ name: alias.text(ALIAS.name), tensor: alias.int(ALIAS.tensor) });
    this.signatures = model.tables(MODEL.signatures).map((signature) => ({
      key: signature.text(SIGNATURE.key),
      subgraph: signature.int(SIGNATURE.subgraph),
      inputs: signature.tables(SIGNATURE.inputs).map(aliasOf),
      outputs: signature.tables(SIGNATURE.outputs).map(aliasOf),
    }));
  }

  readGraph(index: number): FileGraph {
    const graph = itemOf(this.subgraphs, index, 'subgraph');
    const tensors = graph.tables(SUBGRAPH.tensors).map((table, i) => new FileTensor(i, table, this.buffers));
    const tensorAt = (i: number): FileTensor => itemOf(tensors, i, 'tensor');
    const nodes = graph.tables(SUBGRAPH.operators).map((node) => ({
      ...itemOf(this.codes, node.int(OPERATOR.code), 'operator code'),
      inputs: node.ints(OPERATOR.inputs).map((i) => (i === -1 ? undefined : tensorAt(i))),
      outputs: node.ints(OPERATOR.outputs).map(tensorAt),
      options: node.table(node.has(OPERATOR.laterOptions) ? OPERATOR.laterOptions : OPERATOR.options),
      customOptions(): Uint8Array {
        const bytes = contentsOf(node, OPERATOR.custom, OPERATOR.customOffset);
        node.reader.countItems(bytes.length);
        return bytes.slice();
      },
    }));
    const [inputs, outputs] = [SUBGRAPH.inputs, SUBGRAPH.outputs].map((slot) => graph.ints(slot).map(tensorAt));
    return { tensors, inputs, outputs, nodes };
  }
}
