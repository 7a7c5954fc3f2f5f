// Broadcasting ops of two inputs. An op is its four-lane function for each dtype, and one row:
//
//   static inline v128_t add_f32(v128_t a, v128_t b) { return wasm_f32x4_add(a, b); }
//   BINARY(Add, .f32 = add_f32, .i32 = add_i32)
#pragma once

#include "broadcast.h"
#include "kernel.h"
#include "simd.h"

typedef v128_t BinaryLanes(v128_t a, v128_t b);

// The inputs are upcast to one dtype. Bool is computed as int32, and int32 as float32 when the row has no `i32`.
typedef struct {
  BinaryLanes* f32;
  BinaryLanes* i32;
  bool compares;  // the functions return masks, and the result is bool
  float cycles;   // the rough cost of an element, for an op that costs more than a copy
} BinaryRow;

typedef struct {
  const BinaryRow* row;
  FlatLoop* f32;
  FlatLoop* i32;
} BinaryKernel;

// One of the three forms: `scalars` is a constant here.
ALWAYS_INLINE void binary_form(BinaryLanes* lanes, bool compares, int32_t count, char* out, const int32_t* a,
                               const int32_t* b, uint32_t scalars) {
  const v128_t a_splat = wasm_v128_load32_splat(a);
  const v128_t b_splat = wasm_v128_load32_splat(b);
  for (; count > 0; count -= 4, a += scalars & 1 ? 0 : 4, b += scalars & 2 ? 0 : 4, out += compares ? 4 : 16) {
    const v128_t y = lanes(scalars & 1 ? a_splat : wasm_v128_load(a), scalars & 2 ? b_splat : wasm_v128_load(b));
    if (compares) {
      store_bytes(out, masks_to_bools(y, y, y, y), min_i32(count, 4));
    } else {
      store_lanes(out, y, count);
    }
  }
}

ALWAYS_INLINE void binary_loop(BinaryLanes* lanes, bool compares, int32_t count, void* out, const void* const* inputs,
                               uint32_t scalars) {
  if (!lanes) return;
  if (scalars == 1) return binary_form(lanes, compares, count, out, inputs[0], inputs[1], 1);
  if (scalars == 2) return binary_form(lanes, compares, count, out, inputs[0], inputs[1], 2);
  binary_form(lanes, compares, count, out, inputs[0], inputs[1], 0);
}

Status binary_prepare(Op* op);
Status binary_run(Op* op);

#define BINARY_LOOP(Name, dtype)                                                                    \
  static void Name##_##dtype(int32_t count, void* out, const void* const* inputs, uint32_t scalars, \
                             UNUSED const void* params) {                                           \
    binary_loop(Name##_row.dtype, Name##_row.compares, count, out, inputs, scalars);                \
  }

#define BINARY(Name, ...)                                                                          \
  static const BinaryRow Name##_row = {__VA_ARGS__};                                               \
  BINARY_LOOP(Name, f32)                                                                           \
  BINARY_LOOP(Name, i32)                                                                           \
  KERNEL(Name, .inputs = {{"a", REAL}, {"b", REAL}}, .prepare = binary_prepare, .run = binary_run, \
         .row = &(const BinaryKernel){&Name##_row, Name##_f32, Name##_i32})
