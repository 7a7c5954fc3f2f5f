// Takes the place of the engine's backward pass. That of tfjs-core refuses complex gradients and absent inputs, builds
// its zeros in JavaScript, and loses the link from a saved output to its op, which second derivatives need.
import { tf, type Tensor } from './core';

/** For each input that has a gradient, a function that gives it, or nothing if it is zero. */
export type Partials = Record<string, () => Tensor | undefined>;

/** The gradient by an input that lends only its shape, or that changes the result only in steps. */
export const zero = (): undefined => undefined;

/** A kernel's input may be absent, or a list. */
type Operand = Tensor | Tensor[] | undefined;

interface TapeNode {
  kernelName?: string;
  inputs: Record<string, Operand>;
  outputs: Tensor[];
  saved?: Operand[];
  /** Gives null if the op is constant between its steps. */
  gradient?: (dys: Tensor[]) => Partials | null;
}

type Engine = ReturnType<typeof tf.engine>;

interface Internals extends Pick<Engine, 'customGrad' | 'gradients' | 'isTapeOn'> {
  state: { activeScope: { id: number; name: string } | null; activeTape: TapeNode[] | null; gradientDepth: number };
  addTapeNode(kernelName: string, inputs: object, outputs: Tensor[], ...rest: unknown[]): void;
  clone(x: Tensor): Tensor;
  saveTensorsForBackwardMode(tensors: Operand[]): Operand[];
  startTape(): void;
  endTape(): void;
}

const internals = (): Internals => tf.engine() as unknown as Internals;

/**
 * The scopes of the ops of tfjs-core whose own customGrad is wrong or incomplete. Under a tape they run without it,
 * so that their kernels' gradients serve.
 */
const UNWRAPPED = /^(fused(Conv2d|DepthwiseConv2d|MatMul)|logSigmoid)__op$/;

/** This one has a faster rule under its scope's name, which serves unless a second derivative may follow. */
export const CROSS_ENTROPY = 'softmaxCrossEntropy__op';

/** The tape takes a tensor and the clones that it saves of it for one. */
const keyOf = (x: Operand): number => (x as { original?: number })?.original ?? (x as Tensor)?.id;

const isFractional = ({ dtype }: Tensor): boolean => dtype === 'float32' || dtype === 'complex64';

/** The gradient by a real tensor is float32, and by a complex one dL/d(real) + i dL/d(imag). */
function asGradientOf(x: Tensor, dx: Tensor): Tensor {
  const dtype = x.dtype === 'complex64' ? x.dtype : 'float32';
  return dx.dtype === dtype ? dx : tf.cast(dx, dtype);
}

const filled = (x: Tensor, value: number): Tensor => asGradientOf(x, tf.fill(x.shape, value));

/** The gradients so far, by key. null is a zero: the tensor leads to the result, but does not change it. */
type Totals = Map<number, Tensor | null>;

function partialOf({ kernelName }: TapeNode, partials: Partials, name: string, x: Tensor): Tensor | undefined {
  const refuse = (cause: string): never => {
    throw new Error(`Cannot compute gradient of ${kernelName} by its input ${name}: ${cause}`);
  };
  if (!partials[name] && isFractional(x)) refuse('it has none');
  const dx = partials[name]?.();
  if (dx && !(isFractional(dx) && tf.util.arraysEqual(dx.shape, x.shape))) {
    refuse(`it is ${dx.dtype} [${dx.shape}], not float32 [${x.shape}]`);
  }
  return dx && asGradientOf(x, dx);
}

/** Moves the totals of a node's outputs to those of its inputs that `varies` holds. Returns the new totals. */
function passBack(node: TapeNode, varies: Set<number>, totals: Totals): Tensor[] {
  const dys = node.outputs.map((y) => totals.get(keyOf(y)));
  for (const y of node.outputs) totals.delete(keyOf(y));
  let partials: Partials | null = null;
  if (dys.some(Boolean)) {
    if (!node.gradient) throw new Error(`Cannot compute gradient: gradient function not found for ${node.kernelName}.`);
    partials = node.gradient(dys.map((dy, i) => dy ?? filled(node.outputs[i], 0)));
  }
  const made: Tensor[] = [];
  const spent = [...dys];
  for (const name in node.inputs) {
    const x = node.inputs[name] as Tensor;
    if (!varies.has(keyOf(x))) continue;
    const dx = partials && x.size > 0 && partialOf(node, partials, name, x);
    let total = totals.get(keyOf(x)) ?? null;
    if (dx) {
      const before = total;
      // A total will be freed, so it must be a tensor that nothing else holds.
      const isFree = dx.scopeId === internals().state.activeScope!.id && !made.includes(dx);
      made.push((total = before ? tf.add(before, dx) : isFree ? dx : tf.clone(dx)));
      spent.push(before);
    }
    totals.set(keyOf(x), total);
  }
  // An application's gradient function may have kept its `dy`.
  tf.dispose(spent.filter((total) => total && !total.kept) as Tensor[]);
  return made;
}

/** The gradient by each of `xs`, or undefined for one that does not lead to `y`. */
function backward(tape: TapeNode[], xs: Tensor[], y: Tensor, dy: Tensor | undefined): Tensor[] {
  const engine = internals();
  const varies = new Set(xs.map(keyOf));
  const nodes = tape.filter(
    ({ inputs, outputs }) =>
      Object.values(inputs).some((x) => varies.has(keyOf(x))) && outputs.map((x) => varies.add(keyOf(x))),
  );
  const totals: Totals = new Map([[keyOf(y), y.size === 0 ? null : dy ? asGradientOf(y, tf.clone(dy)) : filled(y, 1)]]);
  for (const node of nodes.reverse()) {
    if (node.outputs.some((x) => totals.has(keyOf(x)))) tf.tidy(() => passBack(node, varies, totals));
    if (engine.state.gradientDepth === 0) tf.dispose(node.saved);
  }
  return xs.map((x) => {
    if (!totals.has(keyOf(x))) return undefined as never;
    const dx = totals.get(keyOf(x)) ?? filled(x, 0);
    // Whatever leads to y leads to dx, so that the second derivative of a linear function is zero and not an error.
    const gradient = ([ddx]: Tensor[]): Partials => ({ dx: () => ddx, y: zero, dy: zero });
    if (engine.isTapeOn()) engine.state.activeTape!.push({ inputs: { dx, y, dy }, outputs: [dx], gradient });
    return dx;
  });
}

/** What `tf.grad`, its siblings and the optimizers call. They report an input that does not lead to the result. */
export function gradients<T extends Tensor>(f: () => T, xs: Tensor[], dy?: T): { value: T; grads: Tensor[] } {
  tf.util.assert(!dy || isFractional(dy), () => `Cannot compute gradient: dy is ${dy!.dtype}, not float32`);
  const engine = internals();
  const { state } = engine;
  engine.startTape();
  const tape = state.activeTape!;
  const start = tape.length;
  try {
    let value: T;
    try {
      value = tf.tidy(f);
    } finally {
      engine.endTape();
    }
    tf.util.assert(!!value?.dataId, () => 'Cannot compute gradient: f must return a tensor');
    return { value, grads: tf.tidy(() => backward(tape.slice(start), xs, value, dy)) };
  } finally {
    if (state.gradientDepth === 0) {
      for (const { saved } of tape) tf.dispose(saved);
      state.activeTape = null;
    }
  }
}

export function takeOverTape(): void {
  const engine = internals();
  const customGrad = engine.customGrad.bind(engine);
  const addTapeNode = engine.addTapeNode.bind(engine);
  const save = (x: Operand): Operand => (Array.isArray(x) ? (x.map(save) as Tensor[]) : x && tf.keep(engine.clone(x)));
  engine.gradients = gradients;
  // An op returns the very list of outputs that the tape gets, and its caller may reorder it.
  engine.addTapeNode = (name, inputs, outputs, ...rest) => addTapeNode(name, inputs, [...outputs], ...rest);
  // The engine clones only what it saves for a gradient.
  engine.clone = (x) => Object.assign(tf.engine().runKernel<Tensor>('Identity', { x }), { original: keyOf(x) });
  engine.saveTensorsForBackwardMode = (tensors) => tensors.map(save);
  engine.customGrad = (f) => {
    const { activeScope, gradientDepth } = engine.state;
    const scope = activeScope?.name ?? '';
    const unwraps = scope === CROSS_ENTROPY ? gradientDepth > 1 : gradientDepth > 0 && UNWRAPPED.test(scope);
    return unwraps ? (...inputs) => f(...inputs, () => {}).value : customGrad(f);
  };
}
