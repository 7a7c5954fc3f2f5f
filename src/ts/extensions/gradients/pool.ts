// The gradients of the pools and of grey-scale dilation.
import { tf, type Tensor } from './core';
import { expectSupport } from './convolution';
import { gatherOrZero } from './indexing';
import { define, kernel, OUTPUT, zero } from './rule';

/** For each window, the element of `values` at its maximum. `values` has the shape of x, or of the filter. */
const atWinners = (values: Tensor, inputs: object, attrs: object): Tensor =>
  gatherOrZero(
    tf.reshape(values, [-1]),
    kernel(values.rank === 5 ? 'Window3DWinners' : 'WindowWinners', inputs, attrs),
  );

interface Attrs {
  dataFormat?: string;
  filterSize: number | number[];
  pad: unknown;
}

/**
 * With padding given as a list, AvgPoolGrad divides by the whole window, as a spec of tfjs-core pins, and AvgPool by the
 * part inside x. This is the ratio of the two, for each window.
 */
function paddingRatio({ shape }: Tensor, attrs: Attrs): Tensor {
  const [height, width = height] = [attrs.filterSize].flat();
  const inputs = { x: tf.fill([1, ...shape.slice(1, 3), 1], 1), filter: tf.fill([height, width, 1, 1], 1) };
  return tf.div(
    height * width,
    tf.maximum(kernel('Conv2D', inputs, { ...attrs, dataFormat: 'NHWC', dilations: 1 }), 1),
  );
}

const listsPadding = (x: Tensor, { pad }: Attrs): boolean => x.rank === 4 && Array.isArray(pad);

function unpool(name: string, inputs: object, attrs: Attrs): Tensor {
  expectSupport(name, attrs);
  return kernel(`${name}Grad`, inputs, attrs);
}

export function definePools(): void {
  for (const name of ['AvgPool', 'AvgPool3D']) {
    define<Attrs>(name, 'x', (dy, [input], attrs) => ({
      x: () =>
        unpool(name, { input, dy: listsPadding(dy, attrs) ? tf.mul(dy, paddingRatio(input, attrs)) : dy }, attrs),
    }));
    define<Attrs>(`${name}Grad`, '', (x, _, attrs) => {
      const means = kernel(name, { x }, attrs);
      return { dy: () => (listsPadding(x, attrs) ? tf.div(means, paddingRatio(x, attrs)) : means), input: zero };
    });
  }
  // Other backends' kernels read the output.
  define<Attrs>(
    'MaxPool MaxPool3D MaxPoolWithArgmax',
    'x',
    (dys, [input, output], attrs) => ({
      x: () => unpool(input.rank === 5 ? 'MaxPool3D' : 'MaxPool', { dy: [dys].flat()[0], input, output }, attrs),
    }),
    OUTPUT,
  );
  define<object>('MaxPoolGrad MaxPool3DGrad', 'input', (ddx, [x], attrs) => ({
    dy: () => atWinners(ddx, { x }, attrs),
    input: zero,
    output: zero,
  }));

  define<object>('Dilation2D', 'x filter', (dy, [x, filter], attrs) => ({
    x: () => kernel('Dilation2DBackpropInput', { x, filter, dy }, attrs),
    filter: () => kernel('Dilation2DBackpropFilter', { x, filter, dy }, attrs),
  }));
  for (const of of ['Input', 'Filter']) {
    define<object>(`Dilation2DBackprop${of}`, 'x filter', (ddx, [x, filter], attrs) => ({
      dy: () => atWinners(ddx, { x, filter }, { ...attrs, inFilter: of === 'Filter' }),
      x: zero,
      filter: zero,
    }));
  }
}
