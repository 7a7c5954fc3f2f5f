// The gradients of the convolutions. A convolution and its two gradient kernels are the derivatives of one sum over
// x, the filter and dy, so the gradients of each of the three are the other two.
import { tf, type Tensor } from './core';
import { BackendWasm } from '../../backend/backend';
import { defineFused } from './fused';
import { define, kernel, through, type Rule } from './rule';

interface Attrs {
  dataFormat?: string;
  dilations?: number | number[];
  groups?: number;
}

/** Gradient kernels ignore an attribute that they do not know, which would give a wrong value. */
export function expectSupport(name: string, { dataFormat, dilations }: Attrs): void {
  const foreign = !(tf.backend() instanceof BackendWasm);
  const refuse = (what: string): never => {
    throw new Error(`Error in gradient of ${name}: ${what} not yet supported on the backend '${tf.getBackend()}'`);
  };
  if (foreign && [dilations ?? 1].flat().some((rate) => rate !== 1)) refuse('dilation rates greater than 1 are');
  if (dataFormat === 'NCDHW' || (foreign && dataFormat === 'NCHW' && name !== 'Conv2D')) refuse(`${dataFormat} is`);
}

function defineFamily(name: string, version: string, fused?: string): void {
  const backprop = (of: string, inputs: object, attrs: Attrs, shape: object): Tensor => {
    expectSupport(name, attrs);
    return kernel(`${name}Backprop${of}${version}`, inputs, { ...attrs, ...shape });
  };
  const forward = (x: Tensor, filter: Tensor, attrs: Attrs): Tensor =>
    kernel(
      name,
      { x, filter },
      { dilations: 1, ...attrs, dataFormat: version ? 'NDHWC' : (attrs.dataFormat ?? 'NHWC') },
    );
  const byInput = (x: Tensor, filter: Tensor, dy: Tensor, attrs: Attrs): Tensor =>
    backprop('Input', { dy, filter }, attrs, { inputShape: x.shape });
  const byFilter = (x: Tensor, filter: Tensor, dy: Tensor, attrs: Attrs): Tensor =>
    backprop('Filter', { x, dy }, attrs, { filterShape: filter.shape });

  const rule: Rule<Attrs> = (dy, [x, filter], { groups = 1, ...attrs }) => {
    // The gradient kernels know no groups.
    const oneByOne = (images: Tensor, weights: Tensor): Tensor => {
      const axis = attrs.dataFormat === 'NCHW' ? 1 : 3;
      const filters = tf.split(weights, groups, 3);
      const parts = tf.split(images, groups, axis).map((part, i) => forward(part, filters[i], attrs));
      return tf.concat(parts, axis);
    };
    if (groups > 1) return through(oneByOne, { x, filter }, dy);
    return { x: () => byInput(x, filter, dy, attrs), filter: () => byFilter(x, filter, dy, attrs) };
  };
  define(name, 'x filter', rule);
  if (fused) defineFused(fused, 'x filter', rule);
  define<Attrs>(`${name}BackpropInput${version}`, 'dy filter', (x, [dy, filter], attrs) => ({
    dy: () => forward(x, filter, attrs),
    filter: () => byFilter(x, filter, dy, attrs),
  }));
  define<Attrs>(`${name}BackpropFilter${version}`, 'x dy', (filter, [x, dy], attrs) => ({
    x: () => byInput(x, filter, dy, attrs),
    dy: () => forward(x, filter, attrs),
  }));
}

export function defineConvolutions(): void {
  defineFamily('Conv2D', '', 'FusedConv2D');
  defineFamily('Conv3D', 'V2');
  defineFamily('DepthwiseConv2dNative', '', 'FusedDepthwiseConv2D');
}
