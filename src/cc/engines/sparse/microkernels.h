// Multiplies a block of rows by some columns of a sparse matrix. Vectors run along the rows, so the inputs and the sums
// are transposed: each place of the depth, and each column, has a run of SPARSE_ROWS floats.
#pragma once

#include "engines/sparse/matrix.h"

// Thirteen vectors of sums, an input and a weight fill the registers that V8 has on x86.
#define SPARSE_ROWS 52
// For an engine that loads all inputs before it multiplies any. So do most that run the binary without FMA, which
// therefore has no taller tile.
#define SHORT_SPARSE_ROWS 28

// `inputs` are those of this section. Past the first section, it adds to `sums`.
void multiply_section(const SparseMatrix* matrix, int32_t section, Span columns, int32_t rows, const float* inputs,
                      float* sums);
