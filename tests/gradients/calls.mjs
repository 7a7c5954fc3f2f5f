// Makes small calls with tame values from the kernels' own generators, which cover their shapes and attributes.
import { INPUTS_WITHOUT_GRADIENT } from '../../scripts/missing-gradients.mjs';
import { generators } from '../property/generators.mjs';
import { tf } from '../support/backend.mjs';
import { Draw, seededTensor } from '../support/draw.mjs';
import { mapInputs, sizeOf, toTensor } from '../support/plain.mjs';
import { isFractional } from './differences.mjs';

const MAX_VALUES = 400;

/** The inputs whose function is not defined, or has a pole, somewhere from -2 to 2: kernels, an input and its range. */
const DOMAINS = [
  [/^(Acos|Asin|Atanh|Log1p|Tan)$/, 'x', -0.8, 0.8],
  [/^Acosh$/, 'x', 1.3, 4],
  [/^(Digamma|Inv|Lgamma|Log|Reciprocal|Rsqrt|Sqrt)$/, 'x', 0.5, 3],
  [/^(DivNoNan|Mod|RealDiv|Truncate(Div|Mod)|Xdivy|Xlog1py|Xlogy)$/, 'b', 0.5, 3],
  [/^FusedBatchNorm$/, 'variance', 0.5, 3],
  [/^Igamma/, 'b', 0.5, 20],
  [/^Pow/, 'a', 0.5, 3],
];

class SmallDraw extends Draw {
  length(max = 5, options) {
    return super.length(Math.min(max, 5), options);
  }

  shape(options = {}) {
    return super.shape({ ...options, maxSize: Math.min(options.maxSize ?? 60, 60) });
  }

  tensor(shape, dtype, options) {
    return super.tensor(shape, dtype, { ...options, special: false });
  }
}

/** The names of the inputs to differentiate by. */
const variedIn = (kernel, inputs = {}) =>
  Object.keys(inputs).filter(
    (name) => inputs[name] && isFractional(inputs[name]) && !INPUTS_WITHOUT_GRADIENT[kernel]?.[name],
  );

/** A call of the kernel, with `varied`, the names of its inputs that can have a gradient. The smallest of a few. */
export function drawCall(kernel, { gen }) {
  const draw = new SmallDraw(gen);
  let best;
  for (let tries = 0; tries < 8 && !(best?.cost <= MAX_VALUES); tries++) {
    const call = generators[kernel].call(draw);
    const varied = variedIn(kernel, call.inputs);
    const cost = varied.reduce((sum, name) => sum + sizeOf(call.inputs[name].shape), 0) || Infinity;
    if (!best || cost < best.cost) best = { ...call, varied, cost };
  }
  const [, bounded, ...range] = DOMAINS.find(([kernels]) => kernels.test(kernel)) ?? [];
  for (const name of best.varied) {
    const [min, max] = name === bounded ? range : [-2, 2];
    const { shape, dtype } = best.inputs[name];
    // Apart from the others' seeds, since equal inputs lie on the kink of a maximum.
    best.inputs[name] = seededTensor(64 * draw.int(0, 999) + best.varied.indexOf(name), shape, dtype, { min, max });
  }
  if (bounded && !best.varied.includes(bounded)) {
    best.inputs[bounded].values = best.inputs[bounded].values.map((whole) => Math.max(1, whole));
  }
  return best;
}

/** The call as a function of the varied inputs, and those inputs. Whole outputs count only if they are alone. */
export function asFunction(kernel, { inputs, attrs = {}, varied }) {
  const f = (...xs) => {
    const all = mapInputs(inputs, (plain) => xs[varied.findIndex((name) => inputs[name] === plain)] ?? toTensor(plain));
    // The cpu backend's SplitV changes its attributes.
    const outputs = [tf.engine().runKernel(kernel, all, structuredClone(attrs))].flat();
    return outputs.some(isFractional) ? outputs.filter(isFractional) : tf.sum(tf.cast(outputs[0], 'float32'));
  };
  return [f, varied.map((name) => inputs[name])];
}
