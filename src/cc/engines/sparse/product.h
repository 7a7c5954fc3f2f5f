// Multiplies dense rows by a sparse matrix. A weight that is not stored hides a NaN or infinity in its input.
#pragma once

#include "engines/gemm/epilogue.h"
#include "engines/sparse/matrix.h"

typedef struct {
  const float* a;
  SparseMatrix b;  // it lies in an input of the op
  Span band;       // the rows to compute
  float* out;
  int32_t out_stride;
  Epilogue epilogue;
  uint32_t options;
} SparseProduct;

// The rows that are multiplied together. They change no result's bits.
int32_t sparse_block_rows(uint32_t options);

// The rough cost of a row, for a matrix with this many weights.
static inline float sparse_row_cycles(int32_t weights, int32_t depth, int32_t columns) {
  return (float)weights / 5 + (float)depth + (float)columns;
}

Status sparse_multiply(Scratch* scratch, const SparseProduct* product);
