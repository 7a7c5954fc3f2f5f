// What the pooling kernels share: their window, and the shapes of their gradients.
#pragma once

#include "kernels/common/window_attrs.h"
#include "runtime/kernel.h"

#define POOL_ATTRS "filterSize", "strides", "pad", "dimRoundingMode"

// The most elements from one window to the next for which a flat run beats a fold for each pixel.
#define FLAT_STRIDE 16

// The rows of the 2-D and 3-D kernels.
typedef struct {
  int32_t spatial_rank;
} PoolRow;
#define POOL_2D (&(const PoolRow){.spatial_rank = 2})
#define POOL_3D (&(const PoolRow){.spatial_rank = 3})

// Reads `filterSize` and the window's attributes. The kernel's row gives the number of spatial axes.
Status pool_window(const Op* op, const Shape* input, Window* window);

// Calls `run` for an op whose plan is a window. Narrow images are laid on their side first.
Status run_on_long_rows(Op* op, Status run(Op*));

// Checks that `dy` has the shape of the window's output.
Status expect_output_shape(const Window* window, const Tensor* dy);

// As pool_window, for a gradient with the inputs `dy` and `input`. It also declares the output.
Status prepare_pool_gradient(Op* op);

static inline void swap_height_and_width(Window* window) {
  const WindowAxis height = window->height;
  window->height = window->width;
  window->width = height;
}

// Whether it is a 1x1 pool that keeps the shape.
static inline bool pool_is_identity(const Window* w) {
  return w->spatial_rank == 2 && window_taps(w) == 1 && w->height.out == w->height.in && w->width.out == w->width.in;
}

// The input positions under an output of a pool, whose taps are adjacent.
static inline Span pool_span(const WindowAxis* axis, int32_t out) {
  const int32_t origin = window_origin(axis, out);
  return (Span){clamp_i32(origin, 0, axis->in), clamp_i32(origin + axis->taps, 0, axis->in)};
}

static inline int32_t span_length(Span span) { return span.end - span.begin; }

// Writes one output row of a float32 pool from the input rows under it, of which a 2x2 pool reads two.
// `row_count` of them are in the image; the others point at the fold's identity.
typedef void SlidingPool(const Window* window, float* out, const float* const rows[3], int32_t row_count);

// The loop that is specialised for a window, or NULL.
SlidingPool* find_sliding_pool(const Window* window, bool averages);
