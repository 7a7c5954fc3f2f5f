// The attention operators that ONNX Runtime's optimiser and model builder write.
import type { Tensor } from '@tensorflow/tfjs-core';
import {
  add,
  along,
  broadcastTo,
  concat,
  fill,
  gather,
  greater,
  less,
  lessEqual,
  logicalAnd,
  maximum,
  padAlong,
  positions,
  reshape,
} from '../kernels';
import { select, sliceAlong, split, stack, subtract, unstack, type Operand } from '../kernels';
import { elementwise, numberOf, parted, plain, plainIfAny, transposed } from '../layout';
import { FLAG, LIST, NUMBER, operator, required, wants, type Operators } from '../operator';
import { ensure, rankOf, shapeOf, shapeOfRank, sizeOf, type Value } from '../values';
import {
  appended,
  attend,
  biasUnless,
  keyPlaces,
  mergeHeads,
  perBatch,
  queryPlaces,
  splitHeads,
  sumOfBiases,
} from './attention';
import { product } from './products';
import { softmax } from './reductions';
import { anglesAt, rotated } from './rotary';

/** Which keys a mask leaves: it has their count, their end and start, or a flag for each key or each score. */
function keysLeftBy(mask: Tensor, batch: number, keys: number): Tensor {
  if (mask.rank === 2) return greater(reshape(mask, [mask.shape[0], 1, 1, mask.shape[1]!]), 0);
  if (mask.rank === 3) return greater(reshape(mask, [mask.shape[0], 1, ...mask.shape.slice(1)]), 0);
  ensure(
    mask.rank === 1 && (mask.size === batch || mask.size === 2 * batch),
    `a mask of shape [${mask.shape}] is not supported`,
  );
  const [end, start] = split(mask, mask.size / batch, 0).map(perBatch);
  const isBeforeEnd = less(keyPlaces(keys), end);
  return start ? logicalAnd(isBeforeEnd, lessEqual(start, keyPlaces(keys))) : isBeforeEnd;
}

const MULTI_HEAD_ATTRIBUTES = {
  mask_filter_value: -10000,
  num_heads: required(NUMBER),
  scale: NUMBER,
  unidirectional: FLAG,
};

function multiHead(
  [query, key, value]: Value[],
  mask: Value | undefined,
  given: Value | undefined,
  how: { mask_filter_value: number; scale?: number; unidirectional: number },
): Value {
  const [[batch, , queries], keys] = [shapeOf(query), shapeOf(key)[2]];
  const bias = sumOfBiases([
    mask && biasUnless(keysLeftBy(plain(mask), batch, keys), how.mask_filter_value),
    how.unidirectional &&
      queries > 1 &&
      biasUnless(lessEqual(keyPlaces(keys), queryPlaces(queries, Math.max(keys - queries, 0)))),
    plainIfAny(given),
  ]);
  return mergeHeads(attend(query, key, value, { scale: how.scale, bias }).result);
}

/** From [batch, tokens, heads, parts, size]. */
const unpackHeads = (x: Value): Value[] => unstack(plain(x), 3).map((part) => transposed(part, [0, 2, 1, 3]));

/** The query, key and value of MultiHeadAttention, in each of the forms that it takes them. */
function headsOf([q, k, v, bias]: Value[], heads: number): Value[] {
  if (!k || rankOf(k) === 5) {
    ensure(!bias, 'a bias with packed inputs is not supported');
    shapeOfRank(k ?? q, 5, 'a packed input');
    return k ? [splitHeads(q, heads), ...unpackHeads(k)] : unpackHeads(q);
  }
  ensure(v, 'it has a key but no value');
  const width = shapeOf(q)[2];
  const biases = bias && split(plain(bias), [width, width, -1], 0);
  // A key and value that are in heads already come from a cache, and have had their bias.
  return [q, k, v].map((x, i) =>
    rankOf(x) === 4 ? x : splitHeads(biases ? elementwise([x, biases[i]], add) : x, heads),
  );
}

/** The first `kept` tokens of each batch's cache, then the new ones, and zeros up to `length`. */
function updatedCache(past: Value | undefined, fresh: Value, kept: Operand, length: number): Tensor {
  const [batch, heads, tokens, size] = shapeOf(fresh);
  if (kept === 0 && length === tokens) return plain(fresh);
  const stored = past && sizeOf(shapeOf(past)) > 0 ? [plain(past)] : [];
  const rows = concat([...stored, plain(fresh), fill([batch, heads, 1, size], 0, 'float32')], 2);
  const [places, zeros] = [positions(length, 1, 2), rows.shape[2]! - 1];
  const since = subtract(places, typeof kept === 'number' ? kept : reshape(kept, [batch, 1]));
  const sources = select(less(since, 0), places, select(less(since, tokens), add(since, zeros - tokens), zeros));
  return gather(rows, broadcastTo(sources, [batch, length]), 2, 1);
}

/** A sink is one more score for each head, whose weight goes to no value. */
function softmaxWithSink(scores: Tensor, sink: Tensor | undefined): Tensor {
  const shape = [...scores.shape.slice(0, 3), 1];
  const extra = sink ? broadcastTo(reshape(sink, along(1, 4)), shape) : fill(shape, 0, 'float32');
  return sliceAlong(softmax(concat([scores, extra], 3)), 3, 0, scores.shape[3]!);
}

const groupQueryAttention = operator({
  inputs: [1, 12],
  outputs: 3,
  attributes: {
    do_rotary: FLAG,
    kv_num_heads: required(NUMBER),
    local_window_size: -1,
    num_heads: required(NUMBER),
    qk_output: [0],
    rotary_interleaved: FLAG,
    scale: NUMBER,
    smooth_softmax: [0, 1, -1],
    softcap: 0,
  },
  refuses: ({ inputs }, { do_rotary }) =>
    (!(do_rotary ? [5, 6, 7, 8] : [5, 6]).every((i) => inputs[i]) || !inputs[1] !== !inputs[2]) && 'a missing input',
  run([q, k, v, pastKey, pastValue, lastPlaces, totalLength, cos, sin, givenPlaces, givenBias, sink], how) {
    const { num_heads: heads, kv_num_heads: groups, local_window_size: window } = how;
    const parts = k
      ? [splitHeads(q, heads), splitHeads(k, groups), splitHeads(v, groups)]
      : parted(splitHeads(q, heads + 2 * groups), [heads, groups, groups], 1);
    const [tokens, total] = [shapeOf(parts[0])[2], numberOf(totalLength)];
    const length = Math.max(total, pastKey ? shapeOfRank(pastKey, 4, 'past_key')[2] : 0);
    const counts = add(perBatch(plain(lastPlaces)), 1);
    // A first prompt is padded on the right, and has no past.
    const kept = tokens === total ? 0 : maximum(subtract(counts, tokens), 0);
    const places = queryPlaces(tokens, kept);
    if (how.do_rotary) {
      const angles = anglesAt(
        [cos, sin],
        givenPlaces ? plain(givenPlaces) : reshape(places, [places.shape[0], tokens]),
      );
      for (const i of [0, 1]) parts[i] = rotated(parts[i], angles, how.rotary_interleaved === 1);
    }
    const [key, value] = [
      updatedCache(pastKey, parts[1], kept, length),
      updatedCache(pastValue, parts[2], kept, length),
    ];
    const distances = subtract(places, keyPlaces(length));
    const isEarlier = lessEqual(0, distances);
    const bias = sumOfBiases([
      biasUnless(window >= 0 ? logicalAnd(isEarlier, less(distances, window)) : isEarlier),
      givenBias && padAlong(plain(givenBias), 3, 0, length - shapeOfRank(givenBias, 4, 'attention_bias')[3]),
    ]);
    const weigh =
      sink || how.smooth_softmax === 1 ? (scores: Tensor) => softmaxWithSink(scores, plainIfAny(sink)) : softmax;
    return [mergeHeads(attend(parts[0], key, value, { ...how, bias, weigh }).result), key, value];
  },
});

export const CONTRIB_ATTENTION: Operators = {
  'com.microsoft.Attention': operator({
    inputs: [2, 6],
    outputs: 2,
    attributes: {
      ...MULTI_HEAD_ATTRIBUTES,
      do_rotary: [0],
      past_present_share_buffer: [0],
      qkv_hidden_sizes: LIST,
      rotary_embedding_dim: NUMBER,
    },
    run([x, weights, bias, mask, past, attentionBias], how, node) {
      const projections = split(
        product(x, weights, plainIfAny(bias)),
        how.qkv_hidden_sizes?.length ? how.qkv_hidden_sizes : 3,
        2,
      );
      const [query, ...fresh] = projections.map((part) => splitHeads(part, how.num_heads));
      const pasts = past ? unstack(plain(past), 0) : [];
      const cached = fresh.map((part, i) => (past || wants(node, 1) ? appended(pasts[i], part) : part));
      return [
        multiHead([query, ...cached], mask, attentionBias, how),
        wants(node, 1) ? stack(cached.map(plain), 0) : undefined,
      ];
    },
  }),
  'com.microsoft.GroupQueryAttention': groupQueryAttention,
  'com.microsoft.MultiHeadAttention': operator({
    inputs: [1, 8],
    outputs: 3,
    attributes: MULTI_HEAD_ATTRIBUTES,
    run(inputs, how) {
      const [mask, attentionBias, ...pasts] = inputs.slice(4);
      const [query, ...fresh] = headsOf(inputs, how.num_heads);
      const cached = fresh.map((part, i) => (pasts[i] ? appended(pasts[i], part) : part));
      return [multiHead([query, ...cached], mask, attentionBias, how), ...cached];
    },
  }),
};
