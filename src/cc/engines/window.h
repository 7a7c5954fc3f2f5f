// Window geometry: padding, stride, dilation and rounding, for every convolution and pool, 2-D and 3-D.
#pragma once

#include "base/tensor.h"

// Tap t of output o reads the input at o * stride - pad + t * dilation, and is padding where that is outside.
// For valid o and t, this and its parts all fit an int32.
typedef struct {
  int32_t in;
  int32_t out;
  int32_t taps;
  int32_t stride;
  int32_t dilation;
  int32_t pad;
} WindowAxis;

// A 2-D window has a depth axis of one element and one tap.
typedef struct {
  int32_t spatial_rank;
  bool channels_first;
  int32_t batch;
  int32_t channels;  // of the input
  WindowAxis depth;
  WindowAxis height;
  WindowAxis width;
} Window;

typedef enum { ROUND_FLOOR, ROUND_NEAREST, ROUND_CEIL } WindowRounding;

// The input elements from a window's first tap to its last.
static inline double window_extent(const WindowAxis* axis) { return (axis->taps - 1.0) * axis->dilation + 1; }

// How often a window fits into `padded` elements. It may be negative.
double window_places(const WindowAxis* axis, double padded, WindowRounding rounding);

// Sets an axis's `out` and `pad`, or fails if a position would not fit an int32.
Status window_set_outputs(WindowAxis* axis, double out, double pad);

// In the window's data format.
Shape window_output_shape(const Window* window, int32_t channels);

static inline int32_t window_taps(const Window* w) { return w->depth.taps * w->height.taps * w->width.taps; }
static inline int32_t window_in_pixels(const Window* w) { return w->depth.in * w->height.in * w->width.in; }
static inline int32_t window_out_pixels(const Window* w) { return w->depth.out * w->height.out * w->width.out; }

// Whether the input has no elements, so that every window holds only padding.
static inline bool window_is_empty(const Window* w) {
  return !w->channels || !w->depth.in || !w->height.in || !w->width.in;
}

static inline bool window_on_all_axes(const Window* w, bool holds(const WindowAxis*)) {
  return holds(&w->depth) && holds(&w->height) && holds(&w->width);
}

// Where tap 0 of an output reads.
static inline int32_t window_origin(const WindowAxis* axis, int32_t out) { return out * axis->stride - axis->pad; }

// The taps of an output that lie inside the input. It may be empty, but `end` is never below `begin`.
static inline Span window_taps_inside(const WindowAxis* axis, int32_t out) {
  const int32_t origin = window_origin(axis, out);
  const int32_t begin = origin < 0 ? min_i32(axis->taps, divide_up(-origin, axis->dilation)) : 0;
  const int32_t end = origin < axis->in ? min_i32(axis->taps, divide_up(axis->in - origin, axis->dilation)) : 0;
  return (Span){begin, max_i32(begin, end)};
}

// The outputs all of whose taps lie inside the input.
static inline Span window_interior(const WindowAxis* axis) {
  const int32_t last_origin = axis->in - 1 - (axis->taps - 1) * axis->dilation;
  const int32_t begin = min_i32(axis->out, divide_up(axis->pad, axis->stride));
  const int32_t end = last_origin < 0 ? 0 : min_i32(axis->out, (last_origin + axis->pad) / axis->stride + 1);
  return (Span){begin, max_i32(begin, end)};
}
