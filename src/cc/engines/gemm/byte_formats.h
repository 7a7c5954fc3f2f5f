// The formats of 8-bit weights, each with its microkernels. All follow XNNPACK's plan of a panel: for each column the
// negated sum of its weights as an int32, then the weights, then a float32 scale and bias, which here are 1 and 0.
#pragma once

#include "base/base.h"

// The bytes of a column that are not weights.
#define BYTE_COLUMN_EXTRA 12

// As XNNPACK's microkernels read it.
typedef struct {
  int32_t zero_point;
  float scale;
} RowParameters;

// out = (a - zero point) x panels, as float32, for TILE_ROWS rows or one. Strides are in bytes.
typedef void ByteMicrokernel(size_t rows, size_t columns, size_t depth, const int8_t* a, size_t a_stride,
                             const void* panels, float* out, size_t out_stride, size_t out_panel_stride,
                             const void* bounds, const RowParameters* parameters);

typedef struct {
  ByteMicrokernel* tile;
  ByteMicrokernel* single_row;
  uint8_t panel_columns;
  uint8_t run;       // how many weights of a column are adjacent
  bool is_rotated;   // within 8 of the depth, each column starts one run further on than the one before it
  bool takes_int16;  // the rows' values less their zero point, and else bytes
  // What is subtracted from such bytes, which lie from 0 to 255, and from their zero points.
  uint8_t offset;
} ByteFormat;

typedef enum { BYTES_PAIRS, BYTES_DOT16X2, BYTES_SMALL_QUADS, BYTES_SDOT, BYTES_USDOT, BYTES_QUADS } ByteFormatName;

// NULL if this binary has no such format.
const ByteFormat* byte_format(uint32_t name);

// `are_small` says that all weights lie from -64 to 64.
ByteFormatName choose_byte_format(uint32_t options, bool are_small);
