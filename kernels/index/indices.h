// Checks index tensors, and copies the slices that they select.
#pragma once

#include "op.h"

typedef struct {
  int32_t lowest;
  int32_t highest;
} IndexRange;

// With no indices, `lowest` is INT32_MAX and `highest` is INT32_MIN.
IndexRange index_range(const int32_t* indices, int32_t count);

// The position of the first index outside [0, bound), or -1.
int32_t find_outside(const int32_t* indices, int32_t count, int32_t bound);

// Turns `count` tuples, each of which indexes the first `depth` axes of `shape`, into the row-major numbers of
// the slices that they select. Fails on an index out of range.
Status flatten_indices(Op* op, const int32_t* tuples, int32_t count, int32_t depth, const Shape* shape,
                       const int32_t** slices);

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
