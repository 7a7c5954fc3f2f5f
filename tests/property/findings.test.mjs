// Calls on which longer runs of the property tests found a fault. Some show it only under the sanitizers.
import { expectTensor, runKernel } from '../support/plain.mjs';

const floats = (shape, values) => ({ dtype: 'float32', shape, values });

describe('a huge dilation of a filter with one tap', () => {
  const [image, filter] = [floats([1, 2, 2, 1], [1, 2, 3, 4]), floats([1, 1, 1, 1], [2])];
  const attrs = { strides: 1, pad: 'same', dilations: 2 ** 30, inputShape: image.shape };
  for (const kernel of ['Conv2D', 'DepthwiseConv2dNative', 'DepthwiseConv2dNativeBackpropInput']) {
    it(`has no effect on ${kernel}`, () => {
      const [result] = runKernel(kernel, { inputs: { x: image, dy: image, filter }, attrs });
      expectTensor(result, floats(image.shape, [2, 4, 6, 8]));
    });
  }
});
