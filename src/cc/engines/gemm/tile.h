// Multiplies rows by a block of packed columns, on the calling thread, so tasks may use it.
#pragma once

#include "engines/gemm/epilogue.h"
#include "engines/gemm/pack.h"

// A piece that steps follow has about this many results.
#define PIECE_FLOATS 2560

// Some columns of a packed matrix, and how their results are finished and stored.
struct ColumnBlock {
  const Packed* packed;
  const float* panels;  // the first panel of these columns
  int32_t column;       // the channel of the first, for the bias
  int32_t columns;
  int32_t out_stride;
  const Epilogue* epilogue;
  uint32_t options;  // which may force a tile
};

// Multiplies `rows` rows that are `a_stride` apart, for a matrix of one tap. `out` is at the block's first column.
void multiply_rows(const ColumnBlock* block, const float* a, int32_t a_stride, int32_t rows, float* out);

// The rows of the tile that this matrix and these options get. It changes no result's bits.
int32_t tile_rows(const Packed* packed, uint32_t options);

// Whether the processor is an x86, which has half the vector registers of others, and a fast 16-bit dot product.
bool is_x86(void);

// A product's rows are finished piece by piece. This gives the rows of the next, when `left` remain: enough to hide
// the epilogue's call, and few enough to stay in L1.
int32_t rows_of_piece(const ColumnBlock* block, int32_t left);

// Multiplies a piece, with its bias and clamp. Tap t of row r starts at runs[t * pitch + r].
void multiply_piece(const ColumnBlock* block, const float* const* runs, int32_t pitch, int32_t rows, float* out);

static inline bool has_bounds(const Epilogue* epilogue) {
  return epilogue->low > -__builtin_inff() || epilogue->high < __builtin_inff();
}

static inline bool has_bias_or_bounds(const Epilogue* epilogue) { return epilogue->bias || has_bounds(epilogue); }

// Applies the epilogue's steps.
static inline void finish_piece(const ColumnBlock* block, int32_t rows, float* out) {
  if (block->epilogue->steps) steps_follow_host(block->epilogue->steps, out, rows, block->out_stride, block->columns);
}
