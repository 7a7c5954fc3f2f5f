// Runs a .onnx file here and on ONNX Runtime Web.
import assert from 'node:assert/strict';
import { require, tf } from '../../support/backend.mjs';
import { expectTensor, toPlain, toTensor } from '../../support/plain.mjs';
import { CALLS, helpersFor } from '../loading.mjs';
import { elementsOf, fromBench, writeModel } from './write.mjs';

export const { loadONNXModel } = require('../../dist/onnx.node.js');
export const { withModel, expectRefusedFile } = helpersFor(loadONNXModel);

/** Expects these plain outputs from plain calls, a compiled one and an asynchronous one. */
export const expectOutputs = ({ bytes, feeds }, expected, tolerance, options) =>
  withModel(
    bytes,
    async (model) => {
      assert.deepEqual(
        model.outputs.map(({ dtype }) => dtype),
        expected.map(({ dtype }) => dtype),
      );
      const inputs = feeds.map(toTensor);
      for (let call = 0; call <= CALLS; call++) {
        const outputs = [call < CALLS ? model.execute(inputs) : await model.executeAsync(inputs)].flat();
        outputs.forEach((y, i) => expectTensor(toPlain(y), expected[i], tolerance));
        tf.dispose(outputs);
      }
    },
    options,
  );

const shapeOf = (arrays) => (Array.isArray(arrays) ? [arrays.length, ...shapeOf(arrays[0])] : []);

/** The same for an expression, whose one output is given as nested arrays. */
export function expectArrays(output, arrays, dtype = 'float32', options = {}) {
  const expected = { dtype, shape: shapeOf(arrays), values: [arrays].flat(Infinity) };
  return expectOutputs(writeModel(output, options), [expected], 1e-6);
}

/** The plain outputs. It runs the file's own nodes, with none of its optimisations. */
export async function runOnOnnxRuntime({ bytes, feeds }) {
  const ort = fromBench('onnxruntime-web');
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(bytes, { graphOptimizationLevel: 'disabled', logSeverityLevel: 4 });
  const named = feeds.map((x, i) => [session.inputNames[i], new ort.Tensor(x.type, elementsOf(x), x.shape)]);
  const outputs = await session.run(Object.fromEntries(named), { logSeverityLevel: 4 });
  const plain = session.outputNames.map((name) => {
    const { type, dims, data } = outputs[name];
    const dtype = type === 'bool' ? type : type.startsWith('float') ? 'float32' : 'int32';
    return { dtype, shape: dims, values: Array.from(data, Number) };
  });
  await session.release();
  return plain;
}
