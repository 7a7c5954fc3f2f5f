// TopK: the k largest of each row, largest first. Of equal values the earlier comes first, and NaN is the largest.
//
// A vector scan skips what cannot beat an estimate of the k-th largest. The rest collects in a buffer, from which
// quickselect keeps k whenever it is full.
#include "engines/reduce/reduce.h"
#include "kernels/reduce/lines.h"

// Below this many keys, insertion sort beats partitioning.
#define FEW_KEYS 8

// Orders the values above and the reversed positions below, so that all keys of a row differ.
typedef int64_t Key;

typedef struct {
  const int32_t* x;
  bool is_float;
  int32_t length;
  int32_t k;
  int32_t* values;
  int32_t* indices;
  Key* keys;  // for each thread
  int32_t capacity;
  int32_t lanes;  // for find_bar, or 0 if rows are too short for it
} Selection;

static inline Key key_of(bool is_float, const int32_t* row, int32_t position) {
  int32_t rank = row[position];
  if (is_float) {
    const int32_t magnitude = rank & INT32_MAX;
    rank = magnitude > 0x7f800000 ? INT32_MAX : rank < 0 ? -magnitude : magnitude;
  }
  return (Key)((uint64_t)(uint32_t)rank << 32 | (uint32_t)~position);
}

static inline int32_t position_of(Key key) { return (int32_t)~(uint32_t)key; }

// Puts the keys above a random one before it and the others after it, with no branch on them. Returns its place.
static int32_t partition(Key* keys, int32_t count, uint32_t* random) {
  *random = *random * 1664525U + 1013904223U;
  const int32_t choice = (int32_t)((uint64_t)*random * (uint32_t)count >> 32);
  const Key pivot = keys[choice];
  keys[choice] = keys[count - 1];
  int32_t larger = 0;
  for (int32_t i = 0; i < count - 1; i++) {
    const Key key = keys[i];
    keys[i] = keys[larger];
    keys[larger] = key;
    larger += key > pivot;
  }
  keys[count - 1] = keys[larger];
  keys[larger] = pivot;
  return larger;
}

// Puts into each of the places [begin, end) the key that a descending sort would, with the larger keys before it.
static void settle(Key* keys, int32_t count, int32_t begin, int32_t end, uint32_t* random) {
  while (count > FEW_KEYS) {
    if (end <= 0 || begin >= count) return;
    const int32_t before = partition(keys, count, random);
    const int32_t after = count - before - 1;
    // Recursing into the shorter side bounds the depth.
    if (after < before) {
      settle(keys + before + 1, after, begin - before - 1, end - before - 1, random);
      count = before;
    } else {
      settle(keys, before, begin, end, random);
      keys += before + 1;
      count = after;
      begin -= before + 1;
      end -= before + 1;
    }
  }
  if (end <= 0 || begin >= count) return;
  for (int32_t i = 1; i < count; i++) {
    const Key key = keys[i];
    int32_t place = i;
    for (; place > 0 && keys[place - 1] < key; place--) keys[place] = keys[place - 1];
    keys[place] = key;
  }
}

// Moves *position on by sixteens to a group that may beat `bar`, and returns a bit for each element that may.
// When no whole group is left, that is every remaining element.
ALWAYS_INLINE uint32_t next_candidates(bool is_float, const int32_t* row, int32_t length, v128_t bar,
                                       int32_t* position) {
  int32_t i = *position;
  NO_UNROLL for (; i + 16 <= length; i += 16) {
    v128_t beaten[4];
    UNROLL for (int v = 0; v < 4; v++) {
      const v128_t x = wasm_v128_load(row + i + 4 * v);
      beaten[v] = is_float ? wasm_f32x4_le(x, bar) : wasm_i32x4_le(x, bar);
    }
    const uint32_t bits = wasm_i8x16_bitmask(wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(beaten[0], beaten[1]),
                                                                     wasm_i16x8_narrow_i32x4(beaten[2], beaten[3])));
    if (bits == 0xffff) continue;
    *position = i;
    return bits ^ 0xffff;
  }
  *position = i;
  return (1U << (length - i)) - 1;
}

// Finds a value that at least k elements exceed, and in most rows few more. The row is dealt out to lanes, and the bar
// lies just below the k-th largest of their maxima. Neighbours go to different lanes, so a sorted row is no worse.
static bool find_bar(const Selection* selection, const int32_t* row, Key* keys, v128_t* bar) {
  const int32_t lanes = selection->lanes;
  if (lanes == 0) return false;
  int32_t* maxima = (int32_t*)(keys + lanes);
  const Reducer* reducer = selection->is_float ? &REDUCE_MAX_NUMBER : &REDUCE_MAX_I32;
  reducer->columns(maxima, row, lanes, selection->length / lanes, lanes, false);
  reducer->columns(maxima, row + selection->length / lanes * lanes, selection->length % lanes, 1, 0, true);
  for (int32_t i = 0; i < lanes; i++) keys[i] = key_of(selection->is_float, maxima, i);
  settle(keys, lanes, selection->k - 1, selection->k, &(uint32_t){1});
  const int32_t rank = (int32_t)(keys[selection->k - 1] >> 32);
  if (rank == INT32_MIN) return false;
  // Below minus infinity this is a NaN, which stops nothing.
  *bar = wasm_i32x4_splat(selection->is_float && rank <= 0 ? (1 - rank) | INT32_MIN : rank - 1);
  return true;
}

static void select_row(const Selection* selection, int32_t index, Key* keys) {
  const int32_t k = selection->k;
  const int32_t length = selection->length;
  const bool is_float = selection->is_float;
  const int32_t* row = selection->x + index * length;
  uint32_t random = 1;
  v128_t bar = wasm_i32x4_splat(0);
  int32_t count = find_bar(selection, row, keys, &bar) ? 0 : min_i32(length, selection->capacity - 16);
  for (int32_t i = 0; i < count; i++) keys[i] = key_of(is_float, row, i);

  for (int32_t position = count; position < length; position += 16) {
    if (count >= selection->capacity - 16) {
      settle(keys, count, k - 1, k, &random);
      count = k;
      bar = wasm_v128_load32_splat(row + position_of(keys[k - 1]));
    }
    uint32_t bits = is_float ? next_candidates(true, row, length, bar, &position)
                             : next_candidates(false, row, length, bar, &position);
    for (; bits; bits &= bits - 1) keys[count++] = key_of(is_float, row, position + __builtin_ctz(bits));
  }

  settle(keys, count, 0, k, &random);
  for (int32_t i = 0; i < k; i++) {
    selection->indices[index * k + i] = position_of(keys[i]);
    selection->values[index * k + i] = row[position_of(keys[i])];
  }
}

static void select_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Selection* selection = context;
  for (int32_t row = begin; row < end; row++)
    select_row(selection, row, selection->keys + thread * (selection->capacity + selection->lanes));
}

static void select_bools(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Selection s = *(const Selection*)context;
  for (int32_t index = begin; index < end; index++) {
    const bool* row = (const bool*)s.x + index * s.length;
    bool wanted = true;
    for (int32_t i = index * s.k, position = 0; i < (index + 1) * s.k; i++) {
      position = find_bool(row, position, s.length, wanted);
      if (position >= s.length) position = find_bool(row, 0, s.length, wanted = false);
      ((bool*)s.values)[i] = wanted;
      s.indices[i] = position++;
    }
  }
}

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  Shape shape = x->shape;
  ENSURE(shape.rank > 0, "x must not be a scalar");
  Selection* selection = OP_PLAN(op, Selection);
  selection->length = shape.dims[shape.rank - 1];
  TRY(attr_int(op, "k", 0, &selection->k));
  ENSURE(selection->k <= selection->length, "k is %d, but the last axis of x has length %d", selection->k,
         selection->length);
  shape.dims[shape.rank - 1] = selection->k;
  TRY(op_declare_output(op, x->dtype, shape));
  return op_declare_output(op, I32, shape);
}

static Status run(Op* op) {
  const Tensor* x = op_input(op, 0);
  Selection* selection = OP_PLAN(op, Selection);
  const int32_t k = selection->k;
  const int32_t length = selection->length;
  const int32_t rows = x->size / length;
  selection->x = x->data;
  selection->is_float = x->dtype == F32;
  selection->values = op_output(op, 0)->data;
  selection->indices = op_output(op, 1)->data;
  if (x->dtype != BOOL) {
    // Room for k more keys between two selections keeps the time linear. The last 16 take one group's candidates.
    selection->capacity = k + min_i32(length - k, k + 8) + 16;
    selection->lanes = k <= length / 8 ? round_up(k + k / 2, length < 256 ? 4 : 16) : 0;
    SCRATCH(op->scratch, selection->keys,
            ((double)selection->capacity + selection->lanes) * (rows > 1 ? parallel_threads() : 1));
  }
  parallel_for(rows, 0.5F * (float)length + 200 * (float)k, x->dtype == BOOL ? select_bools : select_rows, selection);
  return OK;
}

KERNEL(TopK, .returns_list = true, .inputs = {{"x", REAL}}, .attrs = {"k"}, .prepare = prepare, .run = run)
