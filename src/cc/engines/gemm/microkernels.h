// The innermost loops. Each multiplies a few rows by all columns of a block, adds the bias and clamps.
//
// Those for a wide matrix all start from the bias and add the terms in order, so they give the same bits.
#pragma once

#include "engines/gemm/lanes.h"
#include "engines/gemm/tile.h"

// XNNPACK's choice where there are 32 vector registers.
#define TALL_ROWS (HAS_FMA ? 6 : 5)
// The columns that a single row takes at once, so that it has as many sums in flight as a tile.
#define ROW_COLUMNS 32

// Tap t of row r starts at runs[t * pitch + r].
typedef void Microkernel(const ColumnBlock* block, const float* const* runs, int32_t pitch, float* out);

Microkernel short_tile, tall_tile, single_row;

// For one tap, no bias and no clamp.
Microkernel bare_tall_tile;

// For a rounded matrix, and rows from round_rows.
Microkernel rounded_tile, rounded_row;

// These take up to TILE_ROWS rows. The second is for one tap.
void narrow_tile(const ColumnBlock* block, const float* const* runs, int32_t pitch, int32_t rows, float* out);
void integer_tile(const ColumnBlock* block, const float* const* runs, int32_t pitch, int32_t rows, float* out);
