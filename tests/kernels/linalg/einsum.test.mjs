import { tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { expectRefusal, expectTensor, toTensor } from '../../support/plain.mjs';
import { einsum } from './einsum.generators.mjs';

const plain = (dtype, shape, values) => ({ dtype, shape, values });

describe('einsum', () => {
  it('is exact on int32 beyond the precision of float32', () => {
    const a = tf.tensor2d([2 ** 24 + 1, 1, 3, 2 ** 30], [2, 2], 'int32');
    const b = tf.tensor1d([3, 1], 'int32');
    expectTensor(tf.einsum('ij,j->i', a, b), plain('int32', [2], [50331652, 1073741833]));
    expectTensor(tf.einsum('ij,j->', a, b), plain('int32', [], [1124073485]));
  });

  it('counts bools when it sums, and keeps them otherwise', () => {
    const x = tf.tensor1d([true, false, true], 'bool');
    expectTensor(tf.einsum('i,i->', x, x), plain('int32', [], [2]));
    expectTensor(tf.einsum('i,i->i', x, x), plain('bool', [3], [1, 0, 1]));
  });

  it('multiplies complex numbers', () => {
    const product = tf.einsum('i,i->', tf.complex([1, 0], [2, 1]), tf.complex([3, 0], [4, 1]));
    expectTensor(product, plain('complex64', [], [-6, 10]));
  });

  it('gives zeros for a sum over an empty axis', () => {
    expectTensor(tf.einsum('ij,k->ik', tf.zeros([2, 0]), tf.tensor1d([NaN])), plain('float32', [2, 1], [0, 0]));
  });

  it('keeps NaN and infinity to the results that they belong to', () => {
    const a = tf.tensor2d([NaN, 1, Infinity, 1, 2, 3], [3, 2]);
    expectTensor(tf.einsum('ij,j->i', a, tf.ones([2])), plain('float32', [3], [NaN, Infinity, 5]));
  });

  it('sums a million products accurately', () => {
    const [a, b] = [tf.fill([2, 1e6], 0.1), tf.ones([1e6])];
    expectTensor(tf.einsum('ij,j->i', a, b), plain('float32', [2], [1e5, 1e5]), 2e-5);
    expectTensor(tf.einsum('ij,j->', a, b), plain('float32', [], [2e5]), 1e-5);
  });

  it('takes operands of rank 16 with 30 labels between them', () => {
    const x = tf.ones([...new Array(14).fill(1), 2, 3]);
    expectTensor(tf.einsum('abcdefghijklmnyz,ABCDEFGHIJKLMNyz->y', x, x), plain('float32', [2], [3, 3]));
  });

  for (const [equation, spelled, shapes, squeezed = shapes] of [
    [
      '...ij,...jk->...ik',
      'abij,bjk->abik',
      [
        [2, 3, 4, 5],
        [3, 5, 2],
      ],
    ],
    [
      '...i,...i->...',
      'ai,bi->ab',
      [
        [2, 1, 4],
        [1, 3, 4],
      ],
      [
        [2, 4],
        [3, 4],
      ],
    ],
    ['i...j,j->...i', 'iabj,j->abi', [[2, 3, 4, 5], [5]]],
    ['...ij->j...i', 'ij->ji', [[2, 3]]],
    ['...i,i->', 'i,i->', [[3], [3]]],
    ['...,...->...', 'a,->a', [[0], [1]], [[0], []]],
  ]) {
    it(`reads '${equation}' on ${JSON.stringify(shapes)} as '${spelled}'`, () => {
      const operands = (list) => list.map((shape, i) => seededTensor(i, shape));
      const expected = einsum(operands(squeezed), { equation: spelled });
      expectTensor(tf.einsum(equation, ...operands(shapes).map(toTensor)), expected, 1e-5);
    });
  }

  it('refuses axes under an ellipsis that do not broadcast', () => {
    expectRefusal(() => tf.einsum('...,...->...', tf.ones([2]), tf.ones([3])), /Expected dimension 2 at axis 0/);
  });

  const REFUSALS = {
    '...j->j': /Einsum: the inputs have 1 axes under an ellipsis/,
    '..j->j': /Einsum: a term's dots must be one ellipsis/,
    '...j...->j': /Einsum: a term's dots must be one ellipsis/,
    '...ijk->j': /Einsum: term 1 has more labels than/,
    'i->i': /Einsum: the term 'i' does not fit an input of shape \[2,2\]/,
    'i-j->i': /Einsum: the equation has a stray/,
    'ij->i,j': /Einsum: the equation has a stray ','/,
    'ij->ii': /Einsum: the label i is repeated/,
    'αβ->β': /Einsum: labels must be printable ASCII/,
  };
  for (const [equation, cause] of Object.entries(REFUSALS)) {
    it(`refuses '${equation}'`, () => expectRefusal(() => tf.einsum(equation, tf.ones([2, 2])), cause));
  }
});
