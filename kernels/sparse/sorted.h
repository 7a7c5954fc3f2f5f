// Searches the sorted ids that divide a list into rows or segments.
#pragma once

#include "base/tensor.h"

// How many of the sorted int32 `ids` are below `id`.
static inline int32_t count_below(const Tensor* ids, int32_t id) {
  int32_t low = 0;
  for (int32_t high = ids->size; low < high;) {
    const int32_t middle = low + (high - low) / 2;
    if (((const int32_t*)ids->data)[middle] < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Whether the int32 `ids` never decrease, and lie in [0, most].
static inline bool is_sorted_within(const Tensor* ids, int32_t most) {
  const int32_t* id = ids->data;
  if (ids->size == 0) return true;
  int32_t descents = 0;
  for (int32_t i = 1; i < ids->size; i++) descents += id[i] < id[i - 1];
  return descents == 0 && id[0] >= 0 && id[ids->size - 1] <= most;
}
