// A network as plain data with seeded weights, so that every runtime gets the same work.
// Images are NHWC with 'same' padding, and sequences are [tokens, features].
import { seededValues, sizeOf } from '../values';

export type Activation = 'relu' | 'relu6';

export interface Layer {
  id: number;
  op:
    | 'add'
    | 'conv'
    | 'dense'
    | 'depthwise'
    | 'gelu'
    | 'globalMean'
    | 'input'
    | 'layerNorm'
    | 'matMul'
    | 'maxPool'
    | 'reshape'
    | 'scale'
    | 'softmax'
    | 'transpose';
  inputs: Layer[];
  shape: number[];
  /** Also the values of the input, the gain of a layerNorm, and the factor of a scale. */
  weights: Float32Array;
  weightShape: number[];
  bias: Float32Array;
  activation?: Activation;
  size: number;
  stride: number;
  perm: number[];
  transposeB: boolean;
}

const NONE = new Float32Array(0);

export class Network {
  readonly layers: Layer[] = [];
  readonly input: Layer;
  /** Of the products alone, and by the direct algorithm. */
  flops = 0;

  constructor(shape: number[]) {
    this.input = this.push('input', [], shape, { weights: this.random(shape, 1), weightShape: shape });
  }

  get output(): Layer {
    return this.layers[this.layers.length - 1];
  }

  add(a: Layer, b: Layer, activation?: Activation): Layer {
    return this.push('add', [a, b], a.shape, { activation });
  }

  conv(x: Layer, channels: number, size: number, stride: number, activation?: Activation): Layer {
    const weightShape = [size, size, x.shape[3], channels];
    return this.weighted('conv', x, windowed(x, stride, channels), weightShape, { size, stride, activation });
  }

  dense(x: Layer, features: number): Layer {
    return this.weighted('dense', x, [x.shape[0], features], [x.shape[1], features], {});
  }

  depthwise(x: Layer, size: number, stride: number, activation?: Activation): Layer {
    return this.weighted('depthwise', x, windowed(x, stride), [size, size, x.shape[3], 1], {
      size,
      stride,
      activation,
    });
  }

  gelu(x: Layer): Layer {
    return this.push('gelu', [x], x.shape);
  }

  globalMean(x: Layer): Layer {
    return this.push('globalMean', [x], [1, x.shape[3]]);
  }

  layerNorm(x: Layer): Layer {
    const weightShape = x.shape.slice(-1);
    const weights = this.random(weightShape, 0.1).map((value) => value + 1);
    return this.push('layerNorm', [x], x.shape, { weights, weightShape, bias: this.random(weightShape, 0.1) });
  }

  matMul(a: Layer, b: Layer, transposeB = false): Layer {
    const shape = [a.shape[0], a.shape[1], b.shape[transposeB ? 1 : 2]];
    this.flops += 2 * sizeOf(shape) * a.shape[2];
    return this.push('matMul', [a, b], shape, { transposeB });
  }

  maxPool(x: Layer, size: number, stride: number): Layer {
    return this.push('maxPool', [x], windowed(x, stride), { size, stride });
  }

  reshape(x: Layer, shape: number[]): Layer {
    return this.push('reshape', [x], shape);
  }

  scale(x: Layer, factor: number): Layer {
    return this.push('scale', [x], x.shape, { weights: Float32Array.of(factor), weightShape: [1] });
  }

  softmax(x: Layer): Layer {
    return this.push('softmax', [x], x.shape);
  }

  transpose(x: Layer, perm: number[]): Layer {
    return this.push(
      'transpose',
      [x],
      perm.map((axis) => x.shape[axis]),
      { perm },
    );
  }

  /** The weights are scaled so that values keep their size from layer to layer. */
  private weighted(op: Layer['op'], x: Layer, shape: number[], weightShape: number[], rest: Partial<Layer>): Layer {
    const channels = shape.slice(-1);
    const fanIn = sizeOf(weightShape) / channels[0];
    this.flops += 2 * sizeOf(shape) * fanIn;
    const weights = this.random(weightShape, Math.sqrt((rest.activation ? 6 : 3) / fanIn));
    return this.push(op, [x], shape, { ...rest, weights, weightShape, bias: this.random(channels, 0.1) });
  }

  private push(op: Layer['op'], inputs: Layer[], shape: number[], rest: Partial<Layer> = {}): Layer {
    const unused = { weights: NONE, weightShape: [0], bias: NONE, size: 1, stride: 1, perm: [], transposeB: false };
    this.layers.push({ id: this.layers.length, op, inputs, shape, ...unused, ...rest });
    return this.output;
  }

  private random(shape: number[], bound: number): Float32Array {
    return seededValues(this.layers.length + shape.length, sizeOf(shape), -bound, bound);
  }
}

function windowed(x: Layer, stride: number, channels = x.shape[3]): number[] {
  return [1, Math.ceil(x.shape[1] / stride), Math.ceil(x.shape[2] / stride), channels];
}

/** A layer's weights with their axes in the order `perm`. */
export function permutedWeights(
  { weights, weightShape }: Layer,
  perm: number[],
): { values: Float32Array; shape: number[] } {
  const shape = perm.map((axis) => weightShape[axis]);
  const strides = perm.map((axis) => sizeOf(weightShape.slice(axis + 1)));
  const values = weights.map((_, index) => {
    let source = 0;
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      source += (index % shape[axis]) * strides[axis];
      index = Math.floor(index / shape[axis]);
    }
    return weights[source];
  });
  return { values, shape };
}

/** Maps the layers in order, each from what its inputs were mapped to. Returns the results by id. */
export function translate<T>(network: Network, ops: Record<Layer['op'], (layer: Layer, inputs: T[]) => T>): T[] {
  const results: T[] = [];
  for (const layer of network.layers)
    results.push(
      ops[layer.op](
        layer,
        layer.inputs.map(({ id }) => results[id]),
      ),
    );
  return results;
}
