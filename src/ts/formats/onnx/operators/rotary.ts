// Rotary position embeddings: pairs of a head's elements turn by angles that follow from a token's position.
import type { Tensor } from '@tensorflow/tfjs-core';
import { add, concat, gather, multiply, positions, reshape, sliceAlong, split, subtract } from '../kernels';
import { arranged, permuted, plain, withAxisLast } from '../layout';
import { FLAG, operator, type Operators } from '../operator';
import { ensure, rankOf, shapeOf, shapeOfRank, type Value } from '../values';
import { mergeHeads, splitHeads } from './attention';

/** x is [batch, heads, tokens, size], and the cosines and sines are [batch, tokens, pairs]. The rest of a head stays. */
export function rotated(x: Value, angles: Tensor[], isInterleaved: boolean): Value {
  const { tensor, order } = withAxisLast(x, 3);
  const [batch, tokens, pairs] = shapeOfRank(angles[0], 3, 'the cosines');
  const [leading, size] = [tensor.shape.slice(0, 3), tensor.shape[3]!];
  ensure(2 * pairs <= size, `${pairs} angles are too many for heads of size ${size}`);
  const halves = (lengths: number[], count: number): number[] =>
    isInterleaved ? [...lengths, pairs, count] : [...lengths, count, pairs];
  const [cos, sin] = angles.map((table) => {
    const laid = arranged(reshape(table, [batch, 1, tokens, pairs]), order);
    return reshape(laid, halves(laid.shape.slice(0, 3), 1));
  });
  const axis = isInterleaved ? 4 : 3;
  const [first, second] = split(reshape(sliceAlong(tensor, 3, 0, 2 * pairs), halves(leading, 2)), 2, axis);
  const turned = concat(
    [subtract(multiply(first, cos), multiply(second, sin)), add(multiply(first, sin), multiply(second, cos))],
    axis,
  );
  const head = reshape(turned, [...leading, 2 * pairs]);
  return permuted(
    2 * pairs === size ? head : concat([head, sliceAlong(tensor, 3, 2 * pairs, size - 2 * pairs)], 3),
    order,
  );
}

/** The rows of the cosines and sines for `places`, which is [batch, tokens]. */
export const anglesAt = (tables: Value[], places: Tensor): Tensor[] =>
  tables.map((table) => gather(plain(table), places, 0));

const ATTRIBUTES = { interleaved: FLAG, num_heads: 0, rotary_embedding_dim: 0 };

function embed(x: Value, angles: Tensor[], heads: number, rotatedSize: number, interleaved: number): Value {
  const inHeads = rankOf(x) === 4 ? x : splitHeads(x, heads);
  const pairs = (rotatedSize || shapeOf(inHeads)[3]) / 2;
  const used = angles.map((table) => sliceAlong(table, 2, 0, Math.min(pairs, table.shape[2]!)));
  const result = rotated(inHeads, used, interleaved === 1);
  return rankOf(x) === 4 ? result : mergeHeads(result);
}

export const ROTARY: Operators = {
  RotaryEmbedding: operator({
    since: 23,
    inputs: [3, 4],
    attributes: ATTRIBUTES,
    run: ([x, cos, sin, places], { interleaved, num_heads, rotary_embedding_dim }) =>
      embed(
        x,
        places ? anglesAt([cos, sin], plain(places)) : [cos, sin].map(plain),
        num_heads,
        rotary_embedding_dim,
        interleaved,
      ),
  }),

  'com.microsoft.RotaryEmbedding': operator({
    inputs: 4,
    attributes: { ...ATTRIBUTES, is_packed_batching: [0], scale: [1] },
    run([x, given, cos, sin], { interleaved, num_heads, rotary_embedding_dim }) {
      const shape = shapeOf(x);
      const tokens = shape[shape.length - 2];
      // One number is the position of the first token.
      const places = rankOf(given) === 2 ? plain(given) : add(positions(tokens, 1, 2), plain(given));
      const heads = num_heads || shape[2] / (2 * shapeOfRank(cos, 2, 'cos_cache')[1]);
      return embed(x, anglesAt([cos, sin], places), heads, rotary_embedding_dim, interleaved);
    },
  }),
};
