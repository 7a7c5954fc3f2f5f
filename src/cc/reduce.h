// The reduce engine: folds any set of axes of 32-bit elements, with no transposed copy.
//
// Long folds go in blocks of a fixed size whose results are folded in turn. That keeps long sums accurate, and
// makes the result independent of the number of threads.
#pragma once

#include "op.h"
#include "simd.h"

typedef struct {
  // out[i] = the fold of x[i * length, (i + 1) * length), for each i below `count`.
  void (*rows)(int32_t* out, const int32_t* x, int32_t count, int32_t length);
  // out[i] = the fold of x[i + j * stride] over j below `length`, for each i below `count`.
  void (*columns)(int32_t* out, const int32_t* x, int32_t count, int32_t length, int32_t stride);
  v128_t (*identity)(void);
} Reducer;

// Folds the axes in the mask `axes` of `x`, into an `out` that is not empty.
Status reduce(Op* op, const Reducer* reducer, void* out, const Tensor* x, uint32_t axes);

typedef v128_t Combine(v128_t a, v128_t b);

ALWAYS_INLINE void fold_rows(Combine* combine, v128_t identity, int32_t* out, const int32_t* x, int32_t count,
                             int32_t length) {
  const v128_t in_tail = wasm_i32x4_lt(wasm_i32x4_make(0, 1, 2, 3), wasm_i32x4_splat(length % 4));
  for (int32_t row = 0; row < count; row++) {
    v128_t folds[4] = {identity, identity, identity, identity};
    int32_t left = length;
    for (; left >= 16; left -= 16, x += 16) {
      UNROLL for (int i = 0; i < 4; i++) folds[i] = combine(folds[i], wasm_v128_load(x + 4 * i));
    }
    v128_t fold = combine(combine(folds[0], folds[1]), combine(folds[2], folds[3]));
    for (; left >= 4; left -= 4, x += 4) fold = combine(fold, wasm_v128_load(x));
    fold = combine(fold, blend(in_tail, wasm_v128_load(x), identity));
    x += left;
    fold = combine(fold, wasm_i32x4_shuffle(fold, fold, 2, 3, 0, 1));
    out[row] = wasm_i32x4_extract_lane(combine(fold, wasm_i32x4_shuffle(fold, fold, 1, 0, 3, 2)), 0);
  }
}

ALWAYS_INLINE void fold_columns(Combine* combine, v128_t identity, int32_t* out, const int32_t* x, int32_t count,
                                int32_t length, int32_t stride) {
  for (; count >= 16; count -= 16, x += 16, out += 16) {
    v128_t folds[4] = {identity, identity, identity, identity};
    for (int32_t j = 0; j < length; j++) {
      UNROLL for (int i = 0; i < 4; i++) folds[i] = combine(folds[i], wasm_v128_load(x + j * stride + 4 * i));
    }
    UNROLL for (int i = 0; i < 4; i++) wasm_v128_store(out + 4 * i, folds[i]);
  }
  for (; count > 0; count -= 4, x += 4, out += 4) {
    v128_t fold = identity;
    for (int32_t j = 0; j < length; j++) fold = combine(fold, wasm_v128_load(x + j * stride));
    store_lanes(out, fold, count);
  }
}

// Defines the Reducer `name` from an associative and commutative four-lane function and its identity.
#define REDUCER(name, combine, identity)                                                                      \
  static v128_t name##_identity(void) { return identity; }                                                    \
  static void name##_rows(int32_t* out, const int32_t* x, int32_t count, int32_t length) {                    \
    fold_rows(combine, identity, out, x, count, length);                                                      \
  }                                                                                                           \
  static void name##_columns(int32_t* out, const int32_t* x, int32_t count, int32_t length, int32_t stride) { \
    fold_columns(combine, identity, out, x, count, length, stride);                                           \
  }                                                                                                           \
  static const Reducer name = {name##_rows, name##_columns, name##_identity}
