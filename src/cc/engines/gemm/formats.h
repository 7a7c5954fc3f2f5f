// The formats in which the right-hand side of a product is packed. A packed matrix is a list of panels, each of a few
// columns, and is padded with zeros.
#pragma once

#include "base/base.h"

// The rows of the left-hand side that the short tile takes at once.
#define TILE_ROWS 4
#define PANEL_COLUMNS 8

typedef struct ColumnBlock ColumnBlock;
typedef struct Matrices Matrices;
typedef struct Packed Packed;
typedef struct TileCall TileCall;

// Packs some panels of the matrix at `from`, on the calling thread. False if the format cannot hold its values.
typedef bool Packer(float* to, const float* from, const Matrices* source, const Packed* packed, Span panels);

typedef void Microkernel(const TileCall* call);

// Multiplies up to TILE_ROWS rows by all columns of a block. Tap t of row r starts at runs[t * pitch + r].
typedef void AnyTile(const ColumnBlock* block, const float* const* runs, int32_t pitch, int32_t rows, float* out);

typedef struct {
  const char* name;
  Packer* pack;

  // A panel is a header, and then for each tap another header and its steps, each of 8 words.
  int32_t panel_columns;
  int32_t panel_header_words;
  int32_t tap_header_words;
  int32_t step_values;  // how many of a run's words one step multiplies
  // The layout, and with it the order of the sums, depends on where the taps begin.
  bool depends_on_taps;

  // Either this one microkernel, or those for whole panels, of which only `short_tiles` is required.
  AnyTile* any_tile;
  Microkernel* short_tiles;
  Microkernel* single_rows;
  Microkernel* tall_tiles;
  Microkernel* bare_tall_tiles;  // for one tap, no bias and no clamp, where there are 32 vector registers
  int32_t tall_rows;
} Format;

extern const Format WIDE_FORMAT, NARROW_FORMAT, INTEGER_FORMAT, ROUNDED_FORMAT;
