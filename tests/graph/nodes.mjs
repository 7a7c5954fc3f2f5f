// Builds and runs small graphs, with and without registerGraphOps.
import { cwasm, require, tf } from '../support/backend.mjs';

export const converter = require('@tensorflow/tfjs-converter');

/** An attribute as model.json holds it. An object is in that form already. */
function encode(value) {
  if (value.constructor === Object) return value;
  if (!Array.isArray(value)) {
    const field = { boolean: 'b', number: Number.isInteger(value) ? 'i' : 'f', string: 's' }[typeof value];
    return { [field]: field === 's' ? btoa(value) : value };
  }
  return { list: typeof value[0] === 'string' ? { s: value.map(btoa) } : { i: value.map(String) } };
}

/** Returns the function that undoes it, since all test files share one converter. */
export function registerGraphOps() {
  const names = [];
  const registerOp = (name, executor) => (names.push(name), converter.registerOp(name, executor));
  cwasm.registerGraphOps({ registerOp, loadGraphModelSync: converter.loadGraphModelSync });
  return () => names.forEach(converter.deregisterOp);
}

/** For the tests of the enclosing `describe`. */
export function useGraphOps() {
  let undo;
  before(() => (undo = registerGraphOps()));
  after(() => undo());
}

export function node(name, op, input = [], attrs = {}) {
  const attr = Object.fromEntries(Object.entries(attrs).map(([key, value]) => [key, encode(value)]));
  return { name, op, input, attr };
}

/** A function of a graph's library. */
export const graphFunction = (name, parameters, nodeDef, results) => ({
  signature: {
    name,
    inputArg: parameters.map((parameter) => ({ name: parameter, type: 'DT_FLOAT' })),
    outputArg: results.map((_, i) => ({ name: `result${i}`, type: 'DT_FLOAT' })),
  },
  nodeDef,
  ret: Object.fromEntries(results.map((result, i) => [`result${i}`, result])),
});

export function loadGraph(inputs, nodes, functions = []) {
  const all = [...inputs.map((name) => node(name, 'Placeholder')), ...nodes];
  const modelTopology = { node: all, library: { function: functions }, versions: { producer: 1 } };
  const artifacts = { modelTopology, weightSpecs: [], weightData: new ArrayBuffer(0) };
  return converter.loadGraphModelSync(tf.io.fromMemorySync(artifacts));
}

/** The node as a function of its input tensors. It also has a control input, as nodes in converted graphs may. */
export function loadNode(op, count, attrs = {}, outputs = 'out') {
  const input = Array.from({ length: count }, (_, i) => `in${i}`);
  const model = loadGraph(input, [node('first', 'NoOp', ['^in0']), node('out', op, [...input, '^first'], attrs)]);
  return (...tensors) => model.execute(Object.fromEntries(tensors.map((tensor, i) => [input[i], tensor])), outputs);
}

export const ints = (values) => tf.tensor(values, undefined, 'int32');

export function runNode(op, inputs, attrs, outputs) {
  return loadNode(op, inputs.length, attrs, outputs)(...inputs.map((x) => (x.dataId ? x : tf.tensor(x))));
}
