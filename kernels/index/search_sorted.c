// SearchSorted: where each value would go in its sorted row. The searches run in vector lanes, without branches.
#include "runtime/kernel.h"
#include "simd/simd.h"

typedef struct {
  int32_t right;  // 1 to go after equal elements
  bool whole;     // int32, and not float32
  int32_t length;
  int32_t count;  // of values in a row
  const int32_t* sorted;
  const int32_t* values;
  int32_t* positions;
} Search;

static Status prepare(Op* op) {
  TRY(op_expect_rank(op, 0, 2));
  TRY(op_expect_rank(op, 1, 2));
  const Shape* sorted = &op_input(op, 0)->shape;
  const Shape* values = &op_input(op, 1)->shape;
  ENSURE(sorted->dims[0] == values->dims[0], "sortedSequence has %d rows, but values has %d", sorted->dims[0],
         values->dims[0]);
  Search* search = OP_PLAN(op, Search);
  *search = (Search){.length = sorted->dims[1], .count = values->dims[1]};
  TRY(attr_choice_or(op, "side", "left right", &search->right));
  return op_declare_output(op, I32, *values);
}

// A mask of the lanes whose value goes after the element at their position.
static inline v128_t goes_after(const Search* search, const int32_t* row, v128_t positions, v128_t values) {
  const __i32x4 at = (__i32x4)positions;
  const v128_t x = gather_four(row + at[0], row + at[1], row + at[2], row + at[3]);
  if (search->whole) return search->right ? wasm_i32x4_le(x, values) : wasm_i32x4_lt(x, values);
  return search->right ? wasm_f32x4_le(x, values) : wasm_f32x4_lt(x, values);
}

// The answer stays within [low, low + span].
static v128_t search_lanes(const Search* search, const int32_t* row, v128_t values) {
  v128_t low = wasm_i32x4_const_splat(0);
  for (int32_t span = search->length; span > 0; span /= 2) {
    const v128_t after = goes_after(search, row, wasm_i32x4_add(low, wasm_i32x4_splat(span / 2)), values);
    low = wasm_i32x4_add(low, wasm_v128_and(after, wasm_i32x4_splat(span - span / 2)));
  }
  return low;
}

static void search_values(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Search search = *(const Search*)context;
  for (int32_t row = begin / search.count, i = begin; i < end; row++) {
    for (const int32_t stop = min_i32(end, (row + 1) * search.count); i < stop; i += min_i32(4, stop - i)) {
      const v128_t values = wasm_v128_load(search.values + i);
      store_lanes(search.positions + i, search_lanes(&search, search.sorted + row * search.length, values), stop - i);
    }
  }
}

static Status run(Op* op) {
  Search* search = OP_PLAN(op, Search);
  search->whole = dtype_upcast(op_input(op, 0)->dtype, op_input(op, 1)->dtype) != F32;
  for (int32_t input = 0; input < 2; input++) TRY(op_convert_input(op, input, search->whole ? I32 : F32));
  search->sorted = op_input(op, 0)->data;
  search->values = op_input(op, 1)->data;
  search->positions = op_output(op, 0)->data;
  const int32_t steps = 32 - __builtin_clz(search->length | 1);
  parallel_for(op_output(op, 0)->size, 4.0F * (float)steps, search_values, search);
  return OK;
}

KERNEL(SearchSorted, .inputs = {{"sortedSequence", REAL}, {"values", REAL}}, .attrs = {"side"}, .prepare = prepare,
       .run = run)
