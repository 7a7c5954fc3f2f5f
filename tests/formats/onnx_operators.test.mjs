// Every ONNX operator against ONNX Runtime Web, on the same file.
import assert from 'node:assert/strict';
import { importSource } from '../../scripts/build/import-source.mjs';
import { tf } from '../support/backend.mjs';
import { at, build, toTensor } from '../support/plain.mjs';
import { CASES } from './onnx/cases.mjs';
import { expectOutputs, runOnOnnxRuntime, withModel } from './onnx/run.mjs';
import { onnx, writeModel } from './onnx/write.mjs';

const TOLERANCE = 2e-5;

/** The same model, but that its inputs come with their second axis last, and reach the operators lying so. */
function withChannelsLast(outputs, opset) {
  const orderFor = (rank) => (rank < 3 ? undefined : [0, ...Array.from({ length: rank - 2 }, (_, i) => i + 2), 1]);
  const inverse = (order) => order.map((_, axis) => order.indexOf(axis));
  function edit({ graph }) {
    for (const input of graph.input) {
      const { shape } = input.type.tensorType;
      const order = orderFor(shape.dim.length);
      if (!order) continue;
      const attribute = [{ name: 'perm', type: 7, ints: inverse(order) }];
      graph.node.push({ opType: 'Transpose', input: [`${input.name} as fed`], output: [input.name], attribute });
      input.name += ' as fed';
      shape.dim = order.map((axis) => shape.dim[axis]);
    }
  }
  const { bytes, feeds } = writeModel(outputs, { opset, edit });
  const moved = (x, order) =>
    build(
      x.dtype,
      order.map((axis) => x.shape[axis]),
      (...position) => at(x, ...inverse(order).map((i) => position[i])),
    );
  return { bytes, feeds: feeds.map((x) => (x.shape.length < 3 ? x : moved(x, orderFor(x.shape.length)))) };
}

describe('an ONNX model agrees with ONNX Runtime Web:', () => {
  for (const { name, outputs, opset } of CASES) {
    it(name, async () => {
      const file = writeModel(outputs, { opset });
      const expected = await runOnOnnxRuntime(file);
      await expectOutputs(file, expected, TOLERANCE);
      await expectOutputs(withChannelsLast(outputs, opset), expected, TOLERANCE);
    });
  }

  it('every operator has a case', async () => {
    const { OPERATORS } = await importSource('src/ts/formats/onnx/operators/index.ts');
    const nodes = CASES.flatMap(({ outputs }) => onnx.ModelProto.decode(writeModel(outputs).bytes).graph.node);
    const used = new Set(nodes.map(({ domain, opType }) => (domain ? `${domain}.${opType}` : opType)));
    assert.deepEqual(
      [...OPERATORS.keys()].filter((name) => !used.has(name)),
      [],
    );
  });
});

describe('an ONNX model runs the fewest kernels for', () => {
  for (const { title, outputs, kernels } of CASES.filter(({ kernels }) => kernels !== undefined)) {
    it(title, () => {
      const { bytes, feeds } = writeModel(outputs);
      return withModel(bytes, async (model) => {
        const inputs = feeds.map(toTensor);
        const profile = await tf.profile(() => model.execute(inputs));
        const moving = profile.kernels
          .map(({ name }) => name)
          .filter((name) => !['Identity', 'Reshape'].includes(name));
        assert.equal(moving.join(' '), kernels);
      });
    });
  }
});
