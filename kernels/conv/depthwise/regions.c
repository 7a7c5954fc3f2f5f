// Depthwise convolution of images whose channels do not fill the microkernels' groups.
//
// A region of the image is copied with each channel repeated by the multiplier. If that leaves too few channels, the
// region is folded too: it is cut into segments along its longer side, and their channels are laid side by side.
#include "base/parallel.h"
#include "engines/copy/copy.h"
#include "kernels/conv/depthwise/depthwise.h"
#include "kernels/conv/depthwise/tile.h"

// The copies of a region stay in L2.
#define REGION_FLOATS (24 * 1024)

enum { IMAGES, LINES, COLUMNS, CHANNELS };

// The views are of [images, lines, columns, channels].
typedef struct {
  Window window;
  View x;
  View out;
} Region;

static WindowAxis* axis_of(Window* window, int32_t axis) { return axis == LINES ? &window->height : &window->width; }

static double reach_of(const WindowAxis* axis, double outputs) {
  return (outputs - 1) * axis->stride + window_extent(axis);
}

// Keeps some outputs of an axis, and the inputs under them.
static void crop(Region* region, int32_t axis, int32_t first, int32_t count) {
  WindowAxis* a = axis_of(&region->window, axis);
  const int32_t origin = window_origin(a, first);
  const int32_t begin = clamp_i32(origin, 0, a->in);
  a->in = clamp_i32(origin + (int32_t)reach_of(a, count), 0, a->in) - begin;
  a->out = count;
  a->pad = max_i32(0, -origin);
  view_slice(&region->x, axis, begin, a->in, 1);
  view_slice(&region->out, axis, first, count, 1);
}

// Replaces a view by one of new memory with the same dims.
static Status take_memory(Scratch* scratch, View* view) {
  double size = 1;
  for (int32_t axis = 0; axis < view->rank; axis++) size *= view->dims[axis];
  float* data = NULL;
  SCRATCH(scratch, data, size);
  *view = view_dense(data, sizeof(float), view->rank, view->dims);
  return OK;
}

// [images, lines, columns, segments, channels], for segments of `length` that start `step` apart along an axis.
static View folded(View view, int32_t axis, int32_t segments, int32_t length, int32_t step) {
  view_append(&view, view.dims[CHANNELS], 1);
  view.dims[CHANNELS] = segments;
  view.strides[CHANNELS] = step * view.strides[axis];
  view.dims[axis] = length;
  return view;
}

// Points *values at a copy in which each row of `channels` stands `copies` times.
static Status repeat_rows(Scratch* scratch, const float** values, int32_t rows, int32_t channels, int32_t copies) {
  if (!*values || copies == 1) return OK;
  const View from = {(char*)*values, sizeof(float), 3, {rows, copies, channels}, {channels, 0, 1}};
  View to = from;
  TRY(take_memory(scratch, &to));
  copy_view(&to, &from);
  *values = (const float*)to.data;
  return OK;
}

// Replaces the input by a copy that holds the padding of one axis, as far as `outputs` reach.
static Status pad_axis(Scratch* scratch, Region* region, int32_t axis, int32_t outputs) {
  WindowAxis* a = axis_of(&region->window, axis);
  const int32_t length = (int32_t)reach_of(a, outputs);
  if (a->in == length) return OK;
  View padded = region->x;
  padded.dims[axis] = length;
  TRY(take_memory(scratch, &padded));
  zero_view(&padded);
  View inside = padded;
  view_slice(&inside, axis, min_i32(a->pad, length), a->in, 1);
  copy_view(&inside, &region->x);
  region->x = padded;
  return OK;
}

static Status convolve_region(Scratch* scratch, const Convolution* conv, Region region, int32_t segments) {
  const int32_t axis = region.window.height.out > 4 * region.window.width.out ? LINES : COLUMNS;
  WindowAxis* a = axis_of(&region.window, axis);
  // Neighbouring segments both copy the inputs of one window.
  if (window_extent(a) > 4.0 * a->in || a->out == 1 || reach_of(a, (double)a->out + segments) >= INT32_MAX)
    segments = 1;
  const int32_t length = divide_up(a->out, segments);
  if (segments > 1) {
    TRY(pad_axis(scratch, &region, axis, segments * length));
    *a = (WindowAxis){(int32_t)reach_of(a, length), length, a->taps, a->stride, a->dilation, 0};
  }
  View from = folded(region.x, axis, segments, a->in, segments > 1 ? length * a->stride : 0);
  view_append(&from, conv->out_channels / conv->window.channels, 0);
  View x = from;
  TRY(take_memory(scratch, &x));
  copy_view(&x, &from);

  // The last segment may run past the end, and then the result takes a detour.
  View whole = region.out;
  whole.dims[axis] = segments * length;
  if (whole.dims[axis] > region.out.dims[axis]) TRY(take_memory(scratch, &whole));
  const View to = folded(whole, axis, segments, length, length);
  View out = to;
  TRY(take_memory(scratch, &out));

  Epilogue clamp = {.bias = conv->epilogue->bias, .low = conv->epilogue->low, .high = conv->epilogue->high};
  Convolution plain = {.window = region.window,
                       .x = (const float*)x.data,
                       .filter = conv->filter,
                       .filter_is_reversed = conv->filter_is_reversed,
                       .out_channels = segments * conv->out_channels,
                       .epilogue = &clamp,
                       .out = (float*)out.data};
  plain.window.channels = plain.out_channels;
  TRY(repeat_rows(scratch, &plain.filter, window_taps(&plain.window), conv->out_channels, segments));
  TRY(repeat_rows(scratch, &clamp.bias, 1, conv->out_channels, segments));
  TRY(depthwise_in_place(scratch, &plain));
  copy_view(&to, &out);
  whole.dims[axis] = region.out.dims[axis];
  if (whole.data != region.out.data) copy_view(&region.out, &whole);
  return OK;
}

// An item is a pixel of conv->out.
static void apply_steps(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Convolution* conv = context;
  const int32_t channels = conv->out_channels;
  steps_follow_host(conv->epilogue->steps, conv->out + begin * channels, end - begin, channels, channels);
}

// About `wanted` outputs of an axis, but enough that the inputs which regions share are few.
static int32_t region_length(const WindowAxis* axis, double wanted) {
  return (int32_t)__builtin_fmin(axis->out, __builtin_fmax(wanted, 1 + 4 * (window_extent(axis) - 1) / axis->stride));
}

Status depthwise_in_regions(Scratch* scratch, const Convolution* conv) {
  const Window* w = &conv->window;
  const int32_t channels = conv->out_channels;
  const int32_t segments = channels < GROUP_CHANNELS ? GROUP_CHANNELS / (channels & -channels) : 1;
  const double pixels = (double)REGION_FLOATS / channels / w->height.stride / w->width.stride;
  const int32_t columns =
      min_i32(w->width.out, round_up(region_length(&w->width, pixels / region_length(&w->height, 1)), 4 * segments));
  const double lines = pixels / columns;
  const Region all = {
      *w,
      view_dense(conv->x, sizeof(float), 4, (int32_t[]){w->batch, w->height.in, w->width.in, w->channels}),
      view_dense(conv->out, sizeof(float), 4, (int32_t[]){w->batch, w->height.out, w->width.out, channels}),
  };
  for (Span left = span_or_all(conv->lines, w->batch * w->height.out); left.begin < left.end;) {
    const int32_t y = left.begin % w->height.out;
    const int32_t count = min_i32(region_length(&w->height, lines), min_i32(w->height.out - y, left.end - left.begin));
    Region strip = all;
    strip.window.batch = count < w->height.out ? 1 : clamp_i32((int32_t)lines, count, left.end - left.begin) / count;
    view_slice(&strip.x, IMAGES, left.begin / w->height.out, strip.window.batch, 1);
    view_slice(&strip.out, IMAGES, left.begin / w->height.out, strip.window.batch, 1);
    crop(&strip, LINES, y, count);
    for (int32_t x = 0; x < w->width.out; x += columns) {
      Region region = strip;
      crop(&region, COLUMNS, x, min_i32(columns, w->width.out - x));
      void* const mark = scratch_mark(scratch);
      TRY(convolve_region(scratch, conv, region, segments));
      TRY(scratch_release(scratch, mark));
    }
    left.begin += strip.window.batch * count;
    if (!conv->epilogue->steps) continue;
    Convolution written = *conv;
    written.out = (float*)strip.out.data;
    parallel_for(strip.window.batch * count * w->width.out, 2 * (float)channels, apply_steps, &written);
  }
  return OK;
}
