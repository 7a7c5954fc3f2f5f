// Reduced precision: both operands are rounded to int16, so that one instruction makes eight products.
//
// The depth is cut into equal slices. In each, a row or column is scaled to a fixed Euclidean length, which by
// Cauchy-Schwarz keeps the sum within int32. Each 8 values become 4 words, of values i and i + 4. In a rounded
// Packed, a tap is a slice and `run` counts words. docs/accuracy.md derives the error's bound.
#pragma once

#include "engines/gemm/gemm.h"
#include "engines/gemm/tile.h"

// The floats before each slice of a rounded row, of which the first is its scale.
#define ROUNDED_HEADER 4

// The part of a product's time that rounding leaves. It is 1 where the options forbid it, or it does not pay.
float rounded_share(uint32_t options, int32_t rows, int32_t taps, int32_t run, int32_t columns);

// Whether the options allow it, and it is faster. `located` may be NULL.
bool rounding_pays(const Gemm* product, const LocatedRows* located);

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
} Rows;

// Rounds `count` rows into `room`, which holds that number rounded up to TILE_ROWS, and points `slices` at them with
// the same pitch. Returns whether any has an infinity or an extreme length, and so needs mend_piece.
bool round_rows(const Rows* rows, int32_t count, const Packed* b, float* room, const float** slices);

// Computes those among the rows of `piece` again, in float32. `weights` is the block's first column in the source.
void mend_piece(const ColumnBlock* block, const Matrices* weights, const Rows* rows, const float* const* slices,
                Span piece, float* out);
