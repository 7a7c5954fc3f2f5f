// Runs a Network with the ops that a converted model would call, freeing each tensor after its last use.
import type { Tensor, Tensor4D } from '@tensorflow/tfjs-core';
import type { Tf } from '../values';
import type { Layer, Network } from './network';

export function toTfjs(tf: Tf, network: Network): (inputs: Tensor[]) => Tensor {
  const weights = network.layers.map((layer) => tf.tensor(layer.weights, layer.weightShape));
  const biases = network.layers.map((layer) => tf.tensor(layer.bias));
  const [half, one, rootHalf, epsilon] = [0.5, 1, Math.SQRT1_2, 1e-5].map((value) => tf.scalar(value));
  const convolve = (op: typeof tf.fused.depthwiseConv2d, { id, stride, activation }: Layer, x: Tensor): Tensor =>
    op({
      x: x as Tensor4D,
      filter: weights[id] as Tensor4D,
      bias: biases[id],
      strides: stride,
      pad: 'same',
      activation,
    });

  const ops: Record<Layer['op'], (layer: Layer, inputs: Tensor[]) => Tensor> = {
    add: ({ activation }, [a, b]) => (activation ? tf[activation](tf.add(a, b)) : tf.add(a, b)),
    conv: (layer, [x]) => convolve(tf.fused.conv2d, layer, x),
    dense: ({ id }, [a]) => tf.fused.matMul({ a, b: weights[id], bias: biases[id] }),
    depthwise: (layer, [x]) => convolve(tf.fused.depthwiseConv2d, layer, x),
    gelu: (_, [x]) => tf.mul(tf.mul(x, half), tf.add(tf.erf(tf.mul(x, rootHalf)), one)),
    globalMean: (_, [x]) => tf.mean(x, [1, 2]),
    input: (_, [x]) => tf.clone(x),
    layerNorm: ({ id }, [x]) => {
      const centred = tf.sub(x, tf.mean(x, -1, true));
      const scale = tf.rsqrt(tf.add(tf.mean(tf.square(centred), -1, true), epsilon));
      return tf.add(tf.mul(tf.mul(centred, scale), weights[id]), biases[id]);
    },
    matMul: ({ transposeB }, [a, b]) => tf.matMul(a, b, false, transposeB),
    maxPool: ({ size, stride }, [x]) => tf.maxPool(x as Tensor4D, size, stride, 'same'),
    reshape: ({ shape }, [x]) => tf.reshape(x, shape),
    scale: ({ id }, [x]) => tf.mul(x, weights[id]),
    softmax: (_, [x]) => tf.softmax(x),
    transpose: ({ perm }, [x]) => tf.transpose(x, perm),
  };
  const lastUser = new Map(network.layers.flatMap((layer) => layer.inputs.map((input) => [input, layer])));

  return (inputs) => {
    const results: Tensor[] = [];
    for (const layer of network.layers) {
      results.push(
        tf.tidy(() => ops[layer.op](layer, layer.op === 'input' ? inputs : layer.inputs.map(({ id }) => results[id]))),
      );
      for (const input of layer.inputs) if (lastUser.get(input) === layer) results[input.id].dispose();
    }
    return results[network.output.id];
  };
}
