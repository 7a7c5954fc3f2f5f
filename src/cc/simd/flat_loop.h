// The form of every elementwise op's loop.
#pragma once

#include "base/base.h"

#define MAX_LOOP_INPUTS 5

// Computes `count` adjacent results. Input i holds `count` elements, or just one if bit i of `scalars` is set.
typedef void FlatLoop(int32_t count, void* out, const void* const* inputs, uint32_t scalars, const void* params);

// Limits a float32 to [low, high], and then adds `zero`: +0 turns -0 into +0, as a ReLU does, and -0 changes nothing.
typedef struct {
  float low;
  float high;
  float zero;
} Clamp;

// The head of a FlatLoop's definition.
#define FLAT_LOOP(name)                                                                          \
  static void name(int32_t count, void* out, const void* const* inputs, UNUSED uint32_t scalars, \
                   UNUSED const void* params)
