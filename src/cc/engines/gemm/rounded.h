// Reduced precision: both operands are rounded to int16, so that one instruction makes eight products.
//
// The depth is cut into equal sections. In each, a row or column is scaled to a fixed Euclidean length, which by
// Cauchy-Schwarz keeps the sum within int32. Each 8 values become 4 words, of values i and i + 4. In a rounded
// Packed, a tap is a section and `run` counts words. docs/accuracy.md derives the error's bound.
#pragma once

#include "engines/gemm/gemm.h"
#include "engines/gemm/tile.h"

// The floats before each section of a rounded row, of which the first is its scale.
#define ROUNDED_HEADER 4

// Past this, the float32 sum of the sections would use up the margin of the error's bound.
#define MAX_ROUNDED_DEPTH 65536

Packer pack_rounded;

// Makes `packed` the rounded form of the source. False, with `packed` unchanged, if a column has a value that is not
// finite or an extreme length, or if memory is short.
bool round_weights(Scratch* scratch, const Matrices* source, Packed* packed);

static inline int32_t rounded_row_floats(const Packed* b) { return b->taps * (ROUNDED_HEADER + b->run); }

// Rows of `taps` runs of `run` values. Tap t of row r starts at runs[t * pitch + r].
typedef struct {
  const float** runs;
  int32_t pitch;
  int32_t taps;
  int32_t run;
} RowPointers;

// Rounds `count` rows into `room`, which holds that number rounded up to TILE_ROWS, and points `sections` at them with
// the same pitch. Returns whether any has an infinity or an extreme length, and so needs mend_piece.
bool round_rows(const RowPointers* rows, int32_t count, const Packed* b, float* room, const float** sections);

// Computes those among the rows of `piece` again, in float32. `weights` is the block's first column in the source.
void mend_piece(const ColumnBlock* block, const Matrices* weights, const RowPointers* rows,
                const float* const* sections, Span piece, float* out);
