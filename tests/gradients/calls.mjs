// Makes small calls with tame values from the kernels' own generators, which cover their shapes and attributes.
import { INPUTS_WITHOUT_GRADIENT } from '../../scripts/missing-gradients.mjs';
import { generators } from '../property/generators.mjs';
import { tf } from '../support/backend.mjs';
import { Draw, seededTensor } from '../support/draw.mjs';
import { mapInputs, sizeOf, toTensor } from '../support/plain.mjs';
import { isFractional } from './differences.mjs';

const MAX_VALUES = 400;
const POSITIVE = [0.5, 3];
const WITHIN_ONE = [-0.8, 0.8];

/** The ranges of the inputs whose function is not defined, or has a pole, somewhere from -2 to 2. */
const DOMAINS = {
  Acos: { x: WITHIN_ONE },
  Acosh: { x: [1.3, 4] },
  Asin: { x: WITHIN_ONE },
  Atanh: { x: WITHIN_ONE },
  Digamma: { x: POSITIVE },
  DivNoNan: { b: POSITIVE },
  FusedBatchNorm: { variance: POSITIVE },
  Igamma: { b: [0.5, 20] },
  Igammac: { b: [0.5, 20] },
  Inv: { x: POSITIVE },
  Lgamma: { x: POSITIVE },
  Log: { x: POSITIVE },
  Log1p: { x: [-0.5, 3] },
  Mod: { b: POSITIVE },
  Pow: { a: POSITIVE },
  PowDerivative: { a: POSITIVE },
  RealDiv: { b: POSITIVE },
  Reciprocal: { x: POSITIVE },
  Rsqrt: { x: POSITIVE },
  Sqrt: { x: POSITIVE },
  Tan: { x: [-1.1, 1.1] },
  TruncateDiv: { b: POSITIVE },
  TruncateMod: { b: POSITIVE },
  Xdivy: { b: POSITIVE },
  Xlog1py: { b: POSITIVE },
  Xlogy: { b: POSITIVE },
};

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
  for (const name of best.varied) {
    const [min, max] = DOMAINS[kernel]?.[name] ?? [-2, 2];
    const { shape, dtype } = best.inputs[name];
    // Apart from the others' seeds, since equal inputs lie on the kink of a maximum.
    best.inputs[name] = seededTensor(64 * draw.int(0, 999) + best.varied.indexOf(name), shape, dtype, { min, max });
  }
  for (const name of Object.keys(DOMAINS[kernel] ?? {}).filter((name) => !best.varied.includes(name))) {
    best.inputs[name].values = best.inputs[name].values.map((whole) => Math.max(1, whole));
  }
  return best;
}

/** The call as a function of the varied inputs, and those inputs. Whole outputs count only if they are alone. */
export function asFunction(kernel, { inputs, attrs = {}, varied }) {
  const f = (...xs) => {
    const all = mapInputs(inputs, (plain) => xs[varied.findIndex((name) => inputs[name] === plain)] ?? toTensor(plain));
    const outputs = [tf.engine().runKernel(kernel, all, attrs)].flat();
    return outputs.some(isFractional) ? outputs.filter(isFractional) : tf.sum(tf.cast(outputs[0], 'float32'));
  };
  return [f, varied.map((name) => inputs[name])];
}
