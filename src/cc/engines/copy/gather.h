// Copies the slices that indices select.
#pragma once

#include "base/base.h"

// to[batch, outer, i, :] = from[batch, outer, indices[batch, i], :]
typedef struct {
  char* to;
  const char* from;
  const int32_t* indices;
  int32_t batches;
  int32_t outer;
  int32_t length;  // of the axis that is indexed
  int32_t count;   // of indices in a batch
  size_t slice_bytes;
} Gather;

// Runs on the thread pool. The indices are in range and the result is not empty.
void gather_slices(const Gather* gather);
