// The microkernels of the depthwise convolution. Each takes a few pixels through all channels, eight at a time, and
// finds its inputs in a table of pointers, where padding points at zeros.
//
// Every sum starts with the bias and takes the taps row by row, so all of them give the same bits.
#pragma once

#include "base/base.h"

#define GROUP_CHANNELS 8
// Eight independent sums hide the latency of a multiply-add, and leave registers for the weights.
#define TILE_PIXELS 4
// The entries of one filter row in the table of a line.
#define TABLE_COLUMNS 128
#define MAX_TABLE_ROWS 9

typedef struct {
  const float* weights;  // [group, tap, 8]
  const float* bias;
  float low;
  float high;
  int32_t channels;  // of the result
  int32_t multiplier;
  int32_t rows;
  int32_t taps;
  int32_t out_step;  // between the pixels of a tile
} TileFilter;

// The first channel of a group. The last group overlaps the one before, so that it is whole.
static inline int32_t group_start(int32_t group, int32_t channels) {
  return clamp_i32(channels - GROUP_CHANNELS, 0, group * GROUP_CHANNELS);
}

// Computes `tiles` tiles, and stores the first `pixels` of each.
typedef void DepthwiseTiles(const TileFilter* filter, const float* const* table, int32_t tiles, int32_t pixels,
                            float* out);

// For neighbours in a line, which share what they load: entry [row][i] of the table is the i-th column in their reach.
// `narrow` has one pixel less, for the end of a line. They need GROUP_CHANNELS channels and a multiplier of 1.
typedef struct {
  DepthwiseTiles* whole;
  DepthwiseTiles* narrow;  // or NULL
} LineKernels;

// NULL if the filter's shape has none.
const LineKernels* line_kernels(int32_t rows, int32_t columns, int32_t stride);

// For one tile of any pixels: the table is [tap][pixel]. The multiplier is 1 or a multiple of GROUP_CHANNELS.
DepthwiseTiles* scattered_kernel(const TileFilter* filter);
