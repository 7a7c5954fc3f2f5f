// The `prepare` and `run` of a kernel that upcasts its inputs to one dtype and broadcasts a flat loop over them.
// unary.h and binary.h make such kernels from rows.
#pragma once

#include "broadcast.h"  // IWYU pragma: export
#include "op.h"
#include "simd.h"

// The kernel's `row`. A loop is NULL for a dtype that is computed in a wider one, or not accepted.
typedef struct {
  FlatLoop* f32;
  FlatLoop* i32;
  FlatLoop* bools;
  FlatLoop* c64;
  bool compares;  // the result is bool
  float cycles;   // 0 for an op as cheap as a copy. Only then must its f32 and i32 loops take scalars
} MapKernel;

Status map_prepare(Op* op);
Status map_run(Op* op);

// Runs a map with at most MAX_BROADCAST_INPUTS inputs of one dtype, for which it has a loop.
void map_tensors(const MapKernel* map, const Tensor* out, const Tensor* const* inputs, int32_t input_count);

// store_bytes as a function, so that each loop need not hold a copy.
void store_last_bytes(void* to, v128_t x, int32_t count);

// The fields that come from the row `Name##_row` and the loops `Name##_f32` and so on.
#define MAP_LOOP(Name, dtype) .dtype = Name##_row.dtype ? Name##_##dtype : NULL
#define MAP_FIELDS(Name)                                                                            \
  MAP_LOOP(Name, f32), MAP_LOOP(Name, i32), MAP_LOOP(Name, bools), .compares = Name##_row.compares, \
      .cycles = Name##_row.cycles

// What the inputs of such a row accept.
#define MAP_ACCEPTS(Name) (!Name##_row.f32 ? I32 | BOOL : Name##_row.i32 ? REAL : AS_F32)
