// A spoiled TFLite file loads or gets a plain Error, and leaves nothing behind.
import { expectSurvivalOfChanges } from './spoiling.mjs';
import { CASES, graphOf } from './tflite/cases.mjs';
import { accumulator, branch, doubler, loop, nested, node } from './tflite/models.mjs';
import { expectRefusedFile, loadTFLiteModel } from './tflite/run.mjs';
import { as, f32, holding, oneNode, writeModel } from './tflite/write.mjs';

describe('a spoiled TFLite file', () => {
  const looping = writeModel(loop());
  const files = [
    looping,
    ...[accumulator(), branch(), nested(3), ...CASES.map(graphOf)].map((graph) => writeModel(graph)),
  ];

  it('with changed bytes harms nothing', () =>
    expectSurvivalOfChanges(loadTFLiteModel, files, (file) => file !== looping));

  it('that is cut anywhere says so', async () => {
    const bytes = doubler();
    // The last bytes are padding.
    for (let length = 8; length < bytes.findLastIndex(Boolean); length++) {
      await expectRefusedFile(bytes.subarray(0, length), /^loadTFLiteModel: the file is cut short or spoiled: /);
    }
  });

  const [x, y] = [f32(1), f32(1)];
  const sparse = (shape, levels, values) => ({
    ...holding(f32(...shape), values),
    sparsity: { order: [0, 1], levels },
  });
  const giving = (tensor) => ({ inputs: [], outputs: [tensor], nodes: [] });
  for (const [fault, graph, message] of [
    ['a shape beyond its data', giving(holding(f32(9, 9), [1])), /the shape \[9,9\], but 4 bytes/],
    ['a huge sparse tensor', giving(sparse([1, 2 ** 30], [1, [[0, 1], [0]]], [1])), /over 256 elements for each byte/],
    [
      'a sparse index out of range',
      giving(sparse([2, 2], [2, [[0, 1, 1], [2]]], [1])),
      /sparse tensor .* not in \[0, 2\)/,
    ],
    ['segments out of order', giving(sparse([2, 2], [2, [[0, 2, 1], [0]]], [1])), /sparse tensor .* rise from 0 to 1/],
    ['a scale that is no number', giving(holding(as('int8', x, { scale: NaN }), [1])), /has the scale NaN/],
    [
      'too few scales',
      giving(holding(as('int8', f32(3), { scale: [1, 2] }), [1, 2, 3])),
      /the shape \[3\], but 8 bytes/,
    ],
    ['too few inputs', oneNode('ADD', [x], y), /ADD has 1 inputs/],
    ['a tensor that is made twice', { inputs: [x], outputs: [x], nodes: [node('NEG', [x], [x])] }, /two sources/],
    ['a cycle', { inputs: [], outputs: [y], nodes: [node('NEG', [x], [y]), node('NEG', [y], [x])] }, /cycle/],
    ['a branch of other inputs', branch().with(2, giving(holding(x, [1]))), /subgraph 2 does not have 1 inputs/],
  ]) {
    it(`is refused for ${fault}`, () => expectRefusedFile(writeModel(graph), message));
  }
});
