// The gradients of matMul and einsum.
import { tf, type Tensor } from './core';
import { defineFused } from './fused';
import { conjugate, define, defineList, kernel, sizeOf, spread, type Rule } from './rule';

const byFactors: Rule<{ transposeA?: boolean; transposeB?: boolean }> = (dy, saved, { transposeA, transposeB }) => {
  const [a, b] = saved.slice(0, 2).map(conjugate);
  return {
    a: () => (transposeA ? tf.matMul(b, dy, transposeB, true) : tf.matMul(dy, b, false, !transposeB)),
    b() {
      // With one b for a whole batch, the product itself sums over the batch.
      const stacks = !transposeA && sizeOf(b.shape.slice(0, -2)) === 1;
      const [left, right] = [a, dy].map((x) => (stacks && x.rank > 2 ? tf.reshape(x, [-1, x.shape[x.rank - 1]]) : x));
      return transposeB ? tf.matMul(right, left, true, transposeA) : tf.matMul(left, right, !transposeA, false);
    },
  };
};

/** A label for each axis. Those of an ellipsis count from its end, as broadcasting does. */
function labelsOf(term: string, rank: number): string[] {
  const [before, after = ''] = term.split('...');
  const elided = rank - before.length - after.length;
  return [...before, ...Array.from({ length: elided }, (_, i) => `.${elided - i}`), ...after];
}

/** Another einsum, with dy in the place of one operand. It leaves out the axes of length 1, which may broadcast. */
function byOperand(dy: Tensor, inputs: Tensor[], equation: string, index: number): Tensor {
  const terms = equation.replace(/\s/g, '').split(/,|->/);
  const tensors = [...inputs, dy];
  const labels = tensors.map((x, i) => labelsOf(terms[i], x.rank));
  const others = tensors.map((_, i) => i).filter((i) => i !== index);
  const given = others.map((i) => labels[i].filter((_, axis) => tensors[i].shape[axis] > 1));
  const known = [...new Set(given.flat())];
  const spell = (term: string[]): string => String.fromCharCode(...term.map((label) => 65 + known.indexOf(label)));

  const { shape } = inputs[index];
  const kept = labels[index].map((label, axis) => (known.includes(label) ? shape[axis] : 1));
  const wanted = labels[index].filter((_, axis) => kept[axis] > 1);
  const operands = others.map((i) => tf.squeeze(i < inputs.length ? conjugate(inputs[i]) : dy));
  const sums = kernel('Einsum', operands, { equation: `${given.map(spell)}->${spell(wanted)}` });
  return spread(tf.reshape(sums, kept), shape);
}

export function defineProducts(): void {
  define('BatchMatMul', 'a b', byFactors);
  defineFused('_FusedMatMul', 'a b', byFactors);
  defineList<{ equation: string }>('Einsum', (dy, inputs, attrs) => (i) => byOperand(dy, inputs, attrs.equation, i));
}
