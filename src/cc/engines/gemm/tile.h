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

// The rows whose results are activated at once: enough to hide the call, and few enough to stay in L1.
static inline int32_t rows_per_piece(const ColumnBlock* block) {
  return round_up(divide_up(1536, block->columns), TILE_ROWS);
}

// Applies what the epilogue has beyond a bias and a clamp.
static inline void activate_block(const ColumnBlock* block, int32_t rows, float* out) {
  if (epilogue_is_clamp(block->epilogue)) return;
  epilogue_activate(block->epilogue, out, rows, block->out_stride, block->column, block->columns);
}

// Multiplies up to TILE_ROWS rows, and leaves activate_block to the caller. `runs` holds TILE_ROWS readable pointers
// for each tap.
void multiply_tile(const ColumnBlock* block, const float* const* runs, int32_t rows, float* out);
