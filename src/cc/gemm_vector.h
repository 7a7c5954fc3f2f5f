// A vector times a matrix. Each weight is read once, so the matrix is read in place and not packed.
#pragma once

#include "gemm.h"

// For a product of one row whose `b` is not transposed.
void gemm_vector(const Gemm* product);

static inline int32_t matrix_of_batch(const Matrices* matrices, const int32_t* of_batch, int32_t batch) {
  return of_batch ? of_batch[batch] : matrices->count == 1 ? 0 : batch;
}
