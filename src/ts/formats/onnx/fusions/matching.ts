// What the rules ask about a node's neighbours.
import type { Editor } from '../editor';
import { isConstant, type Edge, type Node } from '../graph';

/** The node of this operator that makes an edge as its first output. */
export function madeBy(edge: Edge | undefined, op: string): Node | undefined {
  const node = edge?.producer;
  return node?.op === op && !node.isRemoved && node.outputs[0] === edge ? node : undefined;
}

/** The same, if one node alone uses the edge, and lies in the same graph. */
export function madeOnlyBy(edge: Edge | undefined, op: string): Node | undefined {
  const [consumer] = edge?.consumers ?? [];
  const isAlone = edge?.consumers.size === 1 && consumer.body === edge.body;
  return isAlone && consumer.inputs.indexOf(edge) === consumer.inputs.lastIndexOf(edge) ? madeBy(edge, op) : undefined;
}

export const isFloat = (edge: Edge | undefined): boolean => Boolean(edge?.type?.includes('float'));

/** A node's two operands in each order that gives its result. */
export function operandOrders({ op, inputs: [a, b] }: Node): [Edge, Edge][] {
  if (op === 'Add' || op === 'Mul')
    return [
      [a!, b!],
      [b!, a!],
    ];
  return [[a!, b!]];
}

/** The operands of a binary node, if just the second is a constant or they can be swapped to make it so. */
export const withConstant = (node: Node | undefined): [Edge, Edge] | [] =>
  (node && operandOrders(node).find(([x, constant]) => isConstant(constant) && !isConstant(x))) ?? [];

/** Whether an edge is a scalar near this number. A float16 has three digits. */
export function isNumber(editor: Editor, edge: Edge | undefined, number: number): boolean {
  if (editor.shapeOf(edge)?.length !== 0) return false;
  return Math.abs(editor.numberOf(edge)! - number) <= (edge!.type === 'float16' ? 5e-4 : 1e-6) * Math.abs(number);
}

/** x, if the node computes `x op number`. */
export function operandWith(editor: Editor, node: Node | undefined, op: string, number: number): Edge | undefined {
  const [x, constant] = node?.op === op ? withConstant(node) : [];
  return isNumber(editor, constant, number) ? x : undefined;
}

/** x, if the node multiplies or divides it so. */
export const scaledBy = (editor: Editor, node: Node | undefined, factor: number): Edge | undefined =>
  operandWith(editor, node, 'Mul', factor) ?? operandWith(editor, node, 'Div', 1 / factor);

export const isRelu6 = (editor: Editor, node: Node | undefined): node is Node =>
  node?.op === 'Clip' && editor.numberOf(node.inputs[1]) === 0 && editor.numberOf(node.inputs[2]) === 6;
