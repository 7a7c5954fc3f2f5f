// Writes or adds slices into the places of a tensor that their indices name.
#pragma once

#include "base/scratch.h"
#include "base/tensor.h"

// to[indices[i], :] takes from[i, :]. An index outside `to` is skipped.
typedef struct {
  const Tensor* to;  // not empty
  const void* from;  // of the same dtype
  const int32_t* indices;
  int32_t count;
  int32_t slice_size;  // in elements
  bool repeats;        // `from` is a single element that serves every index; slice_size is then 1
} Scatter;

// Leaves the other slices as they are. Of equal indices the last wins.
void scatter_write(const Scatter* scatter);

// Sets every slice to the sum of those sent to it. Floats are summed in float64, int32 wraps, and bools are or-ed.
Status scatter_sum(Scratch* scratch, const Scatter* scatter);
