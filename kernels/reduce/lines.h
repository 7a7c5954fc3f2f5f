// A tensor seen as [outer, length, inner]: the lines along one axis, which ArgMax and Cumsum walk.
#pragma once

#include "runtime/kernel.h"
#include "simd/simd.h"

// The most columns in one work item.
#define LINE_STRIP 256

typedef struct {
  int32_t axis;
  int32_t outer;
  int32_t length;
  int32_t inner;
  int32_t strips;  // in each `outer`
} Lines;

// Reads the attribute `axis`, which is 0 when absent.
static inline Status lines_from_attrs(const Op* op, const Shape* shape, Lines* lines) {
  lines->axis = 0;
  TRY(attr_axis_or(op, "axis", shape->rank, &lines->axis));
  lines->outer = shape_product(shape, 0, lines->axis);
  lines->length = shape->dims[lines->axis];
  lines->inner = shape_product(shape, lines->axis + 1, shape->rank);
  lines->strips = divide_up(lines->inner, LINE_STRIP);
  return OK;
}

// Where four rows from `first` on begin. The last row stands in for those past it.
static inline void four_row_offsets(const Lines* lines, int32_t first, int32_t offsets[4]) {
  UNROLL for (int i = 0; i < 4; i++) offsets[i] = min_i32(first + i, lines->outer - 1) * lines->length;
}

// Loads four elements of each of four rows, with a row in each lane.
static inline void load_four_rows(const int32_t* x, const int32_t offsets[4], v128_t columns[4]) {
  UNROLL for (int i = 0; i < 4; i++) columns[i] = wasm_v128_load(x + offsets[i]);
  transpose_4x4(columns);
}

// The first position from `from` on at which a row of bools holds `wanted`, or else one from `length` on.
static inline int32_t find_bool(const bool* row, int32_t from, int32_t length, bool wanted) {
  for (; from < length; from += 16) {
    const uint32_t hits = wasm_i8x16_bitmask(wasm_i8x16_eq(wasm_v128_load(row + from), wasm_u8x16_splat(wanted)));
    if (hits) return from + __builtin_ctz(hits);
  }
  return from;
}
