// A spoiled ONNX file loads or gets a plain Error, and leaves nothing behind.
import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';
import { CASES } from './onnx/cases.mjs';
import { expectRefusedFile, loadONNXModel, withModel } from './onnx/run.mjs';
import { doubler, f32, floats, op, scalar, subgraph, writeModel } from './onnx/write.mjs';
import { expectSurvivalOfChanges } from './spoiling.mjs';

const nested = (depth) => {
  if (depth === 0) return floats(1);
  return op('If', [scalar(1, 'bool')], {
    then_branch: subgraph([], () => [nested(depth - 1)]),
    else_branch: subgraph([], () => [floats(2)]),
  });
};

/** Each function calls the next `calls` times. */
function calling(count, calls, last = 'Neg') {
  const functions = Array.from({ length: count }, (_, i) => {
    const callee = i + 1 < count ? { opType: `F${i + 1}` } : { opType: last };
    const node = Array.from({ length: calls }, (_, k) => ({ ...callee, input: [`x${k}`], output: [`x${k + 1}`] }));
    return { name: `F${i}`, input: ['x0'], output: [`x${calls}`], node };
  });
  return writeModel(op('F0', [f32(1)]), { edit: (model) => (model.functions = functions) }).bytes;
}

const edited = (edit) =>
  writeModel(op('Neg', [op('Mul', [f32(2), floats(2, 2)])]), { edit: ({ graph }) => edit(graph) }).bytes;

describe('a spoiled ONNX file', () => {
  it('with changed bytes harms nothing', () => {
    const files = CASES.map(({ outputs, opset }) => writeModel(outputs, { opset }).bytes);
    const mayRun = (bytes) => !Buffer.from(bytes).includes('Loop');
    return expectSurvivalOfChanges(loadONNXModel, [...files, calling(3, 2)], mayRun);
  });

  it('that is cut anywhere before its opsets says so', async () => {
    const bytes = doubler();
    for (let length = 1; length < Buffer.from(bytes).indexOf('com.microsoft') - 8; length++) {
      await expectRefusedFile(
        bytes.subarray(0, length),
        /^loadONNXModel: the file is cut short, spoiled or not an ONNX model: /,
      );
    }
  });

  for (const [fault, bytes, message] of [
    ['a shape beyond its data', edited(({ initializer }) => (initializer[0].dims = [2 ** 20, 2 ** 20])), /but 8 bytes/],
    ['a negative length', edited(({ initializer }) => (initializer[0].dims = [-1, -2])), /the shape \[-1,-2\]/],
    [
      'a value that nothing makes',
      edited(({ node }) => (node[0].input[0] = 'ghost')),
      /nothing in the graph makes the value 'ghost'/,
    ],
    ['a value that is made twice', edited(({ node }) => node.push(node[0])), /makes the value '\w+' twice/],
    ['a cycle', edited(({ node }) => (node[0].input[0] = node[1].output[0])), /cycle through/],
    ['no output', edited((graph) => (graph.output = [])), /has no output/],
    ['subgraphs that nest too deep', writeModel(nested(32)).bytes, /nest more than 32 deep/],
    ['messages that nest too deep', writeModel(nested(45)).bytes, /nest more than 120 deep/],
    ['a function that calls itself', calling(1, 1, 'F0'), /nest more than 32 deep/],
    ['functions that make nodes without end', calling(20, 10), /make more than 100000 nodes/],
  ]) {
    it(`is refused for ${fault}`, () => expectRefusedFile(bytes, message));
  }

  it('loads at the limit of nesting', () =>
    withModel(writeModel(nested(31)).bytes, (model) => assert.deepEqual(model.predict([]).arraySync(), [1])));

  it('does not double a constant at load until the heap is full', () => {
    let x = floats(1, 2);
    for (let i = 0; i < 40; i++) x = op('Concat', [x, x], { axis: 0 });
    const [before, { bytes }] = [tf.memory().numBytes, writeModel(x)];
    return withModel(bytes, () => assert.ok(tf.memory().numBytes - before <= 64 * bytes.length));
  });
});
