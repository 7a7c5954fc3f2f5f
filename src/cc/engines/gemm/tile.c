// Covers rows with microkernels.
#include "engines/gemm/tile.h"

#include <math.h>

#include "base/options.h"
#include "engines/gemm/microkernels.h"

// A piece has about this many results, and at most this many rows before its remainder.
#define PIECE_FLOATS 1536
#define PIECE_ROWS 96

// The NaN that x86 makes is negative, and that of other processors is positive.
bool is_x86(void) {
  static volatile const float INFINITE = INFINITY;
  const float first = INFINITE;
  return signbit(first - INFINITE);
}

int32_t tile_rows(uint32_t options) {
  const bool is_tall = options & OPTION_TALL_TILE || (!(options & OPTION_SHORT_TILE) && !is_x86());
  return is_tall ? TALL_ROWS : TILE_ROWS;
}

int32_t rows_of_piece(const ColumnBlock* block, int32_t left) {
  const int32_t wanted = epilogue_is_clamp(block->epilogue) ? PIECE_ROWS : divide_up(PIECE_FLOATS, block->columns);
  const int32_t rows = round_up(min_i32(wanted, PIECE_ROWS), tile_rows(block->options));
  return left < rows + TILE_ROWS ? left : rows;
}

void multiply_piece(const ColumnBlock* block, const float* const* runs, int32_t pitch, int32_t rows, float* out) {
  const Packed* packed = block->packed;
  const int32_t stride = block->out_stride;
  int32_t row = 0;
  if (packed->narrow || packed->integers) {
    for (; row < rows; row += TILE_ROWS) {
      (packed->narrow ? narrow_tile : integer_tile)(block, runs + row, pitch, min_i32(TILE_ROWS, rows - row),
                                                    out + row * stride);
    }
    return;
  }
  if (!packed->rounded && tile_rows(block->options) == TALL_ROWS) {
    Microkernel* tile = has_bias_or_bounds(block->epilogue) || packed->taps > 1 ? tall_tile : bare_tall_tile;
    for (; rows - row >= TALL_ROWS && rows - row != 2 * TILE_ROWS; row += TALL_ROWS) {
      tile(block, runs + row, pitch, out + row * stride);
    }
  }
  Microkernel* tile = packed->rounded ? rounded_tile : short_tile;
  for (; rows - row >= TILE_ROWS; row += TILE_ROWS) tile(block, runs + row, pitch, out + row * stride);
  // The last rows go one by one, unless a tile that overlaps the one before costs less.
  if (rows >= TILE_ROWS && (rows - row) * round_up(block->columns, ROW_COLUMNS) * 3 > 8 * block->columns) {
    row = rows - TILE_ROWS;
    tile(block, runs + row, pitch, out + row * stride);
    return;
  }
  for (; row < rows; row++) (packed->rounded ? rounded_row : single_row)(block, runs + row, pitch, out + row * stride);
}

void multiply_rows(const ColumnBlock* block, const float* a, int32_t a_stride, int32_t rows, float* out) {
  const float* runs[PIECE_ROWS + 2 * TALL_ROWS];
  for (int32_t count = 0; rows > 0; rows -= count, out += count * block->out_stride) {
    count = rows_of_piece(block, rows);
    NO_UNROLL for (int32_t row = 0; row < count; row++, a += a_stride) runs[row] = a;
    multiply_piece(block, runs, 0, count, out);
    activate_piece(block, count, out);
  }
}
