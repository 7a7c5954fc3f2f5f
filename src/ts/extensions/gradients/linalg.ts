// The gradients of matMul and einsum.
import { tf, type Tensor } from './core';
import { defineFused } from './fused';
import { conjugate, define, defineList, kernel, sizeOf, spread, sumTo, type Rule } from './rule';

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

/**
 * Another einsum, with dy in the place of one operand. It gets only the axes that two tensors share. The rest may
 * broadcast, and other backends drop an operand when they sum over an axis that it lacks.
 */
function byOperand(dy: Tensor, inputs: Tensor[], equation: string, index: number): Tensor {
  const tensors = [...inputs, dy];
  const terms = equation.replace(/\s/g, '').split(/,|->/);
  const labels = tensors.map((x, i) => labelsOf(terms[i], x.rank));
  const long = tensors.flatMap(({ shape }, i) => labels[i].filter((_, axis) => shape[axis] > 1));
  const isShared = (label: string): boolean => long.indexOf(label) < long.lastIndexOf(label);
  const shapes = tensors.map(({ shape }, i) => shape.map((length, axis) => (isShared(labels[i][axis]) ? length : 1)));
  const spell = (i: number): string =>
    String.fromCharCode(...labels[i].flatMap((label, axis) => (shapes[i][axis] > 1 ? 65 + long.indexOf(label) : [])));

  const others = [...tensors.keys()].filter((i) => i !== index);
  const operands = others.map((i) => tf.squeeze(sumTo(inputs[i] ? conjugate(inputs[i]) : dy, shapes[i])));
  const sums = kernel('Einsum', operands, { equation: `${others.map(spell)}->${spell(index)}` });
  return spread(tf.reshape(sums, shapes[index]), inputs[index].shape);
}

export function defineProducts(): void {
  define('BatchMatMul', 'a b', byFactors);
  defineFused('_FusedMatMul', 'a b', byFactors);
  defineList<{ equation: string }>('Einsum', (dy, inputs, attrs) => (i) => byOperand(dy, inputs, attrs.equation, i));
}
