// The innermost loops. Each multiplies a few rows at a time by packed columns, adds the bias and clamps.
//
// Those for a wide matrix all start from the bias and add the terms in order, so they give the same bits.
#pragma once

#include "engines/gemm/lanes.h"
#include "engines/gemm/tile.h"

// XNNPACK's choice where there are 32 vector registers, and also the most that fit the 15 which x86 has to spare.
#define TALL_ROWS (HAS_FMA ? 6 : 5)
#define ROUNDED_TALL_ROWS 5
// The panels that a single row takes at once, so that it has as many sums in flight as a tile.
#define ROW_PANELS 4

// Whole tiles of rows times whole panels. It is flat, since a short depth leaves no time to follow pointers.
struct TileCall {
  const float* const* runs;  // tap t of row r starts at runs[t * pitch + r]
  int32_t pitch;
  int32_t taps;
  int32_t run;
  int32_t tiles;
  const float* panels;
  int32_t panel_count;
  int32_t panel_floats;
  const float* bias;
  int32_t bias_step;  // from panel to panel
  float* out;
  int32_t out_stride;
  bool clamps;
  v128_t low;
  v128_t high;
};

// The tile of the last is one row.
Microkernel short_tiles, tall_tiles, single_rows;

// For one tap, no bias and no clamp.
Microkernel bare_tall_tiles;

// For a rounded matrix, and rows from round_rows.
Microkernel rounded_tiles, rounded_tall_tiles, rounded_rows;

Microkernel integer_tiles;

AnyTile narrow_tile;
