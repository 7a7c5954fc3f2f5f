// The messages of onnx.proto, as far as running a model needs them.
import { kindOfFile } from '../source';
import { readMessage, type Fields } from './wire';

export interface EntryProto {
  key?: string;
  value?: string;
}
const ENTRY: Fields = { 1: ['key', 'text'], 2: ['value', 'text'] };

export interface TensorProto {
  name?: string;
  dims?: number[];
  dataType?: number;
  rawData?: Uint8Array;
  floatData?: Uint8Array[];
  integerData?: number[];
  externalData?: EntryProto[];
  dataLocation?: number;
}
const TENSOR: Fields = {
  1: ['dims', 'integer', 'repeated'],
  2: ['dataType', 'integer'],
  4: ['floatData', 'fixed', 'repeated'],
  5: ['integerData', 'integer', 'repeated'],
  7: ['integerData', 'integer', 'repeated'],
  8: ['name', 'text'],
  9: ['rawData', 'bytes'],
  10: ['floatData', 'fixed', 'repeated'],
  11: ['integerData', 'integer', 'repeated'],
  13: ['externalData', () => ENTRY, 'repeated'],
  14: ['dataLocation', 'integer'],
};

export interface ValueInfoProto {
  name?: string;
  type?: { tensorType?: { elemType?: number; shape?: { dims?: { value?: number }[] } } };
}
const DIMENSION: Fields = { 1: ['value', 'integer'] };
const SHAPE: Fields = { 1: ['dims', () => DIMENSION, 'repeated'] };
const TENSOR_TYPE: Fields = { 1: ['elemType', 'integer'], 2: ['shape', () => SHAPE] };
const TYPE: Fields = { 1: ['tensorType', () => TENSOR_TYPE] };
const VALUE_INFO: Fields = { 1: ['name', 'text'], 2: ['type', () => TYPE] };

export interface AttributeProto {
  name?: string;
  type?: number;
  /** Within a function: the attribute of the call that gives its value. */
  reference?: string;
  float?: number;
  int?: number;
  text?: string;
  tensor?: TensorProto;
  graph?: GraphProto;
  floats?: number[];
  ints?: number[];
  texts?: string[];
}
const ATTRIBUTE: Fields = {
  1: ['name', 'text'],
  2: ['float', 'float'],
  3: ['int', 'integer'],
  4: ['text', 'text'],
  5: ['tensor', () => TENSOR],
  6: ['graph', () => GRAPH],
  7: ['floats', 'float', 'repeated'],
  8: ['ints', 'integer', 'repeated'],
  9: ['texts', 'text', 'repeated'],
  20: ['type', 'integer'],
  21: ['reference', 'text'],
};

export interface NodeProto {
  inputs?: string[];
  outputs?: string[];
  name?: string;
  opType?: string;
  attributes?: AttributeProto[];
  domain?: string;
  overload?: string;
}
const NODE: Fields = {
  1: ['inputs', 'text', 'repeated'],
  2: ['outputs', 'text', 'repeated'],
  3: ['name', 'text'],
  4: ['opType', 'text'],
  5: ['attributes', () => ATTRIBUTE, 'repeated'],
  7: ['domain', 'text'],
  8: ['overload', 'text'],
};

export interface GraphProto {
  nodes?: NodeProto[];
  initializers?: TensorProto[];
  inputs?: ValueInfoProto[];
  outputs?: ValueInfoProto[];
  sparseInitializers?: { values?: TensorProto }[];
}
const SPARSE_TENSOR: Fields = { 1: ['values', () => TENSOR] };
const GRAPH: Fields = {
  1: ['nodes', () => NODE, 'repeated'],
  5: ['initializers', () => TENSOR, 'repeated'],
  11: ['inputs', () => VALUE_INFO, 'repeated'],
  12: ['outputs', () => VALUE_INFO, 'repeated'],
  15: ['sparseInitializers', () => SPARSE_TENSOR, 'repeated'],
};

export interface OpsetProto {
  domain?: string;
  version?: number;
}
const OPSET: Fields = { 1: ['domain', 'text'], 2: ['version', 'integer'] };

export interface FunctionProto {
  name?: string;
  inputs?: string[];
  outputs?: string[];
  nodes?: NodeProto[];
  opsets?: OpsetProto[];
  domain?: string;
  defaults?: AttributeProto[];
  overload?: string;
}
const FUNCTION: Fields = {
  1: ['name', 'text'],
  4: ['inputs', 'text', 'repeated'],
  5: ['outputs', 'text', 'repeated'],
  7: ['nodes', () => NODE, 'repeated'],
  9: ['opsets', () => OPSET, 'repeated'],
  10: ['domain', 'text'],
  11: ['defaults', () => ATTRIBUTE, 'repeated'],
  13: ['overload', 'text'],
};

export interface ModelProto {
  graph: GraphProto;
  opsets: OpsetProto[];
  functions?: FunctionProto[];
}
const MODEL: Fields = {
  7: ['graph', () => GRAPH],
  8: ['opsets', () => OPSET, 'repeated'],
  25: ['functions', () => FUNCTION, 'repeated'],
};

export function readModel(bytes: Uint8Array): ModelProto {
  try {
    const model = readMessage(bytes, MODEL) as Partial<ModelProto>;
    if (!model.graph || !model.opsets) throw new Error(`it has no ${model.graph ? 'opset' : 'graph'}`);
    return model as ModelProto;
  } catch (error) {
    const kind = kindOfFile(bytes);
    if (kind && !kind.includes('ONNX')) throw new Error(`the file is not an ONNX model: it is ${kind}`);
    throw new Error(`the file is cut short, spoiled or not an ONNX model: ${(error as Error).message}`);
  }
}
