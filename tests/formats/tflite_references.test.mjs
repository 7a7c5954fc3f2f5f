// The TFLite operators and options that LiteRT.js cannot run, against plain references.
import assert from 'node:assert/strict';
import { at, build, expectTensor, sizeOf } from '../support/plain.mjs';
import { CALLS, runHere } from './tflite/run.mjs';
import {
  as,
  byte,
  constant,
  f32,
  float,
  holding,
  i32,
  int,
  ints,
  noise,
  oneNode,
  weights,
  writeModel,
} from './tflite/write.mjs';

const floats = (shape, values) => ({ dtype: 'float32', shape, values });
const integers = (shape, values) => ({ dtype: 'int32', shape, values });

async function expectOutputs(graph, inputs, expected, tolerance) {
  for (const outputs of await runHere(writeModel(graph), Array(CALLS).fill(inputs))) {
    assert.equal(outputs.length, expected.length);
    outputs.forEach((output, k) => expectTensor(output, expected[k], tolerance));
  }
}

describe('a TFLite file', () => {
  it('sums sorted segments, and leaves zeros for one that is skipped', () =>
    expectOutputs(
      oneNode('SEGMENT_SUM', [f32(3), i32(3)], f32(-1)),
      [floats([3], [1, 2, 4]), integers([3], [0, 0, 2])],
      [floats([3], [3, 0, 4])],
    ));

  it('gives results whose shapes change with the values', async () => {
    const x = i32(4);
    const nodes = [oneNode('UNIQUE', [x], [i32(-1), i32(4)]), oneNode('WHERE', [x], i32(-1, 1))].flatMap(
      (g) => g.nodes,
    );
    const bytes = writeModel({ inputs: [x], outputs: nodes.flatMap((node) => node.outputs), nodes });
    const calls = [...Array(CALLS).fill([7, 0, 7, 3]), [0, 0, 0, 0]].map((values) => [integers([4], values)]);
    const lists = (await runHere(bytes, calls)).map((outputs) => outputs.map(({ values }) => values.join(' ')));
    assert.deepEqual(lists, [...Array(CALLS).fill(['7 0 3', '0 1 0 2', '0 2 3']), ['0', '0 0 0 0', '']]);
  });

  it('applies a fused TANH, which the schema defines', () =>
    expectOutputs(
      oneNode('MUL', [f32(2), holding(f32(), [2])], f32(2), { options: [21, byte(4)] }),
      [floats([2], [0.25, -1])],
      [floats([2], [Math.tanh(0.5), Math.tanh(-2)])],
      1e-6,
    ));

  it('keeps the result of a product that has a use besides its activation', () => {
    const [x, y, active] = [f32(1, 2), f32(1, 2), f32(1, 2)];
    const product = { op: 'FULLY_CONNECTED', inputs: [x, holding(f32(2, 2), [1, 0, 0, -1])], outputs: [y] };
    const nodes = [{ op: 'RELU', inputs: [y], outputs: [active] }, product];
    const [fed, relu] = [[floats([1, 2], [3, 4])], floats([1, 2], [3, 0])];
    return expectOutputs({ inputs: [x], outputs: [active, y], nodes }, fed, [relu, floats([1, 2], [3, -4])]).then(() =>
      expectOutputs({ inputs: [x], outputs: [active], nodes }, fed, [relu]),
    );
  });

  it('does not saturate a quantised int64 bias', () => {
    const values = [2 ** 40, -(2 ** 40), 2 ** 31, -1];
    const bias = holding(as('int64', f32(4), { scale: 0.5 }), values);
    return expectOutputs(
      oneNode('DEQUANTIZE', [bias], f32(4)),
      [],
      [
        floats(
          [4],
          values.map((value) => value / 2),
        ),
      ],
    );
  });

  it('wraps the sums of narrow integers around', () =>
    expectOutputs(
      oneNode('ADD', [as('int16', i32(2)), holding(as('int16', i32()), [30000])], as('int16', i32(2))),
      [integers([2], [5, 30000])],
      [integers([2], [30005, 60000 - 65536])],
    ));

  it('has complex constants', () =>
    expectOutputs(
      oneNode('IMAG', [holding(as('complex64', f32(2)), [1, 2, 3, 4])], f32(2)),
      [],
      [floats([2], [2, 4])],
    ));

  it('has an empty constant, whose buffer is empty too', () =>
    expectOutputs(oneNode('RESHAPE', [f32(1), constant([])], f32()), [floats([1], [5])], [floats([], [5])]));

  // [padding, taps, stride, length] -> how much is cropped, in all
  for (const [mode, taps, stride, length, cropped] of [
    [1, 2, 2, 4, 0],
    [1, 4, 2, 4, 2],
    [1, 3, 2, 4, 1],
    [1, 3, 2, 3, 2],
    [2, 3, 2, 3, 0],
  ]) {
    it(`has MediaPipe's transposed convolution of padding ${mode}, ${taps} taps and length ${length}`, () => {
      const [x, filter, bias] = [weights(1, 2, length, 3), weights(2, 1, taps, 3), weights(2)];
      const expected = build('float32', [1, 2, stride * (length - 1) + taps - cropped, 2], (_, row, column, out) => {
        let sum = bias.values[out];
        for (let from = 0; from < length; from++) {
          const tap = column + (cropped >> 1) - from * stride;
          for (let c = 0; c < 3 && tap >= 0 && tap < taps; c++)
            sum += at(x, 0, row, from, c) * at(filter, out, 0, tap, c);
        }
        return sum;
      });
      const custom = new Uint8Array(ints([mode, stride, 1]).buffer);
      const graph = oneNode('Convolution2DTransposeBias', [f32(...x.shape), filter, bias], f32(...expected.shape), {
        custom,
      });
      return expectOutputs(graph, [floats(x.shape, x.values)], [expected], 1e-5);
    });
  }
});

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const clip = (x, limit) => (limit ? Math.max(-limit, Math.min(x, limit)) : x);
const product = (matrix, vector) =>
  Array.from({ length: matrix.shape[0] }, (_, row) => vector.reduce((sum, v, i) => sum + v * at(matrix, row, i), 0));

function normalize(values) {
  const meanOf = (list) => list.reduce((a, b) => a + b) / list.length;
  const centered = values.map((value) => value - meanOf(values));
  return centered.map((value) => value / Math.sqrt(meanOf(centered.map((c) => c * c)) + 1e-8));
}

/** One time of one sequence. `state` has its output and cell. */
function lstmStep({ gates, projection, projectionBias, activate, cellClip, projectionClip }, x, state) {
  const sums = ({ fromInput, fromOutput, peephole, gain, bias }, cell) => {
    const recurrent = product(fromOutput, state.output);
    const total = product(fromInput, x).map((v, i) => v + recurrent[i] + cell[i] * (peephole?.values[i] ?? 0));
    return (gain ? normalize(total).map((v, i) => v * gain.values[i]) : total).map((v, i) => v + bias.values[i]);
  };
  const forget = sums(gates[1], state.cell).map(sigmoid);
  const admit = gates[0] ? sums(gates[0], state.cell).map(sigmoid) : forget.map((f) => 1 - f);
  const cell = sums(gates[2], state.cell).map((v, i) =>
    clip(admit[i] * activate(v) + forget[i] * state.cell[i], cellClip),
  );
  const hidden = sums(gates[3], cell).map((v, i) => sigmoid(v) * activate(cell[i]));
  const project = () => product(projection, hidden).map((v, i) => clip(v + projectionBias.values[i], projectionClip));
  return { cell, output: projection ? project() : hidden };
}

describe('the fused LSTM carries its state from call to call', () => {
  const VARIANTS = [
    { hasInputGate: true },
    { hasInputGate: true, hasProjection: true, cellClip: 10 },
    { hasInputGate: true, cellClip: 0.3 },
    { hasPeepholes: true, isRelu: true, cellClip: 0.5, isTimeMajor: true },
    { hasInputGate: true, hasPeepholes: true, hasProjection: true, projectionClip: 0.4 },
    { hasInputGate: true, hasPeepholes: true, hasProjection: true, hasNorms: true, cellClip: 0.8, isTimeMajor: true },
    { hasNorms: true },
  ];
  for (const variant of VARIANTS) {
    it(JSON.stringify(variant), async () => {
      const { hasInputGate, hasPeepholes, hasProjection, hasNorms, isRelu, isTimeMajor } = variant;
      const [units, width, shape] = [4, hasProjection ? 3 : 4, [2, 5, 3]];
      const [batch, times] = isTimeMajor ? [5, 2] : [2, 5];
      const gates = [hasInputGate, true, true, true].map((exists, i) => exists && {
        fromInput: weights(units, 3),
        fromOutput: weights(units, width),
        peephole: hasPeepholes && i !== 2 ? weights(units) : undefined,
        gain: hasNorms && weights(units),
        bias: weights(units),
      }); // prettier-ignore
      const [projection, projectionBias] = hasProjection ? [weights(width, units), weights(width)] : [];
      const cell = {
        ...variant,
        gates,
        projection,
        projectionBias,
        activate: isRelu ? (v) => Math.max(v, 0) : Math.tanh,
      };

      const ofGates = (part) => gates.map((gate) => gate?.[part]);
      const inputs = [
        f32(...shape),
        ...ofGates('fromInput'),
        ...ofGates('fromOutput'),
        ...ofGates('peephole').toSpliced(2, 1),
      ];
      inputs.push(...ofGates('bias'), projection, projectionBias);
      inputs.push(...[width, units].map((length) => ({ ...f32(batch, length), isVariable: true })), ...ofGates('gain'));
      const clips = [variant.cellClip, variant.projectionClip].map((limit = 0) => float(limit));
      const options = [71, byte(isRelu ? 1 : 4), ...clips, byte(isTimeMajor ?? false), int(0)];
      const bytes = writeModel(oneNode('UNIDIRECTIONAL_SEQUENCE_LSTM', inputs, f32(2, 5, width), { options }));

      const calls = Array.from({ length: CALLS }, (_, call) => [floats(shape, noise(sizeOf(shape), -2, 2, call))]);
      const states = Array(batch).fill({ output: Array(width).fill(0), cell: Array(units).fill(0) });
      (await runHere(bytes, calls)).forEach(([actual], call) => {
        const place = (sequence, time) => (isTimeMajor ? [time, sequence] : [sequence, time]);
        const outputs = {};
        for (let i = 0; i < batch * times; i++) {
          const [sequence, time] = [i % batch, Math.floor(i / batch)];
          const x = [0, 1, 2].map((c) => at(calls[call][0], ...place(sequence, time), c));
          outputs[place(sequence, time)] = (states[sequence] = lstmStep(cell, x, states[sequence])).output;
        }
        expectTensor(
          actual,
          build('float32', [2, 5, width], (i, j, c) => outputs[[i, j]][c]),
          1e-4,
        );
      });
    });
  }
});
