// Every TFLite operator, in generated files, against LiteRT.js.
import assert from 'node:assert/strict';
import { sizeOf } from '../support/plain.mjs';
import { CASES, graphOf } from './tflite/cases.mjs';
import { CALLS, runHere, runOnLiteRt } from './tflite/run.mjs';
import { as, constant, f32, i32, noise, writeModel } from './tflite/write.mjs';

/** LiteRT.js takes and gives few types, so the file converts at its edges. */
function withPlainEdges({ inputs, outputs, nodes }) {
  const [before, after] = [[], []];
  const plain = (tensor, isInput) => {
    if (tensor.type === 'float32' || tensor.type === 'int32') return tensor;
    const outer = { ...(tensor.scale ? f32 : i32)(...tensor.shape), range: tensor.range ?? (tensor.type === 'bool' ? [0, 1] : undefined) }; // prettier-ignore
    if (isInput) before.push({ op: tensor.scale ? 'QUANTIZE' : 'CAST', inputs: [outer], outputs: [tensor] });
    else after.push({ op: tensor.scale ? 'DEQUANTIZE' : 'CAST', inputs: [tensor], outputs: [outer] });
    return outer;
  };
  const edges = { inputs: inputs.map((x) => plain(x, true)), outputs: outputs.map((y) => plain(y, false)) };
  return { ...edges, nodes: [...before, ...nodes, ...after] };
}

/** LiteRT.js does not give an output that is a constant. */
function plusAnInput({ inputs, outputs: [y], nodes }) {
  const [term, sum] = [0, 1].map(() => ({ type: y.type, shape: y.shape }));
  return {
    inputs: [...inputs, term],
    outputs: [sum],
    nodes: [...nodes, { op: 'ADD', inputs: [y, term], outputs: [sum] }],
  };
}

function inputFor({ type, shape, fed, range: [low, high] = [-3, 3] }, seed) {
  const values = fed ?? noise(sizeOf(shape), low, high, seed);
  return { dtype: type, shape, values: type === 'int32' ? values.map(Math.round) : values };
}

/** Each call has other inputs, and the last ones are compiled. `slack` is an absolute error that is allowed too. */
async function expectAsOnLiteRt(graph, slack = 0) {
  const plain = withPlainEdges(graph);
  const bytes = writeModel(plain);
  const calls = Array.from({ length: CALLS }, (_, call) => plain.inputs.map((x, i) => inputFor(x, 1 + call + 9 * i)));
  const expected = await runOnLiteRt(bytes, calls);
  (await runHere(bytes, calls)).forEach((outputs, call) => {
    outputs.forEach(({ dtype, shape, values }, k) => {
      assert.deepEqual([dtype, shape], [plain.outputs[k].type, plain.outputs[k].shape]);
      const wanted = expected[call][k];
      const allowed = (value) => (dtype === 'int32' ? 0 : slack + 1e-5 * Math.max(1, Math.abs(value)));
      const agrees = values.length === wanted.length && wanted.every((v, i) => Math.abs(values[i] - v) <= allowed(v));
      assert.ok(agrees, `output ${k} of call ${call} is\n${values}\nand not\n${wanted}`);
    });
  });
}

const label = (tensor) => (tensor ? `${tensor.type}[${tensor.shape}]` : '-');

describe('a TFLite operator gives what LiteRT.js does:', () => {
  for (const [op, inputs, outputs, options, name = inputs.map(label).join(' ')] of CASES) {
    it(`${op} ${name}`, () => {
      // The interpreter rounds a quantised result, at times to the second nearest step.
      const slack = [outputs].flat()[0].scale ?? 0;
      const graph = graphOf([op, inputs, outputs, options]);
      const isConstant = graph.inputs.length === 0 || op === 'RANK' || op === 'SHAPE';
      return expectAsOnLiteRt(isConstant && op !== 'WHERE' ? plusAnInput(graph) : graph, slack);
    });
  }

  for (const op of ['COMPLEX_ABS', 'IMAG', 'REAL']) {
    it(`${op} of RFFT2D, which crops and pads`, () => {
      const [x, spectrum, y] = [f32(2, 5, 6), as('complex64', f32(2, 4, 5)), f32(2, 4, 5)];
      const transform = { op: 'RFFT2D', inputs: [x, constant([4, 8])], outputs: [spectrum] };
      return expectAsOnLiteRt({
        inputs: [x],
        outputs: [y],
        nodes: [transform, { op, inputs: [spectrum], outputs: [y] }],
      });
    });
  }
});
