// Broadcasting ops of two inputs. An op is its four-lane function for each dtype, and one row:
//
//   static inline v128_t add_f32(v128_t a, v128_t b) { return wasm_f32x4_add(a, b); }
//   BINARY(Add, .f32 = add_f32, .i32 = add_i32)
#pragma once

#include "kernel.h"     // IWYU pragma: export
#include "lane_loop.h"  // IWYU pragma: export

typedef v128_t BinaryLanes(v128_t a, v128_t b);

// The inputs are upcast to one dtype. Bool is computed as int32, and int32 as float32, when the row has no function
// for it. String handles are computed as int32.
typedef struct {
  BinaryLanes* f32;
  BinaryLanes* i32;
  BinaryLanes* bools;  // sixteen lanes
  BinaryLanes* c64;    // two lanes
  bool compares;       // f32 and i32 return masks, and the result is bool
  float cycles;        // the rough cost of an element, for an op that costs more than a copy
} BinaryRow;

ALWAYS_INLINE v128_t call_binary(const void* lanes, const v128_t* x) { return ((BinaryLanes*)lanes)(x[0], x[1]); }

ALWAYS_INLINE void binary_loop(const BinaryRow* row, BinaryLanes* lanes, int32_t width, int32_t count, void* out,
                               const void* const* inputs, uint32_t scalars) {
  if (!lanes) return;
  const bool compact = row->cycles > 0 || width != 4;
  const LaneOp op = {call_binary, lanes, 2, width, row->compares, compact};
  if (!compact && scalars == 1) return lane_loop(op, count, out, inputs, 1);
  if (!compact && scalars == 2) return lane_loop(op, count, out, inputs, 2);
  lane_loop(op, count, out, inputs, 0);
}

#define BINARY_LOOP(Name, dtype, width)                                                             \
  static void Name##_##dtype(int32_t count, void* out, const void* const* inputs, uint32_t scalars, \
                             UNUSED const void* params) {                                           \
    binary_loop(&Name##_row, Name##_row.dtype, width, count, out, inputs, scalars);                 \
  }

// Defines the MapKernel `Name##_map`.
#define BINARY_MAP(Name, ...)                        \
  static const BinaryRow Name##_row = {__VA_ARGS__}; \
  BINARY_LOOP(Name, f32, 4)                          \
  BINARY_LOOP(Name, i32, 4)                          \
  BINARY_LOOP(Name, bools, 1)                        \
  BINARY_LOOP(Name, c64, 8)                          \
  static const MapKernel Name##_map = {MAP_FIELDS(Name), MAP_LOOP(Name, c64)};

// Registers a kernel for a map. Several kernels may share one.
#define BINARY_KERNEL(Name, map, accepts) \
  KERNEL(Name, .inputs = {{"a", accepts}, {"b", accepts}}, .prepare = map_prepare, .run = map_run, .row = &(map))

#define BINARY(Name, ...)       \
  BINARY_MAP(Name, __VA_ARGS__) \
  BINARY_KERNEL(Name, Name##_map, MAP_ACCEPTS(Name))
