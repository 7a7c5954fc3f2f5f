// Turns a function of vectors into the body of a FlatLoop. Every element, the tail included, goes through that one
// function, so that its result does not depend on its position.
#pragma once

#include "simd/flat_loop.h"  // IWYU pragma: export
#include "simd/simd.h"       // IWYU pragma: export

// store_bytes as a function, so that each loop need not hold a copy.
void store_last_bytes(void* to, v128_t x, int32_t count);

// All of it must be constant where lane_loop is inlined, except what `context` points to.
typedef struct {
  v128_t (*apply)(const void* context, const v128_t* inputs);
  const void* context;
  int32_t inputs;
  int32_t width;  // of an element of every input, in bytes
  bool compares;  // `apply` returns 32-bit masks, which are stored as bools
  bool unrolled;  // `apply` is inlined five times, and else once
} LaneOp;

typedef struct {
  const char* at[MAX_LOOP_INPUTS];
  v128_t splats[MAX_LOOP_INPUTS];
} LaneInputs;

ALWAYS_INLINE v128_t apply_at(LaneOp op, const LaneInputs* in, uint32_t scalars, int32_t vector) {
  v128_t x[MAX_LOOP_INPUTS];
  UNROLL for (int32_t i = 0; i < MAX_LOOP_INPUTS; i++) {
    if (i < op.inputs) x[i] = scalars >> i & 1 ? in->splats[i] : wasm_v128_load(in->at[i] + 16 * vector);
  }
  return op.apply(op.context, x);
}

ALWAYS_INLINE void advance_inputs(LaneInputs* in, int32_t bytes) {
  UNROLL for (int32_t i = 0; i < MAX_LOOP_INPUTS; i++) in->at[i] += bytes;
}

// `scalars` is constant too, and only 32-bit inputs can be scalars.
ALWAYS_INLINE void lane_loop(LaneOp op, int32_t count, char* out, const void* const* inputs, uint32_t scalars) {
  LaneInputs in;
  UNROLL for (int32_t i = 0; i < MAX_LOOP_INPUTS; i++) {
    in.at[i] = inputs[i < op.inputs ? i : 0];
    in.splats[i] = wasm_v128_load32_splat(in.at[i]);
  }
  int32_t bytes = count * op.width;
  NO_UNROLL for (; op.unrolled && bytes >= 64; bytes -= 64, advance_inputs(&in, 64), out += op.compares ? 16 : 64) {
    v128_t y[4];
    UNROLL for (int32_t i = 0; i < 4; i++) {
      y[i] = apply_at(op, &in, scalars, i);
      if (!op.compares) wasm_v128_store(out + 16 * i, y[i]);
    }
    if (op.compares) wasm_v128_store(out, masks_to_bools(y[0], y[1], y[2], y[3]));
  }
  if (bytes == 0) return;
  v128_t y;
  NO_UNROLL for (;; bytes -= 16, advance_inputs(&in, 16), out += op.compares ? 4 : 16) {
    y = apply_at(op, &in, scalars, 0);
    if (op.compares) y = masks_to_bools(y, y, y, y);
    if (bytes <= 16) break;
    if (op.compares) {
      wasm_v128_store32_lane(out, y, 0);
    } else {
      wasm_v128_store(out, y);
    }
  }
  store_last_bytes(out, y, op.compares ? bytes / 4 : bytes);
}

typedef struct {
  v128_t (*apply)(const void* context, const v128_t* inputs);
  v128_t low;
  v128_t high;
  v128_t zero;
} ClampedLanes;

ALWAYS_INLINE v128_t apply_and_clamp(const void* context, const v128_t* inputs) {
  const ClampedLanes* lanes = context;
  return wasm_f32x4_add(clamp_f32(lanes->apply(NULL, inputs), lanes->low, lanes->high), lanes->zero);
}

// Defines a FlatLoop that follows a float32 function with the Clamp in its `params`. It takes no scalars.
#define CLAMPED_LOOP(name, function, input_count)                                                                   \
  FLAT_LOOP(name) {                                                                                                 \
    const Clamp* clamp = params;                                                                                    \
    const ClampedLanes lanes = {function, splat(clamp->low), splat(clamp->high), splat(clamp->zero)};               \
    lane_loop((LaneOp){apply_and_clamp, &lanes, input_count, .width = 4, .unrolled = true}, count, out, inputs, 0); \
  }
