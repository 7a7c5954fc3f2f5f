// The unary map engine. An op is its four-lane function for each dtype, and one row:
//
//   static inline v128_t neg_f32(v128_t x) { return wasm_f32x4_neg(x); }
//   UNARY(Neg, .f32 = neg_f32, .i32 = neg_i32, .unrolled = true)
#pragma once

#include "kernels/common/map.h"
#include "runtime/kernel.h"  // IWYU pragma: export
#include "simd/lane_loop.h"  // IWYU pragma: export

typedef v128_t UnaryLanes(v128_t x);

// Bool is computed as int32, and int32 as float32, when the row has no function for it.
typedef struct {
  UnaryLanes* f32;
  UnaryLanes* i32;
  UnaryLanes* bools;   // sixteen lanes
  bool compares;       // f32 and i32 return masks, and the result is bool
  bool unrolled;       // for an op of a few instructions, whose loop would otherwise cost as much as they do
  float cycles;        // the rough cost of an element, beyond that of a copy
  const Clamp* clamp;  // see Broadcast
} UnaryRow;

ALWAYS_INLINE v128_t call_unary(const void* lanes, const v128_t* x) { return ((UnaryLanes*)lanes)(x[0]); }

ALWAYS_INLINE void unary_loop(const UnaryRow* row, UnaryLanes* lanes, int32_t width, int32_t count, void* out,
                              const void* const* inputs) {
  if (lanes) lane_loop((LaneOp){call_unary, lanes, 1, width, row->compares, row->unrolled}, count, out, inputs, 0);
}

// Defines the MapKernel `map` from the fields of a UnaryRow. Other code reaches the loops through it.
#define UNARY_MAP(map, ...)                                                                  \
  static const UnaryRow map##_row = {__VA_ARGS__};                                           \
  FLAT_LOOP(map##_f32) { unary_loop(&map##_row, map##_row.f32, 4, count, out, inputs); }     \
  FLAT_LOOP(map##_i32) { unary_loop(&map##_row, map##_row.i32, 4, count, out, inputs); }     \
  FLAT_LOOP(map##_bools) { unary_loop(&map##_row, map##_row.bools, 1, count, out, inputs); } \
  const MapKernel map = {                                                                    \
      .f32 = map##_row.f32 ? map##_f32 : NULL,                                               \
      .i32 = map##_row.i32 ? map##_i32 : NULL,                                               \
      .bools = map##_row.bools ? map##_bools : NULL,                                         \
      .compares = map##_row.compares,                                                        \
      .clamp = map##_row.clamp,                                                              \
      .cycles = map##_row.cycles,                                                            \
  };

// Registers a kernel for a map. Several kernels may share one.
#define UNARY_KERNEL(Name, map, accepts) KERNEL(Name, .inputs = {{"x", accepts}}, .prepare = map_prepare, RUNS_MAP(map))

// Both at once, for a map that nothing else uses.
#define UNARY(Name, ...)             \
  UNARY_MAP(Name##_map, __VA_ARGS__) \
  UNARY_KERNEL(Name, Name##_map, ROW_ACCEPTS(Name##_map_row))
