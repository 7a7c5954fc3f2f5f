// The fused LSTM, whose output and cell state carry over from call to call.
import { add, concat, mul, sigmoid, split, stack, sub, unstack, type Tensor } from '@tensorflow/tfjs-core';
import type { Form } from '../constants';
import { applySteps, clampTo, endingOf, type Step } from '../endings';
import { define, type Operators } from '../operator';
import { activation, choice, flag, float, moot } from '../options';
import { kernel, reshape } from '../tensors';
import { dense } from './products';

/** The order of the kernel LstmCell. Where a file has no input gate, that is 1 minus the forget gate. */
const [INPUT, OUTPUT, FORGET, CANDIDATE] = [0, 1, 2, 3];
const JOINED_GATES: Form = (...gates) => concat(gates);
const [OUTPUT_STATE, CELL_STATE] = [18, 19];
const NEEDED_INPUTS = [2, 3, 4, 6, 7, 8, 13, 14, 15, OUTPUT_STATE, CELL_STATE];

/** What the interpreter adds to a variance. */
const VARIANCE_EPSILON = 1e-8;

/** From here on tanh is 1 in float32, so it makes no difference whether the cell is clipped before it or after. */
const TANH_IS_ONE = 10;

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
      0, [JOINED_GATES, 1, 4, 2, 3], [JOINED_GATES, 5, 8, 6, 7], [JOINED_GATES, 12, 15, 13, 14], 16, 17,
      9, 11, 10, // the peepholes
      20, 23, 21, 22, // the gains of layer normalisation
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

      const hasPlainGates = gateCount === 4 && [9, 10, 11, 21].every((position) => !inputs[position]);
      const clipsLate = cellLimits.length === 0 && (options.cell_clip <= 0 || options.cell_clip >= TANH_IS_ONE);
      const isPlain = hasPlainGates && clipsLate && options.cell_activation === 'TANH';

      return ([x, weights, recurrentWeights, bias, projection, projectionBias, ...rest]) => {
        const [peepholes, gains] = [rest.slice(0, 3), rest.slice(3)];
        const byGate = (joined: Tensor): Tensor[] => [...Array(4 - gateCount), ...split(joined, gateCount, -1)];
        // With layer normalisation, the bias comes after it.
        const lateBiases = gains[FORGET] && byGate(bias);

        /** From the sums of all gates and the cell, to the hidden values and the next cell. */
        function step(gates: Tensor, cell: Tensor): Tensor[] {
          if (isPlain) {
            const [hidden, next] = kernel<Tensor[]>('LstmCell', { gates, cell });
            return [hidden, applySteps(cellSteps, next)];
          }
          const sums = byGate(gates);
          const gate = (i: number, seen: Tensor): Tensor => {
            const x = peepholes[i] ? add(sums[i], mul(seen, peepholes[i])) : sums[i];
            if (!lateBiases) return x;
            return kernel('LayerNorm', { x, scale: gains[i], offset: lateBiases[i] }, { epsilon: VARIANCE_EPSILON });
          };
          const forget = sigmoid(gate(FORGET, cell));
          const admit = sums[INPUT] ? sigmoid(gate(INPUT, cell)) : sub(1, forget);
          const candidate = applySteps(activationSteps, gate(CANDIDATE, cell));
          const next = applySteps(cellSteps, add(mul(candidate, admit), mul(cell, forget)));
          return [mul(sigmoid(gate(OUTPUT, next)), applySteps(activationSteps, next)), next];
        }

        // The inputs of all times go through their weights in one product.
        const fed = dense(reshape(x, [-1, x.shape[2]!]), weights, lateBiases ? undefined : bias);
        const batch = x.shape[1 - timeAxis];
        let [output, cell] = [outputState, cellState].map((variable) => reshape(variable, [batch, -1]));
        const outputs = unstack(reshape(fed, [x.shape[0], x.shape[1]!, -1]), timeAxis).map((fedNow) => {
          const [hidden, next] = step(add(dense(output, recurrentWeights), fedNow), cell);
          cell = next;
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
