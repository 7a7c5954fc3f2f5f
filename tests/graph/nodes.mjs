// Runs graphs of one node, with and without registerGraphOps.
import { cwasm, require, tf } from '../support/backend.mjs';

const converter = require('@tensorflow/tfjs-converter');

/** An attribute as model.json holds it. */
function encode(value) {
  if (!Array.isArray(value)) {
    const field = { boolean: 'b', number: Number.isInteger(value) ? 'i' : 'f', string: 's' }[typeof value];
    return { [field]: field === 's' ? btoa(value) : value };
  }
  return { list: typeof value[0] === 'string' ? { s: value.map(btoa) } : { i: value.map(String) } };
}

/** Returns the function that undoes it, since all test files share one converter. */
export function registerGraphOps() {
  const names = [];
  cwasm.registerGraphOps({ registerOp: (name, executor) => (names.push(name), converter.registerOp(name, executor)) });
  return () => names.forEach(converter.deregisterOp);
}

/** For the tests of the enclosing `describe`. */
export function useGraphOps() {
  let undo;
  before(() => (undo = registerGraphOps()));
  after(() => undo());
}

/** The node as a function of its input tensors. It also has a control input, as nodes in converted graphs may. */
export function loadNode(op, count, attrs = {}, outputs = 'out') {
  const input = Array.from({ length: count }, (_, i) => `in${i}`);
  const attr = Object.fromEntries(Object.entries(attrs).map(([name, value]) => [name, encode(value)]));
  const node = [
    ...input.map((name) => ({ name, op: 'Placeholder' })),
    { name: 'first', op: 'NoOp', input: ['^in0'] },
    { name: 'out', op, input: [...input, '^first'], attr },
  ];
  const artifacts = {
    modelTopology: { node, versions: { producer: 1 } },
    weightSpecs: [],
    weightData: new ArrayBuffer(0),
  };
  const model = converter.loadGraphModelSync(tf.io.fromMemorySync(artifacts));
  return (...tensors) => model.execute(Object.fromEntries(tensors.map((tensor, i) => [input[i], tensor])), outputs);
}

export function runNode(op, inputs, attrs, outputs) {
  return loadNode(op, inputs.length, attrs, outputs)(...inputs.map((x) => (x.dataId ? x : tf.tensor(x))));
}
