// Einsum. The kernel takes two operands with distinct labels and a written result, so this reduces an equation to that.
import type { Tensor } from '@tensorflow/tfjs-core';
import { gather, kernel, positions, reshape, transpose } from '../kernels';
import { plain } from '../layout';
import { operator, required, TEXT, type Operators } from '../operator';
import { ensure, span } from '../values';

interface Term {
  tensor: Tensor;
  labels: string[];
}

/** For the axes that an ellipsis stands for, from the last one back. They are not letters, which equations use. */
const BATCH_LABELS = '0123456789#$%&@';

const batchLabels = (count: number): string => [...BATCH_LABELS.slice(0, Math.max(count, 0))].reverse().join('');

/** Takes the diagonal wherever a label repeats. */
function withDistinctLabels({ tensor, labels }: Term): Term {
  const second = labels.findIndex((label, axis) => labels.indexOf(label) < axis);
  if (second < 0) return { tensor, labels };
  const first = labels.indexOf(labels[second]);
  const length = tensor.shape[first];
  ensure(length === tensor.shape[second], `the axes of the label ${labels[first]} differ in length`);
  const others = span(0, tensor.rank).filter((axis) => axis !== first && axis !== second);
  const squares = reshape(transpose(tensor, [...others, first, second]), [
    ...others.map((axis) => tensor.shape[axis]),
    length * length,
  ]);
  const diagonal = gather(squares, positions(length, 0, 1, length + 1), others.length);
  return withDistinctLabels({ tensor: diagonal, labels: [...others, first].map((axis) => labels[axis]) });
}

/** Drops each axis of length 1 that is longer in another term, and so broadcasts. */
function withoutBroadcasts({ tensor, labels }: Term, terms: Term[]): Term {
  const isLonger = (label: string): boolean =>
    terms.some((term) => (term.tensor.shape[term.labels.indexOf(label)] ?? 1) !== 1);
  const stays = (_: unknown, axis: number): boolean => tensor.shape[axis] !== 1 || !isLonger(labels[axis]);
  return { tensor: reshape(tensor, tensor.shape.filter(stays)), labels: labels.filter(stays) };
}

function contract(terms: Term[], labels: string[]): Term {
  const equation = `${terms.map((term) => term.labels.join('')).join()}->${labels.join('')}`;
  return {
    tensor: kernel(
      'Einsum',
      terms.map(({ tensor }) => tensor),
      { equation },
    ),
    labels,
  };
}

function einsum(equation: string, tensors: Tensor[]): Tensor {
  const [left, right] = equation.replace(/\s/g, '').split('->');
  const texts = left.split(',');
  ensure(texts.length === tensors.length, `the equation ${equation} does not have ${tensors.length} operands`);
  const elided = texts.map((text, i) => (text.includes('...') ? tensors[i].rank - text.length + 3 : 0));
  const given = texts.map((text, i) => {
    const labels = [...text.replace('...', () => batchLabels(elided[i]))];
    ensure(labels.length === tensors[i].rank, () => `the term ${text} does not fit the shape [${tensors[i].shape}]`);
    return withDistinctLabels({ tensor: tensors[i], labels });
  });
  const once = [...left].filter((label) => /[a-z]/i.test(label) && left.indexOf(label) === left.lastIndexOf(label));
  const result = [...(right ?? `...${once.sort().join('')}`).replace('...', () => batchLabels(Math.max(...elided)))];

  const terms = given.map((term) => withoutBroadcasts(term, given));
  while (terms.length > 2) {
    const pair = terms.splice(0, 2);
    const needed = [...result, ...terms.flatMap(({ labels }) => labels)];
    terms.unshift(
      contract(
        pair,
        [...new Set(pair.flatMap(({ labels }) => labels))].filter((label) => needed.includes(label)),
      ),
    );
  }
  return contract(terms, result).tensor;
}

export const EINSUM: Operators = {
  Einsum: operator({
    since: 12,
    inputs: [1, Infinity],
    attributes: { equation: required(TEXT) },
    refuses: (_, { equation }) => !/^[a-z.,\s]*(->[a-z.\s]*)?$/i.test(equation) && `the equation ${equation}`,
    run: (inputs, { equation }) => einsum(equation, inputs.map(plain)),
  }),
};
