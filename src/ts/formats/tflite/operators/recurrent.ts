// The fused LSTM, whose output and cell state carry over from call to call.
import {
  add,
  concat,
  moments,
  mul,
  rsqrt,
  sigmoid,
  split,
  stack,
  sub,
  unstack,
  type Tensor,
} from '@tensorflow/tfjs-core';
import type { Form } from '../constants';
import { applySteps, clampTo, endingOf, type Step } from '../endings';
import { define, type Operators } from '../operator';
import { activation, choice, flag, float, moot } from '../options';
import { reshape } from '../tensors';
import { dense } from './products';

/** The gates come in the order input, forget, cell, output. Without an input gate, it is 1 minus the forget gate. */
const JOINED_GATES: Form = (...gates) => concat(gates);
const [OUTPUT_STATE, CELL_STATE] = [18, 19];
const NEEDED_INPUTS = [2, 3, 4, 6, 7, 8, 13, 14, 15, OUTPUT_STATE, CELL_STATE];

/** What the interpreter adds to a variance. */
const VARIANCE_EPSILON = 1e-8;

function normalize(x: Tensor): Tensor {
  const { mean, variance } = moments(x, -1, true);
  return mul(sub(x, mean), rsqrt(add(variance, VARIANCE_EPSILON)));
}

const clipping = (limit: number): Step[] => (limit > 0 ? [clampTo([-limit, limit])] : []);

const LSTM_OPTIONS = {
  // The schema's fused_activation_function, which here acts inside the cell and not on the result.
  cell_activation: activation,
  cell_clip: float,
  proj_clip: float,
  time_major: flag,
  asymmetric_quantize_inputs: moot,
  diagonal_recurrent_tensors: choice(['false'], ['true']),
};

export const RECURRENT: Operators = {
  UNIDIRECTIONAL_SEQUENCE_LSTM: define({
    inputs: [1, 24],
    options: LSTM_OPTIONS,
    // prettier-ignore
    operands: [
      0, [JOINED_GATES, 1, 2, 3, 4], [JOINED_GATES, 5, 6, 7, 8], [JOINED_GATES, 12, 13, 14, 15], 16, 17,
      9, 10, 11,
      20, 21, 22, 23,
    ],
    hasEffects: true,
    prepare({ options, inputs, state }) {
      if (NEEDED_INPUTS.some((position) => !inputs[position])) throw new Error('weights or states that are missing');
      if (inputs.some((input) => input && (input.dtype !== 'float32' || input.type === 'uint8'))) {
        throw new Error('uint8 weights, or integers that have no scale');
      }
      const states = [inputs[OUTPUT_STATE], inputs[CELL_STATE]];
      if (!states.every(({ isState }) => isState)) throw new Error('states that are not variable tensors');
      const [outputState, cellState] = states.map((tensor) => state.variableFor(tensor));
      const [outputLimits, cellLimits] = states.map((tensor) => endingOf('NONE', tensor).steps);
      const outputSteps = [...(inputs[16] ? clipping(options.proj_clip) : []), ...outputLimits];
      const cellSteps = [...clipping(options.cell_clip), ...cellLimits];
      const activationSteps = endingOf(options.cell_activation, undefined).steps;
      const gateCount = inputs[1] ? 4 : 3;
      const timeAxis = options.time_major ? 0 : 1;

      return ([x, weights, recurrentWeights, bias, projection, projectionBias, ...rest]) => {
        const peepholes = [rest[0], rest[1], undefined, rest[2]];
        const gains = rest.slice(3);
        const byGate = (joined: Tensor): Tensor[] => [...Array(4 - gateCount), ...split(joined, gateCount, -1)];
        // With layer normalisation, the bias comes after it.
        const lateBiases = gains[1] && byGate(bias);
        const gate = (sums: Tensor[], i: number, cell: Tensor): Tensor => {
          const total = peepholes[i] ? add(sums[i], mul(cell, peepholes[i])) : sums[i];
          return lateBiases ? add(mul(normalize(total), gains[i]), lateBiases[i]) : total;
        };

        // The inputs of all times go through their weights in one product.
        const fed = dense(reshape(x, [-1, x.shape[2]!]), weights, lateBiases ? undefined : bias);
        const batch = x.shape[1 - timeAxis];
        let [output, cell] = [outputState, cellState].map((variable) => reshape(variable, [batch, -1]));
        const outputs = unstack(reshape(fed, [x.shape[0], x.shape[1]!, -1]), timeAxis).map((fedNow) => {
          const sums = byGate(add(dense(output, recurrentWeights), fedNow));
          const forget = sigmoid(gate(sums, 1, cell));
          const admit = sums[0] ? sigmoid(gate(sums, 0, cell)) : sub(1, forget);
          const candidate = applySteps(activationSteps, gate(sums, 2, cell));
          cell = applySteps(cellSteps, add(mul(candidate, admit), mul(cell, forget)));
          const hidden = mul(sigmoid(gate(sums, 3, cell)), applySteps(activationSteps, cell));
          return (output = applySteps(outputSteps, projection ? dense(hidden, projection, projectionBias) : hidden));
        });
        const result = stack(outputs, timeAxis);
        outputState.assign(reshape(output, outputState.shape));
        cellState.assign(reshape(cell, cellState.shape));
        return result;
      };
    },
  }),
};
