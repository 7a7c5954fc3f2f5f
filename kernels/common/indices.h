// Checks index tensors.
#pragma once

#include "base/scratch.h"
#include "base/tensor.h"

typedef struct {
  int32_t lowest;
  int32_t highest;
} IndexRange;

// With no indices, `lowest` is INT32_MAX and `highest` is INT32_MIN.
IndexRange index_range(const int32_t* indices, int32_t count);

// The position of the first index outside [0, bound), or -1.
int32_t find_outside(const int32_t* indices, int32_t count, int32_t bound);

// Whether the indices never decrease, and lie in [0, most].
bool is_sorted_within(const int32_t* indices, int32_t count, int32_t most);

// Turns `count` tuples, each of which indexes the first `depth` axes of `shape`, into the row-major numbers of
// the slices that they select. Fails on an index out of range.
Status flatten_indices(Scratch* scratch, const int32_t* tuples, int32_t count, int32_t depth, const Shape* shape,
                       const int32_t** slices);
