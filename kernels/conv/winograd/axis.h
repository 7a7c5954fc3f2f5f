// F(m, r) along one axis: m outputs of a filter of r taps from m + r - 1 products, by evaluating polynomials at
// 0, at pairs of points ±p, and at infinity. Every transform here runs along many channels at once.
#pragma once

#include "base/base.h"

#define MAX_PAIRS 3
#define MAX_POINTS (2 * MAX_PAIRS + 2)
#define MAX_TAPS 7
// Of both axes together. Beyond 6 x 6, the rounding error grows several times.
#define MAX_TILE_POINTS 36

typedef struct WinogradAxis WinogradAxis;

// How the last transform finishes its outputs.
typedef struct {
  const float* bias;
  float low;
  float high;
} Finish;

// Point i goes to to[i * to_stride]. `count` is rounded up to whole vectors.
typedef void InputTransform(const WinogradAxis* axis, const float* const* from, float* to, int32_t to_stride,
                            int32_t count);

// Point i is at from[i * from_stride]. With a Finish it writes exactly `count` values to each output, and returns
// whether all were finite. Without, `count` is a multiple of 4.
typedef bool OutputTransform(const WinogradAxis* axis, const float* from, int32_t from_stride, float* const* to,
                             int32_t count, const Finish* finish);

struct WinogradAxis {
  int32_t taps;
  int32_t outputs;
  int32_t points;
  InputTransform* transform_input;
  OutputTransform* transform_output;
  float powers[MAX_POINTS][MAX_PAIRS];  // of each pair's p
  // The lower coefficients of the product of (t - p²) over all pairs but one; in the last row, over all pairs.
  float products[MAX_PAIRS + 1][MAX_PAIRS];
  float filter[MAX_POINTS][MAX_TAPS];
};

// The outputs of the transform with this many points, or 0 if there is none.
int32_t winograd_outputs(int32_t taps, int32_t points);

void winograd_axis_init(WinogradAxis* axis, int32_t taps, int32_t points);

// `count` is a multiple of 8.
void winograd_transform_filter(const WinogradAxis* axis, const float* from, int32_t from_stride, float* to,
                               int32_t to_stride, int32_t count);
