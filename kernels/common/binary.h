// Broadcasting ops of two inputs. An op is its four-lane function for each dtype, and one row:
//
//   static inline v128_t add_f32(v128_t a, v128_t b) { return wasm_f32x4_add(a, b); }
//   BINARY(Add, .f32 = add_f32, .i32 = add_i32, .unrolled = true)
#pragma once

#include "kernels/common/map.h"
#include "runtime/kernel.h"  // IWYU pragma: export
#include "simd/lane_loop.h"  // IWYU pragma: export

typedef v128_t BinaryLanes(v128_t a, v128_t b);

// The inputs are upcast to one dtype. Bool is computed as int32, and int32 as float32, when the row has no function
// for it. String handles are computed as int32.
typedef struct {
  BinaryLanes* f32;
  BinaryLanes* i32;
  BinaryLanes* bools;  // sixteen lanes
  BinaryLanes* c64;    // two lanes
  bool compares;       // f32 and i32 return masks, and the result is bool
  bool unrolled;       // for an op of a few instructions, whose loop would otherwise cost as much as they do
  float cycles;        // the rough cost of an element, beyond that of a copy
  FlatLoop* clamped;   // see Broadcast
} BinaryRow;

ALWAYS_INLINE v128_t call_binary(const void* lanes, const v128_t* x) { return ((BinaryLanes*)lanes)(x[0], x[1]); }

ALWAYS_INLINE void binary_loop(const BinaryRow* row, BinaryLanes* lanes, int32_t width, int32_t count, void* out,
                               const void* const* inputs, uint32_t scalars) {
  if (!lanes) return;
  const bool unrolled = row->unrolled && width == 4;
  const LaneOp op = {call_binary, lanes, 2, width, row->compares, unrolled};
  if (unrolled && scalars == 1) return lane_loop(op, count, out, inputs, 1);
  if (unrolled && scalars == 2) return lane_loop(op, count, out, inputs, 2);
  lane_loop(op, count, out, inputs, 0);
}

// Defines the MapKernel `map` from the fields of a BinaryRow. Other code reaches the loops through it.
#define BINARY_MAP(map, ...)                                                                           \
  static const BinaryRow map##_row = {__VA_ARGS__};                                                    \
  FLAT_LOOP(map##_f32) { binary_loop(&map##_row, map##_row.f32, 4, count, out, inputs, scalars); }     \
  FLAT_LOOP(map##_i32) { binary_loop(&map##_row, map##_row.i32, 4, count, out, inputs, scalars); }     \
  FLAT_LOOP(map##_bools) { binary_loop(&map##_row, map##_row.bools, 1, count, out, inputs, scalars); } \
  FLAT_LOOP(map##_c64) { binary_loop(&map##_row, map##_row.c64, 8, count, out, inputs, scalars); }     \
  const MapKernel map = {                                                                              \
      .f32 = map##_row.f32 ? map##_f32 : NULL,                                                         \
      .i32 = map##_row.i32 ? map##_i32 : NULL,                                                         \
      .bools = map##_row.bools ? map##_bools : NULL,                                                   \
      .c64 = map##_row.c64 ? map##_c64 : NULL,                                                         \
      .compares = map##_row.compares,                                                                  \
      .takes_scalars = map##_row.unrolled,                                                             \
      .clamped = map##_row.clamped,                                                                    \
      .cycles = map##_row.cycles,                                                                      \
  };

// Registers a kernel for a map. Several kernels may share one.
#define BINARY_KERNEL(Name, map, accepts) \
  KERNEL(Name, .inputs = {{"a", accepts}, {"b", accepts}}, .prepare = map_prepare, RUNS_MAP(map))

// Both at once, for a map that nothing else uses.
#define BINARY(Name, ...)             \
  BINARY_MAP(Name##_map, __VA_ARGS__) \
  BINARY_KERNEL(Name, Name##_map, ROW_ACCEPTS(Name##_map_row))
