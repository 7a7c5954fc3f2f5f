// Moves what stands around a convolution or a product into its weights, its bias and its activation.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { Editor } from '../editor';
import { isConstant, type Edge, type Node } from '../graph';
import {
  add,
  addIfAny,
  along,
  broadcastTo,
  divide,
  multiply,
  negate,
  reduce,
  reshape,
  sqrt,
  subtract,
} from '../kernels';
import type { Activation } from '../operators/products';
import { sameNumbers, sizeOf, span } from '../values';
import { isFloat, isRelu6, madeOnlyBy, withConstant } from './matching';

/** x * gain + offset, from the constants `sources`. Each is one number, or one for each channel. */
interface Affine {
  x: Edge;
  sources: Edge[];
  gain?(...sources: Tensor[]): Tensor;
  offset?(...sources: Tensor[]): Tensor;
}

const ofArithmetic = new Map<string, Pick<Affine, 'gain' | 'offset'>>([
  ['Add', { offset: (c) => c }],
  ['Div', { gain: (c) => divide(1, c) }],
  ['Mul', { gain: (c) => c }],
  ['Sub', { offset: negate }],
]);

function affineOf(node: Node): Affine | undefined {
  if (node.op === 'BatchNormalization') {
    const [x, ...sources] = node.inputs as Edge[];
    const gain = (...[scale, , , variance]: Tensor[]): Tensor =>
      divide(scale, sqrt(add(variance, node.attributes.epsilon as number)));
    const offset = (...parts: Tensor[]): Tensor => subtract(parts[1], multiply(parts[2], gain(...parts)));
    return sources.every(isConstant) ? { x, sources, gain, offset } : undefined;
  }
  const [x, constant] = ofArithmetic.has(node.op) ? withConstant(node) : [];
  return x && { x, sources: [constant!], ...ofArithmetic.get(node.op) };
}

/** Whether the constants of `node` vary along the channels at most, and leave the shape of an image as it is. */
function isPerChannel(editor: Editor, node: Node, { sources }: Affine, rank: number, channels: number): boolean {
  return sources.every((source) => {
    const shape = editor.shapeOf(source)!;
    if (!isFloat(source) || shape.length > rank) return false;
    if (node.op === 'BatchNormalization') return sameNumbers(shape, [channels]);
    // A gain of 0 or infinity would not reach every element as it does in the graph.
    if (sizeOf(shape) === 1)
      return Number.isFinite(editor.numberOf(source)) && (node.op !== 'Div' || editor.numberOf(source) !== 0);
    return sizeOf(shape) === channels && shape[shape.length - rank + 1] === channels;
  });
}

/** The shape of its filter, if that and the bias are constants that fit each other. `axis` is that of the output channels. */
function constantFilter(
  editor: Editor,
  { inputs: [, filter, bias], ending }: Node,
  axis: number,
): number[] | undefined {
  const shape = editor.shapeOf(filter);
  const fits =
    shape &&
    shape.length >= 3 &&
    sizeOf(shape) > 0 &&
    isFloat(filter) &&
    (!bias || sameNumbers(editor.shapeOf(bias) ?? [], [shape[axis]]));
  return fits && !ending ? shape : undefined;
}

const flat = (x: Tensor): Tensor => reshape(x, [x.size]);

/** A batch norm, or arithmetic with a constant, after a convolution. */
export function absorbAffineAfter(node: Node, editor: Editor): void {
  const affine = affineOf(node);
  const conv = madeOnlyBy(affine?.x, 'Conv') ?? madeOnlyBy(affine?.x, 'ConvTranspose');
  if (!affine || !conv || (conv.op === 'ConvTranspose' && conv.attributes.group !== 1)) return;
  const axis = conv.op === 'Conv' ? 0 : 1;
  const shape = constantFilter(editor, conv, axis);
  if (!shape || !isPerChannel(editor, node, affine, shape.length, shape[axis])) return;
  const { sources, gain, offset } = affine;
  const [x, filter, bias] = conv.inputs;
  const scaledFilter =
    gain &&
    editor.derive([filter, ...sources], (w, ...parts) => multiply(w, reshape(gain(...parts), along(axis, w.rank))));
  const newBias = (b: Tensor | undefined, ...parts: Tensor[]): Tensor => {
    const scaledBias = b && gain ? multiply(b, flat(gain(...parts))) : b;
    return offset ? broadcastTo(addIfAny(flat(offset(...parts)), scaledBias), [shape[axis]]) : scaledBias!;
  };
  editor.setInputs(conv, [
    x,
    scaledFilter ?? filter,
    bias || offset ? editor.derive([bias, ...sources], newBias) : undefined,
  ]);
  editor.bypass(node, affine.x);
}

/**
 * A factor or term of one number before a convolution. The term must stay where there is padding, which it would not
 * reach, but a factor before it still moves: s x + t is s (x + t / s).
 */
export function absorbAffineBefore(conv: Node, editor: Editor): void {
  const shape = conv.op === 'Conv' ? constantFilter(editor, { ...conv, ending: undefined }, 0) : undefined;
  if (!shape) return;
  const scalarOperands = (edge: Edge | undefined, op: string): [Edge, number] | undefined => {
    const [x, constant] = withConstant(madeOnlyBy(edge, op));
    const number = constant && editor.shapeOf(constant)!.length <= 1 ? editor.numberOf(constant) : undefined;
    return Number.isFinite(number) && number !== 0 && isFloat(x) ? [x!, number!] : undefined;
  };
  const [input, filter, bias] = conv.inputs;
  const [beforeTerm = input, term] = scalarOperands(input, 'Add') ?? [];
  const [beforeFactor, factor] = scalarOperands(beforeTerm, 'Mul') ?? [];
  if (!factor) return;

  const { auto_pad, pads } = conv.attributes as { auto_pad: string; pads?: number[] };
  const scaledFilter = editor.derive([filter], (w) => multiply(w, factor));
  if (term && (auto_pad.startsWith('SAME') || pads?.some(Boolean))) {
    const sum = input!.producer!;
    editor.setInputs(sum, [beforeFactor, editor.derive([withConstant(sum)[1]], (t) => divide(t, factor))]);
    editor.setInputs(conv, [input, scaledFilter, bias]);
    return;
  }
  const shifted =
    term && editor.derive([filter, bias], (w, b) => addIfAny(multiply(reduce('Sum', w, span(1, w.rank)), term), b));
  editor.setInputs(conv, [beforeFactor, scaledFilter, shifted || bias]);
}

/** A vector that is added to a product with a matrix of weights. */
export function absorbBias(node: Node, editor: Editor): void {
  const [x, bias] = node.op === 'Add' ? withConstant(node) : [];
  const matMul = madeOnlyBy(x, 'MatMul');
  const weights = editor.shapeOf(matMul?.inputs[1]);
  if (!matMul || matMul.inputs.length > 2 || matMul.ending || weights?.length !== 2) return;
  if (!isFloat(bias) || !sameNumbers(editor.shapeOf(bias)!, [weights[1]])) return;
  editor.setInputs(matMul, [...matMul.inputs, bias]);
  editor.bypass(node, x!);
}

function activationOf(node: Node, editor: Editor): Activation | undefined {
  if (node.op === 'Relu') return { activation: 'relu' };
  if (node.op === 'LeakyRelu') return { activation: 'leakyrelu', leakyreluAlpha: node.attributes.alpha as number };
  return isRelu6(editor, node) ? { activation: 'relu6' } : undefined;
}

const HOSTS = ['Conv', 'ConvTranspose', 'Gemm', 'MatMul'];

export function absorbActivation(node: Node, editor: Editor): void {
  const ending = activationOf(node, editor);
  const x = node.inputs[0]!;
  const host = ending && HOSTS.map((op) => madeOnlyBy(x, op)).find(Boolean);
  if (!host || host.ending || !isFloat(x)) return;
  host.ending = ending;
  editor.bypass(node, x);
}
