// Samples images on an upright grid, whose rows and columns each map to the input on their own.
#pragma once

#include "runtime/kernel.h"

// Output i lies at the input position (i + shift) * step + origin. In doubles, so that long axes stay exact.
typedef struct {
  double shift;
  double step;
  double origin;
  // Rounds the product and the sum as TensorFlow does, which decides the nearest pixel at a tie. The fields are floats.
  bool in_float32;
} AxisMap;

static inline double axis_position(const AxisMap* map, int32_t i) {
  const double offset = (i + map->shift) * map->step;
  return map->in_float32 ? (float)offset + (float)map->origin : offset + map->origin;
}

typedef enum { BILINEAR, NEAREST, FLOOR } Sampling;

// The sample is x[low] + (x[high] - x[low]) * fraction. A position that hits an element reads no other.
typedef struct {
  int32_t low;
  int32_t high;
  float fraction;
} Tap;

// A position outside [0, length - 1] takes the nearer end.
static inline Tap tap_at(double position, int32_t length, Sampling sampling) {
  if (sampling == NEAREST) position += 0.5;
  if (!(position > 0)) return (Tap){0, 0, 0};
  if (position >= length - 1) return (Tap){length - 1, length - 1, 0};
  const int32_t low = (int32_t)position;
  const float fraction = sampling == BILINEAR ? (float)(position - low) : 0;
  return (Tap){low, low + (fraction > 0), fraction};
}

typedef struct {
  AxisMap rows;
  AxisMap columns;
  int32_t image;
} Region;

typedef struct {
  Sampling sampling;
  // Either one region for each output image, outside which the result is `fill`...
  const Region* crops;
  float fill;
  // ...or one for all images, whose edges extend outwards.
  Region whole;
} Resampling;

// Fills output 0 from input 0, which is real and not empty. Both are NHWC.
// The output is float32, or has the input's dtype if nothing is interpolated.
Status resample(Op* op, const Resampling* how);
