// Scaled dot-product attention, and the standard's operator for it. Its operands are [batch, heads, tokens, size].
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  add,
  addIfAny,
  along,
  divide,
  equal,
  less,
  lessEqual,
  multiply,
  padAlong,
  positions,
  reduce,
  reshape,
  scaled,
  select,
  subtract,
  tanh,
  type Operand,
} from '../kernels';
import { joined, plain, reshaped, transposed } from '../layout';
import { FLAG, NUMBER, operator, type Operators } from '../operator';
import { ensure, rankOf, shapeOf, shapeOfRank, sizeOf, type Value } from '../values';
import { matrixTransposed, product } from './products';
import { softmax } from './reductions';

const HEADS_AND_TOKENS = [0, 2, 1, 3];

/** From [batch, tokens, heads * size]. */
export function splitHeads(x: Value, heads: number | undefined): Value {
  const [batch, tokens, width] = shapeOfRank(x, 3, 'an input');
  ensure(
    heads && width % heads === 0,
    `a width of ${width} does not divide into ${heads ?? 'an unknown number of'} heads`,
  );
  return transposed(reshaped(x, [batch, tokens, heads, width / heads]), HEADS_AND_TOKENS);
}

export function mergeHeads(x: Value): Value {
  const [batch, heads, tokens, size] = shapeOf(x);
  return reshaped(transposed(x, HEADS_AND_TOKENS), [batch, tokens, heads * size]);
}

/** Appends tokens to a cache. */
export const appended = (past: Value | undefined, x: Value): Tensor =>
  plain(past && sizeOf(shapeOf(past)) > 0 ? joined([plain(past), plain(x)], 2) : x);

/** A number for each batch, as it broadcasts over the scores. */
export const perBatch = (x: Tensor): Tensor => reshape(x, along(0, 4));

/** The position of each key, and of each query, as they broadcast over the scores. */
export const keyPlaces = (keys: number): Tensor => positions(keys, 3, 4);
export const queryPlaces = (queries: number, offset: Operand): Tensor => add(positions(queries, 2, 4), offset);

export const biasUnless = (isAllowed: Tensor, penalty = -Infinity): Tensor => select(isAllowed, 0, penalty);

export function sumOfBiases(biases: (Tensor | false | undefined | 0)[]): Tensor | undefined {
  return (biases.filter(Boolean) as Tensor[]).reduce<Tensor | undefined>((sum, bias) => addIfAny(bias, sum), undefined);
}

/** A group of neighbouring heads of `x` shares one head of `shared`, so its rows are one matrix. */
function groupedProduct(x: Value, shared: Value): Tensor {
  const [batch, heads, rows, depth] = shapeOfRank(x, 4, 'the query');
  const [, groups, , columns] = shapeOfRank(shared, 4, 'the key and value');
  if (groups === heads) return product(x, shared);
  ensure(heads % groups === 0, `${heads} heads of queries do not divide among ${groups} of keys`);
  return reshape(product(reshape(plain(x), [batch, groups, (heads / groups) * rows, depth]), shared), [
    batch,
    heads,
    rows,
    columns,
  ]);
}

export interface Scoring {
  /** By default, or if it is 0, one over the root of the heads' size. */
  scale: number | undefined;
  softcap?: number;
  bias: Tensor | undefined;
  /** In place of the softmax. */
  weigh?(scores: Tensor): Tensor;
}

/** `stages` has the scores as they are scaled, capped, biased and weighed. */
export function attend(
  query: Value,
  key: Value,
  value: Value,
  { scale, softcap, bias, weigh = softmax }: Scoring,
): { result: Tensor; stages: Tensor[] } {
  const raw = scaled(groupedProduct(query, matrixTransposed(key)), scale || 1 / Math.sqrt(shapeOf(query)[3]));
  const capped = softcap ? multiply(tanh(divide(raw, softcap)), softcap) : raw;
  const biased = addIfAny(capped, bias);
  const weights = weigh(biased);
  return { result: groupedProduct(weights, value), stages: [raw, capped, biased, weights] };
}

/** A mask that is too short hides the keys beyond it. */
function maskBias(mask: Tensor, keys: number): Tensor {
  const bias = mask.dtype === 'bool' ? biasUnless(mask) : mask;
  return mask.rank === 0 ? bias : padAlong(bias, mask.rank - 1, 0, keys - mask.shape[mask.rank - 1], -Infinity);
}

export const ATTENTION: Operators = {
  Attention: operator({
    since: 23,
    inputs: [3, 7],
    outputs: 4,
    attributes: {
      is_causal: FLAG,
      kv_num_heads: NUMBER,
      q_num_heads: NUMBER,
      qk_matmul_output_mode: [0, 1, 2, 3],
      scale: NUMBER,
      softcap: 0,
      softmax_precision: NUMBER,
    },
    run(
      [q, k, v, mask, pastKey, pastValue, keyCounts],
      { is_causal, kv_num_heads, q_num_heads, qk_matmul_output_mode, scale, softcap },
    ) {
      const inHeads = (x: Value, heads: number | undefined): Value => (rankOf(x) === 4 ? x : splitHeads(x, heads));
      const query = inHeads(q, q_num_heads);
      const fresh = inHeads(k, kv_num_heads);
      const key = pastKey ? appended(pastKey, fresh) : fresh;
      const value = pastValue ? appended(pastValue, inHeads(v, kv_num_heads)) : inHeads(v, kv_num_heads);
      const [queries, keys] = [shapeOf(query)[2], shapeOf(key)[2]];
      const counts = keyCounts && perBatch(plain(keyCounts));
      const offset = counts ? subtract(counts, queries) : keys - shapeOf(fresh)[2];
      const bias = sumOfBiases([
        mask && maskBias(plain(mask), keys),
        is_causal && biasUnless(lessEqual(keyPlaces(keys), queryPlaces(queries, offset))),
        counts && biasUnless(less(keyPlaces(keys), counts)),
      ]);
      // A query that may see no key gets zeros.
      const orZeros = (scores: Tensor): Tensor =>
        select(equal(reduce('Max', bias!, bias!.rank ? [-1] : [], true), -Infinity), 0, softmax(scores));
      const { result, stages } = attend(query, key, value, {
        scale,
        softcap,
        bias,
        weigh: mask || counts ? orZeros : softmax,
      });
      return [rankOf(q) === 4 ? result : mergeHeads(result), key, value, stages[qk_matmul_output_mode]];
    },
  }),
};
