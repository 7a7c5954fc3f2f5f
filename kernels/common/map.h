// The `prepare` and `run` of a kernel that upcasts its inputs to one dtype and broadcasts a flat loop over them.
// unary.h and binary.h make such kernels from rows.
#pragma once

#include "engines/broadcast/broadcast.h"  // IWYU pragma: export
#include "runtime/op.h"
#include "simd/simd.h"

// The kernel's `row`. A loop is NULL for a dtype that is computed in a wider one, or not accepted.
typedef struct {
  FlatLoop* f32;
  FlatLoop* i32;
  FlatLoop* bools;
  FlatLoop* c64;
  bool compares;       // the result is bool
  bool takes_scalars;  // the f32 and i32 loops take either of two inputs as a scalar
  float cycles;        // the rough cost of an element, beyond that of a copy
  // For float32, as in Broadcast.
  FlatLoop* clamped;
  const Clamp* clamp;
} MapKernel;

Status map_prepare(Op* op);
bool map_elementwise(const Op* op, Elementwise* loop);

// The fields of a kernel of one or two inputs that is a map.
#define RUNS_MAP(...) .run = op_run_elementwise, .elementwise = map_elementwise, .row = &(__VA_ARGS__)

// For a kernel's own `elementwise`: a map's loop over inputs of one dtype. It returns true.
bool map_loop(const MapKernel* map, const Tensor* const* inputs, int32_t input_count, Elementwise* loop);

// Runs a map with at most MAX_LOOP_INPUTS inputs of one dtype, for which it has a loop.
void map_tensors(const MapKernel* map, const Tensor* out, const Tensor* const* inputs, int32_t input_count);

// What the inputs of a row's kernel accept, unless the kernel says otherwise.
#define ROW_ACCEPTS(row) (!(row).f32 ? I32 | BOOL : (row).i32 ? REAL : AS_F32)
