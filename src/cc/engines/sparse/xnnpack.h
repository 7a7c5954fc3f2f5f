// XNNPACK's microkernel for a sparse product, which processors other than x86 take. It gives the bits of ours.
#pragma once

#include "base/scratch.h"
#include "engines/sparse/matrix.h"

#define XNN_SPARSE_ROWS 32

// The matrix as XNNPACK reads it, column by column.
typedef struct {
  float* weights;    // those of each column follow a bias, which is 0
  int32_t* jumps;    // for each weight, the bytes from its inputs to those of the next
  uint32_t* counts;  // of each column's weights
  int32_t* firsts;   // the weights before each column
  int32_t* offsets;  // the floats before the inputs of each column's first weight
} XnnMatrix;

// It goes into the weight cache, so `matrix` must lie in an input.
Status pack_for_xnnpack(Scratch* scratch, const SparseMatrix* matrix, XnnMatrix* packed);

// Multiplies XNN_SPARSE_ROWS rows over the whole depth. `inputs` and `sums` are laid out as in microkernels.h.
void multiply_with_xnnpack(const XnnMatrix* matrix, Span columns, const float* inputs, float* sums);
