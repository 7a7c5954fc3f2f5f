// Writes .onnx files from expressions: op('Add', [f32(2, 3), weights(3)]) is a value, and writeModel takes those.
import { createRequire } from 'node:module';
import path from 'node:path';
import { ROOT } from '../../../scripts/build/shell.mjs';
import { seededTensor } from '../../support/draw.mjs';

export const fromBench = createRequire(path.join(ROOT, 'bench/package.json'));
export const { onnx } = fromBench('onnx-proto');

/** The number of each type in a file, and the array that holds it. */
export const TYPES = {
  bool: [9, Uint8Array],
  float32: [1, Float32Array],
  float64: [11, Float64Array],
  int8: [3, Int8Array],
  int16: [5, Int16Array],
  int32: [6, Int32Array],
  int64: [7, BigInt64Array],
  uint8: [2, Uint8Array],
};

export const elementsOf = ({ type, values }) => TYPES[type][1].from(values, type === 'int64' ? BigInt : Number);

/** Everything is numbered as it is made, which gives it a name and a seed. */
let count = 0;

/** An input of the model, with the values that a test feeds it. */
export function fed(type, shape, valuesOrRange = {}) {
  const dtype = type === 'bool' ? type : type.startsWith('float') ? 'float32' : 'int32';
  const range = { min: -2, max: 2, ...valuesOrRange };
  const values = Array.isArray(valuesOrRange) ? valuesOrRange : seededTensor(count, shape, dtype, range).values;
  return { id: count++, type, dtype, shape, values };
}

export const constant = (value) => ({ ...value, id: count++, isConstant: true });
export const f32 = (...shape) => fed('float32', shape);
export const positive = (...shape) => fed('float32', shape, { min: 0.1, max: 2 });
export const weights = (...shape) => constant(fed('float32', shape, { min: -1, max: 1 }));
export const floats = (...values) => constant(fed('float32', [values.length], values));
export const ints = (...values) => constant(fed('int64', [values.length], values));
export const scalar = (value, type = 'float32') => constant(fed(type, [], [value]));
export const int = (value) => scalar(value, 'int64');

/** The outputs of a node. A number among its inputs is a constant of float32, and null is absent. */
export function node(name, inputs, attributes, outputCount) {
  const [, domain = '', opType] = name.match(/^(?:(.*)\.)?([^.]*)$/);
  const made = { domain, opType, inputs: inputs.map((x) => (typeof x === 'number' ? scalar(x) : x)), attributes };
  made.outputs = Array.from({ length: outputCount }, () => ({ id: count++, node: made }));
  return made.outputs;
}

export const op = (name, inputs, attributes = {}) => node(name, inputs, attributes, 1)[0];

/** `build` gets inputs like these, and gives the outputs. What was made before belongs to the graphs around it. */
export function subgraph(likes, build) {
  const first = count;
  const inputs = likes.map((like) => ({ ...like, id: count++, isConstant: false }));
  return {
    first,
    inputs,
    outputs: build(...inputs).map((output) => ({ ...op('Identity', [output]), type: output.type })),
  };
}

const nameOf = (value) => (value ? (value.name ?? `v${value.id}`) : '');

export const tensorProto = (value) => ({
  name: nameOf(value),
  dims: value.shape,
  dataType: TYPES[value.type][0],
  rawData: new Uint8Array(elementsOf(value).buffer),
  ...value.stored,
});

function valueInfo(value) {
  const dim = (value.declared ?? value.shape)?.map((n) => (n < 0 ? { dimParam: 'n' } : { dimValue: n }));
  const tensorType = value.type && { elemType: TYPES[value.type][0], shape: dim && { dim } };
  const type = value.isSequence ? { sequenceType: { elemType: { tensorType } } } : tensorType && { tensorType };
  return { name: nameOf(value), type };
}

const FLOAT_NAMES =
  /alpha|beta|gamma|epsilon|scale|softcap|^bias|lambd|clip|_value$|^(min|max|value)$|float|coeff|params/;

function attributeProto(name, value, visit) {
  const isFloat = FLOAT_NAMES.test(name);
  if (typeof value === 'number') return isFloat ? { type: 1, f: value } : { type: 2, i: value };
  if (typeof value === 'string') return { type: 3, s: Buffer.from(value) };
  if (value.refAttrName) return value;
  if (value.shape) return { type: 4, t: tensorProto(value) };
  if (value.outputs) return { type: 5, g: graphProto(value, visit) };
  if (typeof value[0] === 'string') return { type: 8, strings: value.map((text) => Buffer.from(text)) };
  return isFloat ? { type: 6, floats: value } : { type: 7, ints: value };
}

/** `feeds` gets the inputs of the main graph, in the order in which they are met. */
export function graphProto({ first = 0, inputs = [], outputs }, visitOuter, feeds = []) {
  const [nodes, initializer, seen] = [[], [], new Set(inputs)];
  function visit(value) {
    if (!value || seen.has(value.node ?? value)) return;
    if (value.id < first) return visitOuter(value);
    seen.add(value.node ?? value);
    if (!value.node) return value.isConstant ? initializer.push(tensorProto(value)) : feeds.push(value);
    const { domain, opType, inputs, outputs, attributes } = value.node;
    inputs.forEach(visit);
    const given = Object.entries(attributes).filter(([, attribute]) => attribute !== undefined);
    const attribute = given.map(([name, attribute]) => ({ name, ...attributeProto(name, attribute, visit) }));
    nodes.push({ domain, opType, input: inputs.map(nameOf), output: outputs.map(nameOf), attribute });
  }
  outputs.forEach(visit);
  const input = [...inputs, ...feeds].map(valueInfo);
  return { name: 'graph', node: nodes, initializer, input, output: outputs.map(valueInfo) };
}

/** Gives the file's `bytes`, and the inputs that it takes. `edit` may change its ModelProto. */
export function writeModel(outputs, { opset = 23, edit } = {}) {
  const feeds = [];
  const graph = graphProto({ outputs: [outputs].flat() }, undefined, feeds);
  const opsetImport = [{ version: opset }, { domain: 'com.microsoft', version: 1 }];
  const model = { irVersion: 10, opsetImport, graph };
  edit?.(model);
  return { bytes: new Uint8Array(onnx.ModelProto.encode(model).finish()), feeds };
}

/** A file that doubles a vector. */
export const doubler = () => writeModel(op('Mul', [f32(2), floats(2, 2)])).bytes;
