// The microkernels of the GEMM engine. They run on the calling thread, so tasks may use them.
#pragma once

#include "engines/gemm/epilogue.h"
#include "engines/gemm/pack.h"

// Some columns of a packed matrix, and how their results are finished and stored.
typedef struct {
  const Packed* packed;
  const float* panels;  // the first panel of these columns
  int32_t column;
  int32_t columns;
  int32_t out_stride;
  const Epilogue* epilogue;
} ColumnBlock;

// Multiplies `rows` rows that are `a_stride` apart, for a matrix of one tap. `out` is at the block's first column.
void multiply_rows(const ColumnBlock* block, const float* a, int32_t a_stride, int32_t rows, float* out);

// Multiplies up to TILE_ROWS rows. `runs` holds TILE_ROWS readable pointers for each tap.
void multiply_tile(const ColumnBlock* block, const float* const* runs, int32_t rows, float* out);
