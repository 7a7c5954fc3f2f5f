// The bias and activation that TensorFlow's optimiser fuses into a product or convolution.
import type { fused } from '@tensorflow/tfjs-core';
import type { AttrName } from './attrs';
import { perChannel, tf, type Attrs, type Tensor } from './node';

/** The options of tfjs's fused ops. */
export interface Fusion {
  bias?: Tensor;
  activation: fused.Activation;
  preluActivationWeights?: Tensor;
  leakyreluAlpha: number;
}

/** `epsilon` belongs to a fused batch norm, which is refused. */
export const FUSION_ATTRS: AttrName[] = ['epsilon', 'fused_ops', 'leakyrelu_alpha', 'num_args'];

const FUSABLE = /^(elu|leakyrelu|linear|prelu|relu6?|sigmoid)$/;

/** x times the normal distribution function, which `odd` gives on the scale from -1 to 1. */
const gelu = (x: Tensor, odd: Tensor): Tensor => tf.mul(tf.mul(x, 0.5), tf.add(odd, 1));

/** The activations that tfjs cannot fuse, and that therefore run afterwards. */
const SEPARATE: Record<string, ((x: Tensor) => Tensor) | undefined> = {
  geluapproximate: (x) => gelu(x, tf.tanh(tf.mul(tf.add(x, tf.mul(tf.pow(x, 3), 0.044715)), Math.sqrt(2 / Math.PI)))),
  geluexact: (x) => gelu(x, tf.erf(tf.mul(x, Math.SQRT1_2))),
  tanh: (x) => tf.tanh(x),
};

/** Runs `op` with the node's `fused_ops`, whose tensors are `args`. */
export function withFusion(args: Tensor[], attrs: Attrs, op: (fusion: Fusion) => Tensor): Tensor {
  const names = attrs.fused_ops?.filter((name) => name !== 'noop') ?? [];
  const hasBias = names[0] === 'biasadd';
  const activation = names.slice(+hasBias).join() || 'linear';
  const afterwards = SEPARATE[activation];
  if (!afterwards && !FUSABLE.test(activation)) throw new Error(`the fused ops [${names}] are not supported`);
  const isPrelu = activation === 'prelu';
  if (args.length < +hasBias + +isPrelu) throw new Error(`an input of the fused ops [${names}] is missing`);
  const result = op({
    bias: hasBias ? args[0] : undefined,
    activation: afterwards ? 'linear' : (activation as fused.Activation),
    preluActivationWeights: isPrelu ? args[+hasBias] : undefined,
    leakyreluAlpha: attrs.leakyrelu_alpha ?? 0.2,
  });
  return afterwards?.(result) ?? result;
}

/** The same arithmetic as ops of their own. */
export function applyFusion(x: Tensor, fusion: Fusion, attrs: Attrs): Tensor {
  const [bias, slopes] = [fusion.bias, fusion.preluActivationWeights].map((t) => t && perChannel(t, x.rank, attrs));
  return tf.backend_util.applyActivation(bias ? tf.add(x, bias) : x, fusion.activation, slopes, fusion.leakyreluAlpha);
}
