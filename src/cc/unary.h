// The unary map engine. An op is its four-lane function for each dtype, and one row:
//
//   static inline v128_t neg_f32(v128_t x) { return wasm_f32x4_neg(x); }
//   UNARY(Neg, .f32 = neg_f32, .i32 = neg_i32)
#pragma once

#include "kernel.h"     // IWYU pragma: export
#include "lane_loop.h"  // IWYU pragma: export

typedef v128_t UnaryLanes(v128_t x);

// Bool is computed as int32, and int32 as float32, when the row has no function for it.
typedef struct {
  UnaryLanes* f32;
  UnaryLanes* i32;
  UnaryLanes* bools;  // sixteen lanes
  bool compares;      // f32 and i32 return masks, and the result is bool
  float cycles;       // the rough cost of an element, for an op that costs more than a copy
} UnaryRow;

ALWAYS_INLINE v128_t call_unary(const void* lanes, const v128_t* x) { return ((UnaryLanes*)lanes)(x[0]); }

#define UNARY_LOOP(Name, dtype, width)                                                                             \
  static void Name##_##dtype(int32_t count, void* out, const void* const* inputs, UNUSED uint32_t scalars,         \
                             UNUSED const void* params) {                                                          \
    if (!Name##_row.dtype) return;                                                                                 \
    lane_loop((LaneOp){call_unary, Name##_row.dtype, 1, width, Name##_row.compares, Name##_row.cycles > 0}, count, \
              out, inputs, 0);                                                                                     \
  }

// Defines the MapKernel `Name##_map`.
#define UNARY_MAP(Name, ...)                        \
  static const UnaryRow Name##_row = {__VA_ARGS__}; \
  UNARY_LOOP(Name, f32, 4)                          \
  UNARY_LOOP(Name, i32, 4)                          \
  UNARY_LOOP(Name, bools, 1)                        \
  static const MapKernel Name##_map = {MAP_FIELDS(Name)};

// Registers a kernel for a map. Several kernels may share one.
#define UNARY_KERNEL(Name, map, accepts) \
  KERNEL(Name, .inputs = {{"x", accepts}}, .prepare = map_prepare, .run = map_run, .row = &(map))

#define UNARY(Name, ...)       \
  UNARY_MAP(Name, __VA_ARGS__) \
  UNARY_KERNEL(Name, Name##_map, MAP_ACCEPTS(Name))
