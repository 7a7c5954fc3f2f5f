// How a gradient is defined, and what the families share. A rule computes with ops alone, so that it has a gradient
// itself, and never reads a value, so that it can be compiled.
import { tf, type Tensor } from './core';
import { gradients, type Partials } from './tape';

export { zero } from './tape';

export type Shape = number[];
export type Rule<Attrs> = (dy: Tensor, saved: Tensor[], attrs: Attrs) => Partials | null;

/** For `define`: the rule needs the kernel's first output. */
export const OUTPUT = [true];

export const words = (text: string): string[] => text.match(/\S+/g) ?? [];
export const sizeOf = (shape: Shape): number => tf.util.sizeFromShape(shape);
export const axesOf = (x: Tensor): number[] => x.shape.map((_, axis) => axis);

/** `shape`, with another length on one axis. */
export const withLength = (shape: Shape, axis: number, length: number): Shape =>
  shape.map((own, i) => (i === axis ? length : own));

/** Also reaches the kernels that older versions of tfjs-core have no function for. */
export const kernel = (name: string, inputs: object, attrs?: object): Tensor =>
  tf.engine().runKernel(name, inputs as tf.NamedTensorMap, attrs as tf.NamedAttrMap);

export const named = (names: string, tensors: Tensor[]): tf.NamedTensorMap =>
  Object.fromEntries(words(names).map((name, i) => [name, tensors[i]]));

/** Applies a linear function, which other backends may refuse or get wrong for complex numbers. */
export const byParts = (z: Tensor, f: (part: Tensor) => Tensor): Tensor =>
  z.dtype === 'complex64' ? tf.complex(f(tf.real(z)), f(tf.imag(z))) : f(z);

/** Undoes a broadcast from `shape`, or a reshape. */
export function sumTo(x: Tensor, shape: Shape): Tensor {
  if (tf.util.arraysEqual(x.shape, shape)) return x;
  const sum = (part: Tensor): Tensor => tf.sum(part, tf.backend_util.getReductionAxes(shape, x.shape));
  return tf.reshape(x.size === sizeOf(shape) ? x : byParts(x, sum), shape);
}

/** Broadcasts to a shape of the same rank. */
export function spread(x: Tensor, shape: Shape): Tensor {
  const reps = shape.map((length, axis) => length / x.shape[axis]);
  return x.size === sizeOf(shape) ? x : tf.tile(x, reps);
}

/** `dy` times a mask, and zero where the mask is, even if `dy` is not finite there. The two broadcast. */
export function only(mask: Tensor, dy: Tensor): Tensor {
  if (tf.getKernel('MulNoNan', tf.getBackend())) return kernel('MulNoNan', { a: dy, b: mask });
  const product = tf.mul(dy, mask);
  return tf.where(tf.notEqual(mask, 0), product, tf.zerosLike(product));
}

/** The gradient of z by a function f with real coefficients is dy f'(conjugate(z)). Whole numbers become float32. */
export function conjugate(z: Tensor): Tensor {
  if (z.dtype === 'complex64') return tf.complex(tf.real(z), tf.neg(tf.imag(z)));
  return z.dtype === 'float32' ? z : tf.cast(z, 'float32');
}

export const partialsBy = (names: string[], partial: (index: number) => Tensor): Partials =>
  Object.fromEntries(names.map((name, index) => [name, () => partial(index)]));

/** The gradients of f by its arguments. It suits a rare kernel that equals a few ops, since it runs them again. */
export function through(f: (...args: Tensor[]) => Tensor, inputs: Record<string, Tensor>, dy: Tensor): Partials {
  return partialsBy(Object.keys(inputs), (index) => {
    const args = Object.values(inputs);
    const x = (args[index] = tf.clone(args[index])); // f may get the same tensor twice
    return gradients(() => f(...args), [x], dy).grads[0];
  });
}

function register(config: Omit<tf.GradConfig, 'kernelName' | 'gradFunc'>, kernels: string, rule: Rule<never>): void {
  for (const kernelName of words(kernels)) {
    // Or tfjs warns, in its debug mode.
    if (tf.getGradient(kernelName)) tf.unregisterGradient(kernelName);
    tf.registerGradient({ kernelName, ...config, gradFunc: rule as unknown as tf.GradConfig['gradFunc'] });
  }
}

/**
 * The rule gets the inputs that `saves` names, and then the saved outputs. For a kernel with several outputs, `dy` is a
 * list. The gradient of a saved input is brought to that input's shape by `sumTo`.
 */
export function define<Attrs>(kernels: string, saves: string, rule: Rule<Attrs>, outputsToSave?: boolean[]): void {
  const inputsToSave = words(saves);
  register({ inputsToSave, outputsToSave }, kernels, (dy, saved, attrs) => {
    const partials = rule(dy, saved, attrs ?? {});
    inputsToSave.forEach((name, i) => {
      const partial = partials?.[name];
      if (!partial) return;
      partials[name] = () => {
        const dx = partial();
        return dx && sumTo(dx, saved[i].shape);
      };
    });
    return partials;
  });
}

/** For a kernel whose inputs are a list. The rule gives the gradient of the input at an index. */
export function defineList<Attrs>(
  kernel: string,
  rule: (dy: Tensor, inputs: Tensor[], attrs: Attrs) => (index: number) => Tensor,
): void {
  register({ saveAllInputs: true }, kernel, (dy, inputs, attrs) => {
    const partial = rule(dy, inputs, attrs);
    return partialsBy(Object.keys(inputs), (i) => sumTo(partial(i), inputs[i].shape));
  });
}
