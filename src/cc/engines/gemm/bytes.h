// Products with 8-bit weights. The rows are quantised to 8 bits too, and the sums are whole numbers.
//
// Weights are packed once, in the format that suits the processor and their values. All formats give the same bits.
#pragma once

#include "engines/gemm/byte_formats.h"
#include "engines/gemm/gemm.h"

// A term is at most 255 * 128, so the sum of a section of this depth fits an int32. Sections are added as float32.
#define MAX_BYTE_SECTION 32768

// The start of packed weights. A scale for each column follows, then a zero point for each, as float32, and then the
// panels of each section.
typedef struct {
  _Alignas(16) uint32_t format;  // a row of BYTE_FORMATS
  uint32_t has_zero_points;
} ByteHeader;

// The sizes of packed weights, which are the same in every format.
typedef struct {
  int32_t depth;
  int32_t columns;
  int32_t padded_columns;
  int32_t sections;
  int32_t section_depth;  // a multiple of 8
  int32_t column_bytes;   // in the panels of one section
} ByteLayout;

// Gives the words that the packed weights take. The layout is of use only if those fit a tensor.
double lay_out_bytes(int32_t depth, int32_t columns, ByteLayout* layout);

static inline float* column_scales(const ByteHeader* packed) { return (float*)(packed + 1); }

static inline float* column_zero_points(const ByteHeader* packed, const ByteLayout* layout) {
  return column_scales(packed) + layout->padded_columns;
}

static inline char* byte_panel(const ByteHeader* packed, const ByteLayout* layout, int32_t section, int32_t column) {
  char* panels = (char*)(column_zero_points(packed, layout) + layout->padded_columns);
  return panels + ((size_t)section * layout->padded_columns + column) * layout->column_bytes;
}

// A matrix as a file stores it. A byte stands for (byte - zero point) * scale.
typedef struct {
  const char* bytes;
  bool is_unsigned;
  bool transposed;       // each column is a run
  const Tensor* scales;  // one, or one for each column
  const Tensor* zero_points;
} ByteMatrix;

void pack_bytes(ByteHeader* packed, const ByteLayout* layout, const ByteMatrix* source, uint32_t options);

// How real numbers become the whole numbers from 0 to 255: round(x / scale) + zero_point.
typedef struct {
  float scale;
  float zero_point;
} ByteRange;

// Spreads the range of the values, widened to hold 0, over the bytes. The scale is not finite if a value is not.
ByteRange range_of(const float* values, int32_t count);

// Of `product` it takes `a.data`, `out`, `band`, `epilogue` and `options`. Without a `range`, each row has its own.
Status multiply_bytes(Scratch* scratch, const Gemm* product, const ByteHeader* b, const ByteLayout* layout,
                      const ByteRange* range);
