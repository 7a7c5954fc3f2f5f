// F(m, r) along one axis: m outputs of a filter of r taps from m + r - 1 products, by evaluating polynomials at
// 0, at pairs of points ±p, and at infinity. Every transform here runs along many channels at once.
//
// The points are in the order 0, +p0, -p0, infinity, +p1, -p1, and so on. A smaller tile uses the first points of the
// largest one's filter, so one transformed filter serves all sizes of image.
#pragma once

#include "base/base.h"

#define MAX_POINTS 9
#define MAX_TAPS 7

// A transform runs along `repeats` runs of `count` floats, in whole vectors. All distances are in floats.
typedef struct {
  int32_t count;
  int32_t repeats;
  int32_t from_step;  // from one run to the next
  int32_t to_step;
  int32_t from_stride;  // between the points that an output transform reads
  int32_t to_stride;    // between the points or outputs that are written
} Runs;

typedef struct {
  const float* bias;
  float low;
  float high;
} Finish;

// `from` has a pointer for each input.
typedef void InputTransform(const float* const* from, float* to, const Runs* runs);

// Without a Finish, it returns whether the points are finite, with room to spare for the other axis's transform.
typedef bool OutputTransform(const float* from, float* to, const Runs* runs, const Finish* finish);

typedef struct {
  int32_t taps;
  // With a stride of 2, the even inputs meet the outer taps in F(4, 2), and each odd one is a point of its own.
  int32_t stride;
  int32_t outputs;
  int32_t points;    // of the input, which has as many values
  int32_t matrices;  // the points of the filter, for the largest tile
  InputTransform* transform_input;
  OutputTransform* transform_output;
  InputTransform* transform_slopes;  // its transpose, for the filter's gradient; or NULL
} WinogradAxis;

// Those with the same taps and stride are in order of size.
#define WINOGRAD_AXIS_COUNT 7
extern const WinogradAxis WINOGRAD_AXES[WINOGRAD_AXIS_COUNT];

// The place of infinity, which a stride of 2 gives to the middle tap.
#define LAST_TAP_POINT 3

// The point of the filter by which a point of the input is multiplied.
static inline int32_t matrix_of_point(const WinogradAxis* axis, int32_t point) {
  return point < axis->matrices ? point : LAST_TAP_POINT;
}

// What each tap adds to each point of the filter.
void winograd_tap_factors(const WinogradAxis* axis, float factors[][MAX_TAPS]);
