// The unary map engine. An op is its four-lane function for each dtype, and one row:
//
//   static inline v128_t neg_f32(v128_t x) { return wasm_f32x4_neg(x); }
//   UNARY(Neg, .f32 = neg_f32, .i32 = neg_i32)
#pragma once

#include "broadcast.h"
#include "kernel.h"
#include "simd.h"

typedef v128_t UnaryLanes(v128_t x);

// Bool is computed as int32, and int32 as float32 when the row has no `i32`.
typedef struct {
  UnaryLanes* f32;
  UnaryLanes* i32;
  float cycles;  // the rough cost of an element, for an op that costs more than a copy
} UnaryRow;

typedef struct {
  const UnaryRow* row;
  FlatLoop* f32;
  FlatLoop* i32;
} UnaryKernel;

// The tail goes through the same function, so an element's result does not depend on its position.
ALWAYS_INLINE void unary_loop(UnaryLanes* lanes, int32_t count, int32_t* out, const int32_t* x) {
  if (!lanes) return;
  for (; count >= 4; count -= 4, x += 4, out += 4) wasm_v128_store(out, lanes(wasm_v128_load(x)));
  if (count > 0) store_lanes(out, lanes(wasm_v128_load(x)), count);
}

Status unary_prepare(Op* op);
Status unary_run(Op* op);

#define UNARY_LOOP(Name, dtype)                                                                            \
  static void Name##_##dtype(int32_t count, void* out, const void* const* inputs, UNUSED uint32_t scalars, \
                             UNUSED const void* params) {                                                  \
    unary_loop(Name##_row.dtype, count, out, inputs[0]);                                                   \
  }

#define UNARY(Name, ...)                                                            \
  static const UnaryRow Name##_row = {__VA_ARGS__};                                 \
  UNARY_LOOP(Name, f32)                                                             \
  UNARY_LOOP(Name, i32)                                                             \
  KERNEL(Name, .inputs = {{"x", REAL}}, .prepare = unary_prepare, .run = unary_run, \
         .row = &(const UnaryKernel){&Name##_row, Name##_f32, Name##_i32})
