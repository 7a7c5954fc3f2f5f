// The broadcast engine: runs a flat loop over inputs of any shapes that broadcast together.
#pragma once

#include "base/status.h"
#include "engines/nest.h"
#include "simd/flat_loop.h"

_Static_assert(MAX_LOOP_INPUTS < MAX_OPERANDS, "the output is an operand too");

typedef struct {
  FlatLoop* loop;
  const void* params;
  uint32_t scalar_inputs;  // the inputs that the loop can take as a scalar; the engine spreads the others out
  float cycles;            // the rough cost of an element
  // These let a program save a pass. Either may be NULL.
  FlatLoop* clamped;   // a CLAMPED_LOOP of the same function
  const Clamp* clamp;  // what the loop is, if it is one
} Broadcast;

// Widens *shape so that `other` broadcasts to it, or fails.
Status broadcast_shapes(Shape* shape, const Shape* other);

// Whether `part` broadcasts to `whole` without widening it.
bool broadcasts_to(const Shape* part, const Shape* whole);

// Fills a non-empty `out` on the thread pool. An input of the same shape may be `out` itself.
void broadcast_run(const Broadcast* how, const Tensor* out, const Tensor* const* inputs, int32_t input_count);
