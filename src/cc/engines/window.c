#include "engines/window.h"

double window_places(const WindowAxis* axis, double padded, WindowRounding rounding) {
  const double places = (padded - window_extent(axis)) / axis->stride + 1;
  if (rounding == ROUND_CEIL) return __builtin_ceil(places);
  return __builtin_floor(rounding == ROUND_NEAREST ? places + 0.5 : places);
}

Status window_set_outputs(WindowAxis* axis, double out, double pad) {
  out = __builtin_fmax(out, 0);
  const double reach = __builtin_fmax(out - 1, 0) * axis->stride + window_extent(axis);
  ENSURE(reach < INT32_MAX && pad + axis->in < INT32_MAX, "the filter, stride, dilation or padding is too large");
  axis->out = (int32_t)out;
  axis->pad = (int32_t)pad;
  return OK;
}

Shape window_output_shape(const Window* window, int32_t channels) {
  Shape shape = SHAPE(window->batch);
  if (window->channels_first) shape.dims[shape.rank++] = channels;
  if (window->spatial_rank == 3) shape.dims[shape.rank++] = window->depth.out;
  shape.dims[shape.rank++] = window->height.out;
  shape.dims[shape.rank++] = window->width.out;
  if (!window->channels_first) shape.dims[shape.rank++] = channels;
  return shape;
}
