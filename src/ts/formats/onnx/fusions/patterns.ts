// The chains that exporters write for a layer norm, a GELU and a hard swish. Each rule starts from a chain's last node.
import type { Editor } from '../editor';
import type { Edge, Node } from '../graph';
import { requantizer } from '../operators/quantized';
import { isFloat, isRelu6, madeBy, madeOnlyBy, operandOrders, operandWith, scaledBy, withConstant } from './matching';

/** x, if the edge is its mean along the last axis. */
function averaged(editor: Editor, edge: Edge | undefined): Edge | undefined {
  const node = madeBy(edge, 'ReduceMean');
  return node?.attributes.keepdims && editor.numberOf(node.inputs[1]) === -1 ? node.inputs[0] : undefined;
}

/** x, if the edge is its square. */
function squared(editor: Editor, edge: Edge | undefined): Edge | undefined {
  const [a, b] = madeBy(edge, 'Mul')?.inputs ?? [];
  return a && a === b ? a : operandWith(editor, edge?.producer, 'Pow', 2);
}

/** x, if the edge is it less its mean along the last axis. */
function centered(editor: Editor, edge: Edge | undefined): Edge | undefined {
  const [x, mean] = madeBy(edge, 'Sub')?.inputs ?? [];
  return x && averaged(editor, mean) === x ? x : undefined;
}

/** The dividend and divisor of a node that divides, or multiplies by a reciprocal. */
function quotientOf(editor: Editor, node: Node): Node['inputs'] {
  if (node.op !== 'Mul') return node.op === 'Div' ? node.inputs : [];
  for (const [x, factor] of operandOrders(node)) {
    const [one, divisor] = madeBy(factor, 'Div')?.inputs ?? [];
    if (editor.numberOf(one) === 1) return [x, divisor];
    if (madeBy(factor, 'Reciprocal')) return [x, factor.producer!.inputs[0]];
  }
  return [];
}

/** x / sqrt(mean(x^2) + epsilon) is an RMS norm, and a layer norm if x is centred. */
export function fuseNorm(node: Node, editor: Editor): void {
  const [x, root] = quotientOf(editor, node);
  const [variance, small] = withConstant(madeBy(madeBy(root, 'Sqrt')?.inputs[0], 'Add'));
  const base = squared(editor, averaged(editor, variance));
  const epsilon = small && editor.shapeOf(small)!.length <= 1 ? editor.numberOf(small) : undefined;
  if (!base || epsilon === undefined || !isFloat(x)) return;
  const whole = centered(editor, x);
  if (whole && whole === centered(editor, base)) editor.replace(node, 'LayerNormalization', [whole], { epsilon });
  else if (base === x) editor.replace(node, 'RMSNormalization', [x], { epsilon });
}

/** A norm takes in the vector that scales it, and a layer norm then the one that is added. */
export function absorbNormWeight(node: Node, editor: Editor): void {
  const place = ['Mul', 'Add'].indexOf(node.op) + 1;
  const [x, weight] = place ? withConstant(node) : [];
  const norm = madeOnlyBy(x, 'LayerNormalization') ?? (place === 1 ? madeOnlyBy(x, 'RMSNormalization') : undefined);
  if (!norm || norm.inputs.length !== place || editor.shapeOf(weight)!.length !== 1) return;
  editor.setInputs(norm, [...norm.inputs, weight]);
  editor.bypass(node, x!);
}

/** x, if the edge is 1 + erf(x / sqrt(2)). */
function erfGated(editor: Editor, edge: Edge | undefined): Edge | undefined {
  const erf = madeBy(operandWith(editor, edge?.producer, 'Add', 1), 'Erf');
  return scaledBy(editor, erf?.inputs[0]?.producer, Math.SQRT1_2);
}

/** x, if the edge is relu6(x + 3). */
function clipGated(editor: Editor, edge: Edge | undefined): Edge | undefined {
  const clip = edge?.producer;
  return isRelu6(editor, clip) ? operandWith(editor, clip.inputs[0]?.producer, 'Add', 3) : undefined;
}

/** x, if the node is x * gate(x) * factor, in any order of the products. */
function gatedInput(editor: Editor, node: Node, factor: number, gated: typeof erfGated): Edge | undefined {
  const inner = madeBy(scaledBy(editor, node, factor), 'Mul');
  if (inner) return operandOrders(inner).find(([x, gate]) => gated(editor, gate) === x)?.[0];
  for (const [a, b] of node.op === 'Mul' ? operandOrders(node) : []) {
    const unscaled = scaledBy(editor, a.producer, factor);
    if (unscaled && gated(editor, b) === unscaled) return unscaled;
    if (unscaled && gated(editor, unscaled) === b) return b;
  }
  return undefined;
}

export function fuseGelu(node: Node, editor: Editor): void {
  const x = gatedInput(editor, node, 0.5, erfGated);
  if (isFloat(x)) editor.replace(node, 'Gelu', [x]);
}

/** x, if the node is x * HardSigmoid(x) with the slope of a hard swish. */
function hardSigmoidGated(node: Node): Edge | undefined {
  const isGate = (x: Edge, gate: Node | undefined): boolean =>
    gate?.inputs[0] === x && Math.abs((gate.attributes.alpha as number) - 1 / 6) < 1e-7 && gate.attributes.beta === 0.5;
  return node.op === 'Mul'
    ? operandOrders(node).find(([x, gate]) => isGate(x, madeBy(gate, 'HardSigmoid')))?.[0]
    : undefined;
}

export function fuseHardSwish(node: Node, editor: Editor): void {
  const x = gatedInput(editor, node, 1 / 6, clipGated) ?? hardSigmoidGated(node);
  if (isFloat(x)) editor.replace(node, 'HardSwish', [x]);
}

/** Its scale and zero point, as far as each is one constant number. */
const parametersOf = (editor: Editor, { inputs }: Node): (number | undefined)[] => [
  editor.numberOf(inputs[1]),
  inputs[2] ? editor.numberOf(inputs[2]) : 0,
];

export function fuseRequantize(node: Node, editor: Editor): void {
  const quantize = node.op === 'DequantizeLinear' ? madeBy(node.inputs[0], 'QuantizeLinear') : undefined;
  if (!quantize) return;
  const [scale, zeroPoint] = parametersOf(editor, node);
  const [ownScale, ownZeroPoint] = parametersOf(editor, quantize);
  if (scale === undefined || zeroPoint === undefined || scale !== ownScale || zeroPoint !== ownZeroPoint) return;
  node.op = 'Requantize';
  node.operator = requantizer({ type: quantize.outputs[0].type!, scale, zeroPoint });
  editor.setInputs(node, [quantize.inputs[0]]);
}
