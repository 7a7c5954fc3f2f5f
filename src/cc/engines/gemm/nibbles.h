// Products with 4-bit weights, which are widened to float32 as they are used. The rows are not quantised.
//
// The depth of each column falls into sections, in each of which a weight stands for (nibble - zero point) * scale.
#pragma once

#include "engines/gemm/gemm.h"

// Both arrays are lists of panels of 8 columns, and a panel is a list of sections.
typedef struct {
  // For each 8 of a section's depth, a word for each column, with the first weight in its lowest bits.
  const uint32_t* words;
  // For a section, the scales of the columns, and then their zero points, unless all of those are 8.
  const float* scales;
  bool has_zero_points;
  int32_t sections;
  int32_t section_words;  // of one column
} Nibbles;

// More rows than these repay writing the widened weights to the cache, and then take the float32 tiles.
static inline bool widens_in_registers(int32_t rows) { return rows <= 4; }

// Of `product` it takes `a.data`, `rows`, `depth`, `columns`, `out`, `band`, `epilogue` and `options`.
Status multiply_nibbles(Scratch* scratch, const Gemm* product, const Nibbles* b);
