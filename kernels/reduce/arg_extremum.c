// ArgMax and ArgMin: the first position of the extreme value. NaN counts as the least extreme infinity.
#include "engines/reduce/reduce.h"
#include "kernels/reduce/lines.h"

// From this length on, finding a row's extreme and then its position beats tracking both.
#define LONG_ROW 48

typedef struct {
  Lines lines;
  const int32_t* x;
  int32_t* out;
  int32_t flip;  // the bits to invert so that the extreme becomes the maximum
} Search;

ALWAYS_INLINE v128_t lowest(bool is_float) { return is_float ? splat(-__builtin_inff()) : wasm_i32x4_splat(INT32_MIN); }
ALWAYS_INLINE v128_t above(bool is_float, v128_t a, v128_t b) {
  return is_float ? wasm_f32x4_gt(a, b) : wasm_i32x4_gt(a, b);
}
ALWAYS_INLINE v128_t higher(bool is_float, v128_t best, v128_t x) {
  return is_float ? wasm_f32x4_pmax(best, x) : wasm_i32x4_max(best, x);
}
ALWAYS_INLINE v128_t equal(bool is_float, v128_t a, v128_t b) {
  return is_float ? wasm_f32x4_eq(a, b) : wasm_i32x4_eq(a, b);
}

// Positions only grow, so the newest record holder has the largest.
ALWAYS_INLINE void track(bool is_float, v128_t x, int32_t position, v128_t* best, v128_t* best_position) {
  *best_position = wasm_i32x4_max(*best_position, wasm_v128_and(above(is_float, x, *best), wasm_i32x4_splat(position)));
  *best = higher(is_float, *best, x);
}

// The maximum of a block, in every lane. The last vector may reach back before the block, within its row.
ALWAYS_INLINE v128_t block_maximum(bool is_float, const int32_t* x, int32_t count, v128_t flip) {
  v128_t best[4] = {lowest(is_float), lowest(is_float), lowest(is_float), lowest(is_float)};
  const int32_t* last = x + count - 16;
  NO_UNROLL for (; count > 16; count -= 16, x += 16) {
    UNROLL for (int i = 0; i < 4; i++) best[i] = higher(is_float, best[i], wasm_v128_load(x + 4 * i) ^ flip);
  }
  UNROLL for (int i = 0; i < 4; i++) best[i] = higher(is_float, best[i], wasm_v128_load(last + 4 * i) ^ flip);
  const v128_t lanes = higher(is_float, higher(is_float, best[0], best[1]), higher(is_float, best[2], best[3]));
  return fold_lanes(is_float ? wasm_f32x4_pmax : wasm_i32x4_max, lanes);
}

ALWAYS_INLINE int32_t search_long_row(bool is_float, const int32_t* x, int32_t length, v128_t flip) {
  v128_t best = lowest(is_float);
  int32_t position = -1;
  for (int32_t first = 0; first < length; first += ROW_BLOCK) {
    const v128_t maximum = block_maximum(is_float, x + first, min_i32(ROW_BLOCK, length - first), flip);
    if (!wasm_v128_any_true(above(is_float, maximum, best))) continue;
    best = maximum;
    position = first;
  }
  if (position < 0) return 0;
  for (best ^= flip;; position += 16) {
    position = min_i32(position, length - 16);
    v128_t hits[4];
    UNROLL for (int i = 0; i < 4; i++) hits[i] = equal(is_float, wasm_v128_load(x + position + 4 * i), best);
    if (!wasm_v128_any_true((hits[0] | hits[1]) | (hits[2] | hits[3]))) continue;
    const v128_t bytes =
        wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(hits[0], hits[1]), wasm_i16x8_narrow_i32x4(hits[2], hits[3]));
    return position + __builtin_ctz(wasm_i8x16_bitmask(bytes));
  }
}

ALWAYS_INLINE void search_four_rows(bool is_float, const Search* search, int32_t first_row, v128_t flip) {
  const int32_t length = search->lines.length;
  int32_t offsets[4];
  four_row_offsets(&search->lines, first_row, offsets);
  v128_t best = lowest(is_float);
  v128_t position = wasm_i32x4_splat(0);
  for (int32_t j = 0; j < length; j += 4) {
    v128_t columns[4];
    load_four_rows(search->x + j, offsets, columns);
    UNROLL for (int i = 0; i < 4; i++) {
      if (j + i < length) track(is_float, columns[i] ^ flip, j + i, &best, &position);
    }
  }
  store_lanes(search->out + first_row, position, search->lines.outer - first_row);
}

ALWAYS_INLINE void search_strip(DType dtype, const Search* search, int32_t item, v128_t flip) {
  const bool is_float = dtype == F32;
  const Lines lines = search->lines;
  const int32_t outer = item / lines.strips;
  const int32_t column = item % lines.strips * LINE_STRIP;
  const int32_t count = min_i32(LINE_STRIP, lines.inner - column);
  const size_t width = dtype_width(dtype);
  const char* x = (const char*)search->x + width * (outer * lines.length * lines.inner + column);
  v128_t bests[LINE_STRIP / 4];
  v128_t positions[LINE_STRIP / 4];
  // Eight rows at a time are few enough for the prefetcher.
  for (int32_t first = 0; first < lines.length; first += 8) {
    const int32_t end = min_i32(first + 8, lines.length);
    for (int32_t i = 0; 4 * i < count; i++) {
      v128_t best = first ? bests[i] : lowest(is_float);
      v128_t position = first ? positions[i] : wasm_i32x4_splat(0);
      NO_UNROLL for (int32_t j = first; j < end; j++) {
        const char* at = x + width * (j * lines.inner + 4 * i);
        track(is_float, (dtype == BOOL ? load_bools(at) : wasm_v128_load(at)) ^ flip, j, &best, &position);
      }
      bests[i] = best;
      positions[i] = position;
      if (end == lines.length) store_lanes(search->out + outer * lines.inner + column + 4 * i, position, count - 4 * i);
    }
  }
}

ALWAYS_INLINE void search_items(bool is_float, const Search* search, int32_t begin, int32_t end) {
  const v128_t flip = wasm_i32x4_splat(search->flip);
  const int32_t length = search->lines.length;
  for (int32_t item = begin; item < end; item++) {
    if (search->lines.inner > 1) {
      search_strip(is_float ? F32 : I32, search, item, flip);
    } else if (length < LONG_ROW) {
      search_four_rows(is_float, search, 4 * item, flip);
    } else {
      search->out[item] = search_long_row(is_float, search->x + item * length, length, flip);
    }
  }
}

static void search_f32(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  search_items(true, context, begin, end);
}

static void search_i32(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  search_items(false, context, begin, end);
}

static void search_bools(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Search* search = context;
  const int32_t length = search->lines.length;
  for (int32_t item = begin; item < end; item++) {
    if (search->lines.inner > 1) {
      search_strip(BOOL, search, item, wasm_i32x4_splat(search->flip));
    } else {
      const int32_t position = find_bool((const bool*)search->x + item * length, 0, length, !search->flip);
      search->out[item] = position < length ? position : 0;
    }
  }
}

static Status prepare(Op* op) {
  const Shape* shape = &op_input(op, 0)->shape;
  Lines* lines = &OP_PLAN(op, Search)->lines;
  TRY(lines_from_attrs(op, shape, lines));
  ENSURE(lines->length > 0 || lines->outer == 0 || lines->inner == 0, "axis %d of the shape %s is empty", lines->axis,
         shape_text(shape));
  Shape out = {0};
  TRY(shape_extend(&out, shape, 0, lines->axis));
  TRY(shape_extend(&out, shape, lines->axis + 1, shape->rank));
  return op_declare_output(op, I32, out);
}

static Status run(Op* op, bool minimum) {
  const Tensor* x = op_input(op, 0);
  Search* search = OP_PLAN(op, Search);
  search->x = x->data;
  search->out = op_output(op, 0)->data;
  search->flip = !minimum ? 0 : x->dtype == F32 ? INT32_MIN : -1;
  const Lines* lines = &search->lines;
  const bool four_rows = lines->inner == 1 && lines->length < LONG_ROW && x->dtype != BOOL;
  const int32_t items = four_rows ? divide_up(lines->outer, 4) : lines->outer * lines->strips;
  Task* task = x->dtype == F32 ? search_f32 : x->dtype == I32 ? search_i32 : search_bools;
  parallel_for(items, 10 + 0.5F * (float)x->size / (float)items, task, search);
  return OK;
}

static Status run_max(Op* op) { return run(op, false); }
static Status run_min(Op* op) { return run(op, true); }

KERNEL(ArgMax, .inputs = {{"x", REAL}}, .attrs = {"axis"}, .prepare = prepare, .run = run_max)
KERNEL(ArgMin, .inputs = {{"x", REAL}}, .attrs = {"axis"}, .prepare = prepare, .run = run_min)
