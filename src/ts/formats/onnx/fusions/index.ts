// Simplifies a graph at load: computes what follows from weights alone, and joins chains of nodes that have a kernel.
import type { Editor } from '../editor';
import { forEachNode, type Body, type Node } from '../graph';
import { isHeldAlike } from '../operators/casts';
import { codeOfType } from '../stored';
import { absorbComparison, absorbResults } from './branches';
import { fuseDynamicProduct, fuseNibbleProduct, fuseStaticProduct, gatherStoredRows } from './compact_weights';
import { absorbActivation, absorbAffineAfter, absorbAffineBefore, absorbBias } from './into_products';
import { fuseGelu, fuseHardSwish, fuseNorm, fuseRequantize, absorbNormWeight } from './patterns';

/** It may rewrite the node that it is given, and those before it. */
type Rule = (node: Node, editor: Editor) => void;

function dropIfUnused(node: Node, editor: Editor): void {
  const isUsed = node.outputs.some((edge) => edge.consumers.size > 0 || node.body.outputs.includes(edge));
  if (!isUsed) editor.remove(node);
}

function dropIfIdentity(node: Node, editor: Editor): void {
  const [x, like] = node.inputs;
  if (node.op === 'CastLike' && like!.type) editor.replace(node, 'Cast', [x], { to: codeOfType(like!.type) });
  const isIdentity =
    node.op === 'Identity' ||
    (node.op === 'Cast' && isHeldAlike(x!.type, node.outputs[0].type)) ||
    (node.op === 'Dropout' && node.inputs.length < 3 && node.outputs.length === 1);
  if (isIdentity) editor.bypass(node, x!);
}

/** Each stage goes through the whole graph. */
const STAGES: Rule[][] = [
  [dropIfUnused],
  [dropIfIdentity],
  [fuseDynamicProduct, fuseStaticProduct, fuseNibbleProduct, gatherStoredRows],
  [(node, editor) => editor.fold(node)],
  [fuseNorm, absorbNormWeight, fuseGelu, fuseHardSwish, fuseRequantize],
  [absorbAffineAfter, absorbBias, absorbActivation],
  [absorbAffineBefore, absorbComparison],
  // It comes last, since it leaves outputs that no node consumes.
  [absorbResults],
];

export function simplify(body: Body, editor: Editor): void {
  for (const rules of STAGES) {
    forEachNode(body, (node) => {
      for (const rule of rules) if (!node.isRemoved) rule(node, editor);
    });
  }
}
