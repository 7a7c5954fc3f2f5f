// The reference for where each window's maximum lies is the gradient that routes dy there, which has its own.
import assert from 'node:assert/strict';
import { expectTensor, runKernel, sizeOf } from '../../support/plain.mjs';
import pools from './pools.generators.mjs';

/** `drawKernel` picks the gradient kernel whose call this borrows. */
const winners = (drawKernel) => ({
  call(draw) {
    const kernel = drawKernel(draw);
    const { inputs, attrs } = pools[kernel].call(draw);
    return {
      inputs: { x: inputs.x ?? inputs.input, filter: inputs.filter },
      attrs: { ...attrs, inFilter: kernel.endsWith('Filter') },
      routing: { kernel, inputs, attrs },
    };
  },
  check([places], { routing }) {
    const [gradient] = runKernel(routing.kernel, routing);
    const { dy } = routing.inputs;
    assert.deepEqual([places.dtype, places.shape], ['int32', dy.shape]);
    const values = new Array(sizeOf(gradient.shape)).fill(0);
    places.values.forEach((place, i) => place === -1 || (values[place] += dy.values[i]));
    expectTensor(gradient, { ...gradient, values }, 1e-5);
  },
});

export default {
  Window3DWinners: winners(() => 'MaxPool3DGrad'),
  WindowWinners: winners((draw) => draw.pick('MaxPoolGrad', 'Dilation2DBackpropInput', 'Dilation2DBackpropFilter')),
};
