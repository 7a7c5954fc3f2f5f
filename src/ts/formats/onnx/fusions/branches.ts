// Takes away the nodes before and after an If, each of which would be a stretch of its own.
import type { Editor } from '../editor';
import type { Node } from '../graph';
import { MODEL_RESULT } from '../operators/control';
import { madeBy } from './matching';

/** An If on whether a number equals a constant, such as a sample rate, reads that number itself. */
export function absorbComparison(node: Node, editor: Editor): void {
  const operands = node.op === 'If' ? madeBy(node.inputs[0], 'Equal')?.inputs : undefined;
  if (operands?.some((edge) => editor.numberOf(edge) !== undefined)) editor.setInputs(node, operands);
}

/** The branches of an If make the model's outputs themselves. */
export function absorbResults(node: Node): void {
  if (node.op !== 'If') return;
  node.outputs = node.outputs.map((edge, i) => {
    const [result] = edge.consumers;
    if (edge.consumers.size !== 1 || result.operator !== MODEL_RESULT || result.body !== node.body) return edge;
    for (const branch of node.subgraphs) branch.outputs[i].producer!.operator = MODEL_RESULT;
    result.isRemoved = true;
    return result.outputs[0];
  });
}
