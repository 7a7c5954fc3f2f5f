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
