// The reduce engine: folds any set of axes of 32-bit elements, with no transposed copy.
//
// Long folds go in blocks of a fixed size whose results are folded in turn. That keeps long sums accurate, and
// makes the result independent of the number of threads.
#pragma once

#include "base/scratch.h"
#include "base/tensor.h"
#include "simd/simd.h"

// The longest row that is summed in one go. It is spread over 16 lanes.
#define ROW_BLOCK 1024

typedef struct {
  // out[i] = the fold of x[i * length, (i + 1) * length), for each i below `count`.
  void (*rows)(int32_t* out, const int32_t* x, int32_t count, int32_t length);
  // out[i] = the fold of x[i + j * stride] over j below `length`, for each i below `count`.
  // With `onto`, what out[i] holds is folded in too.
  void (*columns)(int32_t* out, const int32_t* x, int32_t count, int32_t length, int32_t stride, bool onto);
  v128_t (*identity)(void);
} Reducer;

// The float32 maximum and minimum keep NaN. `all` and `any` are for int32 that are 0 or 1.
extern const Reducer REDUCE_ALL, REDUCE_ANY, REDUCE_MAX_F32, REDUCE_MAX_I32, REDUCE_MIN_F32, REDUCE_MIN_I32,
    REDUCE_PRODUCT_F32, REDUCE_PRODUCT_I32, REDUCE_SUM_F32, REDUCE_SUM_I32;
// The float32 maximum that passes over NaN.
extern const Reducer REDUCE_MAX_NUMBER;

// Folds the axes in the mask `axes` of `x`, into an `out` that is not empty. Bools are folded as int32, and widened a
// block at a time. The two parts of complex numbers are folded apart, as floats.
Status reduce(Scratch* scratch, const Reducer* reducer, void* out, const Tensor* x, uint32_t axes);

// Turns `count` sums into means, on the calling thread.
void divide_sums(float* sums, int32_t count, float divisor);

typedef v128_t Combine(v128_t a, v128_t b);

// The fold of the four lanes, in each of them.
ALWAYS_INLINE v128_t fold_lanes(Combine* combine, v128_t x) {
  x = combine(x, wasm_i32x4_shuffle(x, x, 2, 3, 0, 1));
  return combine(x, wasm_i32x4_shuffle(x, x, 1, 0, 3, 2));
}

// Four rows at a time share the work of folding across lanes.
ALWAYS_INLINE void fold_short_rows(Combine* combine, v128_t identity, int32_t* out, const int32_t* x, int32_t count,
                                   int32_t length) {
  const int32_t last = (length - 1) & ~3;
  const v128_t in_last = first_lanes(length - last);
  for (; count > 0; count -= 4, out += 4) {
    const int32_t* rows[4];
    v128_t folds[4];
    UNROLL for (int i = 0; i < 4; i++) {
      rows[i] = x;
      x += count > i + 1 ? length : 0;
      folds[i] = combine(identity, blend(in_last, wasm_v128_load(rows[i] + last), identity));
    }
    NO_UNROLL for (int32_t j = 0; j < last; j += 4) {
      UNROLL for (int i = 0; i < 4; i++) folds[i] = combine(folds[i], wasm_v128_load(rows[i] + j));
    }
    transpose_4x4(folds);
    store_lanes(out, combine(combine(folds[0], folds[1]), combine(folds[2], folds[3])), count);
  }
}

ALWAYS_INLINE void fold_rows(Combine* combine, v128_t identity, int32_t* out, const int32_t* x, int32_t count,
                             int32_t length) {
  if (length < 64) return fold_short_rows(combine, identity, out, x, count, length);
  const v128_t in_tail = first_lanes(length % 4);
  for (int32_t row = 0; row < count; row++) {
    v128_t folds[4] = {identity, identity, identity, identity};
    int32_t left = length;
    NO_UNROLL for (; left >= 16; left -= 16, x += 16) {
      UNROLL for (int i = 0; i < 4; i++) folds[i] = combine(folds[i], wasm_v128_load(x + 4 * i));
    }
    v128_t fold = combine(combine(folds[0], folds[1]), combine(folds[2], folds[3]));
    NO_UNROLL for (; left >= 4; left -= 4, x += 4) fold = combine(fold, wasm_v128_load(x));
    if (left > 0) fold = combine(fold, blend(in_tail, wasm_v128_load(x), identity));
    x += left;
    wasm_v128_store32_lane(out + row, fold_lanes(combine, fold), 0);
  }
}

ALWAYS_INLINE void fold_columns(Combine* combine, v128_t identity, int32_t* out, const int32_t* x, int32_t count,
                                int32_t length, int32_t stride, bool onto) {
  for (; count >= 16; count -= 16, x += 16, out += 16) {
    v128_t folds[4] = {identity, identity, identity, identity};
    NO_UNROLL for (int32_t j = 0; j < length; j++) {
      UNROLL for (int i = 0; i < 4; i++) folds[i] = combine(folds[i], wasm_v128_load(x + j * stride + 4 * i));
    }
    if (onto) {
      UNROLL for (int i = 0; i < 4; i++) folds[i] = combine(folds[i], wasm_v128_load(out + 4 * i));
    }
    UNROLL for (int i = 0; i < 4; i++) wasm_v128_store(out + 4 * i, folds[i]);
  }
  for (; count > 0; count -= 4, x += 4, out += 4) {
    v128_t fold = identity;
    NO_UNROLL for (int32_t j = 0; j < length; j++) fold = combine(fold, wasm_v128_load(x + j * stride));
    store_lanes(out, onto ? combine(fold, wasm_v128_load(out)) : fold, count);
  }
}

// Defines the Reducer `name` from an associative and commutative four-lane function and its identity.
#define REDUCER(name, combine, identity)                                                                    \
  static v128_t name##_identity(void) { return identity; }                                                  \
  static void name##_rows(int32_t* out, const int32_t* x, int32_t count, int32_t length) {                  \
    fold_rows(combine, identity, out, x, count, length);                                                    \
  }                                                                                                         \
  static void name##_columns(int32_t* out, const int32_t* x, int32_t count, int32_t length, int32_t stride, \
                             bool onto) {                                                                   \
    fold_columns(combine, identity, out, x, count, length, stride, onto);                                   \
  }                                                                                                         \
  const Reducer name = {name##_rows, name##_columns, name##_identity}
