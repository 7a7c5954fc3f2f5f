// The complex arithmetic that other kernels use.
#pragma once

#include "kernels/common/map.h"

// From complex64 to float32.
extern const MapKernel MODULUS;

FlatLoop complex_exp, complex_neg, complex_square;

// Registers a unary kernel whose map also has one of these loops.
#define UNARY_OR_COMPLEX(Name, map, accepts, complex_loop)              \
  KERNEL(                                                               \
      Name, .inputs = {{"x", (accepts) | C64}}, .prepare = map_prepare, \
      RUNS_MAP((const MapKernel){.f32 = (map).f32, .i32 = (map).i32, .c64 = (complex_loop), .cycles = (map).cycles}))
