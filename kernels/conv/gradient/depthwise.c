// The gradients of a depthwise convolution, one tap and one line at a time with the channels in the lanes.
//
// Both work on dy's channels. With a channel multiplier, the input is repeated first, or its gradient summed last.
#include "base/parallel.h"
#include "engines/copy/copy.h"
#include "engines/reduce/reduce.h"
#include "kernels/conv/convolution.h"
#include "kernels/conv/gradient/gradient.h"

// The filter's gradient is summed in blocks of at least this many pixels, which keeps long sums accurate.
#define BLOCK_PIXELS 512

typedef struct {
  Gradient gradient;
  int32_t block_pixels;
} FilterJob;

// Those of the outputs `within` whose `tap` lies inside the input. When there are none, `end` may be below `begin`.
static Span outputs_inside(const WindowAxis* axis, int32_t tap, Span within) {
  const int32_t offset = tap * axis->dilation - axis->pad;
  return (Span){max_i32(within.begin, divide_up(max_i32(0, -offset), axis->stride)),
                min_i32(within.end, divide_up(max_i32(0, axis->in - offset), axis->stride))};
}

// Adds `pixels` pixels of dy, times the weights of one tap, to pixels that are `step` floats apart.
NOINLINE static void spread_tap(float* to, int32_t step, const float* dy, const float* weights, int32_t pixels,
                                int32_t channels) {
  int32_t c = 0;
  for (; c + 16 <= channels; c += 16) {
    v128_t factors[4];
    UNROLL for (int i = 0; i < 4; i++) factors[i] = wasm_v128_load(weights + c + 4 * i);
    NO_UNROLL for (int32_t x = 0; x < pixels; x++) {
      UNROLL for (int i = 0; i < 4; i++) {
        float* sum = to + x * step + c + 4 * i;
        wasm_v128_store(sum, madd(wasm_v128_load(dy + x * channels + c + 4 * i), factors[i], wasm_v128_load(sum)));
      }
    }
  }
  for (; c < channels; c += 4) {
    const v128_t factor = wasm_v128_load(weights + c);
    NO_UNROLL for (int32_t x = 0; x < pixels; x++) {
      float* sum = to + x * step + c;
      store_lanes(sum, madd(wasm_v128_load(dy + x * channels + c), factor, wasm_v128_load(sum)), channels - c);
    }
  }
}

// An item is a line of the result.
static void spread_lines(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Gradient* gradient = context;
  const WindowAxis* height = &gradient->window.height;
  const WindowAxis* width = &gradient->window.width;
  const int32_t channels = gradient->out_channels;
  // A longer stride leaves one pixel at most.
  const int32_t step = min_i32(width->stride, width->in) * channels;
  for (int32_t line = begin; line < end; line++) {
    float* to = gradient->result + line * width->in * channels;
    FILL_ZEROS(to, width->in * channels);
    for (int32_t i = 0; i < height->taps; i++) {
      const int32_t origin = line % height->in + height->pad - i * height->dilation;
      if (origin < 0) break;
      if (origin % height->stride != 0 || origin / height->stride >= height->out) continue;
      const int32_t dy_line = line / height->in * height->out + origin / height->stride;
      for (int32_t j = 0; j < width->taps; j++) {
        const Span columns = outputs_inside(width, j, (Span){0, width->out});
        if (columns.begin >= columns.end) continue;
        spread_tap(to + (window_origin(width, columns.begin) + j * width->dilation) * channels, step,
                   gradient->dy + (dy_line * width->out + columns.begin) * channels,
                   gradient->operand + (i * width->taps + j) * channels, columns.end - columns.begin, channels);
      }
    }
  }
}

// Sums a matrix along one axis.
static Status sum_axis(Scratch* scratch, float* sums, const float* matrix, int32_t rows, int32_t columns,
                       int32_t axis) {
  const Tensor terms = {.data = (void*)matrix, .dtype = F32, .size = rows * columns, .shape = SHAPE(rows, columns)};
  return reduce(scratch, &REDUCE_SUM_F32, sums, &terms, 1U << axis);
}

Status depthwise_input_gradient(Scratch* scratch, const Gradient* gradient) {
  const Window* w = &gradient->window;
  const int32_t size = w->batch * window_in_pixels(w) * w->channels;
  const int32_t multiplier = gradient->out_channels / w->channels;
  Gradient repeated = *gradient;
  if (multiplier > 1) SCRATCH(scratch, repeated.result, (double)size * multiplier);
  Convolution reversed;
  if (reverse_convolution(&repeated, gradient->out_channels, &reversed) &&
      window_in_pixels(w) / 2 <= window_out_pixels(w)) {
    TRY(convolve_depthwise(scratch, &reversed));
  } else {
    const float line_vectors = (float)w->width.in * (float)divide_up(gradient->out_channels, 4);
    const float overlap = (float)window_taps(w) / (float)w->height.stride / (float)w->width.stride;
    parallel_for(w->batch * w->height.in, 50 + line_vectors * (1 + overlap), spread_lines, &repeated);
  }
  return multiplier > 1 ? sum_axis(scratch, gradient->result, repeated.result, size, multiplier, 1) : OK;
}

ALWAYS_INLINE void correlate_channels(int vectors, v128_t* sums, const float* x, int32_t step, const float* dy,
                                      int32_t pixels, int32_t channels) {
  NO_UNROLL for (int32_t p = 0; p < pixels; p++) {
    UNROLL for (int i = 0; i < vectors; i++) {
      sums[i] = madd(wasm_v128_load(x + p * step + 4 * i), wasm_v128_load(dy + p * channels + 4 * i), sums[i]);
    }
  }
}

// Adds to the sums of one tap the products of `pixels` pixels of dy and of pixels that are `step` floats apart.
NOINLINE static void correlate_tap(float* to, const float* x, int32_t step, const float* dy, int32_t pixels,
                                   int32_t channels) {
  int32_t c = 0;
  for (; c + 16 <= channels; c += 16) {
    v128_t sums[4];
    UNROLL for (int i = 0; i < 4; i++) sums[i] = wasm_v128_load(to + c + 4 * i);
    correlate_channels(4, sums, x + c, step, dy + c, pixels, channels);
    UNROLL for (int i = 0; i < 4; i++) wasm_v128_store(to + c + 4 * i, sums[i]);
  }
  for (; c < channels; c += 4) {
    v128_t sum = wasm_v128_load(to + c);
    correlate_channels(1, &sum, x + c, step, dy + c, pixels, channels);
    store_lanes(to + c, sum, channels - c);
  }
}

// An item is one filter row of one block's sums.
static void correlate_blocks(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const FilterJob* job = context;
  const Gradient* gradient = &job->gradient;
  const WindowAxis* height = &gradient->window.height;
  const WindowAxis* width = &gradient->window.width;
  const int32_t channels = gradient->out_channels;
  const int32_t pixels = gradient->window.batch * height->out * width->out;
  const int32_t step = min_i32(width->stride, width->in) * channels;
  for (int32_t item = begin; item < end; item++) {
    float* sums = gradient->result + item * width->taps * channels;
    FILL_ZEROS(sums, width->taps * channels);
    const int32_t first = item / height->taps * job->block_pixels;
    const int32_t last = first + min_i32(job->block_pixels, pixels - first);
    for (int32_t dy_line = first / width->out; dy_line * width->out < last; dy_line++) {
      const int32_t y = window_origin(height, dy_line % height->out) + item % height->taps * height->dilation;
      if (y < 0 || y >= height->in) continue;
      const float* line = gradient->operand + (dy_line / height->out * height->in + y) * width->in * channels;
      const int32_t start = dy_line * width->out;
      for (int32_t j = 0; j < width->taps; j++) {
        const Span columns = outputs_inside(width, j, (Span){first - start, min_i32(width->out, last - start)});
        if (columns.begin >= columns.end) continue;
        correlate_tap(sums + j * channels,
                      line + (window_origin(width, columns.begin) + j * width->dilation) * channels, step,
                      gradient->dy + (start + columns.begin) * channels, columns.end - columns.begin, channels);
      }
    }
  }
}

Status depthwise_filter_gradient(Scratch* scratch, const Gradient* gradient) {
  const Window* w = &gradient->window;
  const int32_t taps = window_taps(w);
  const int32_t pixels = w->batch * window_out_pixels(w);
  // With a pixel for each tap, the blocks' sums take no more room than dy.
  FilterJob job = {*gradient, max_i32(BLOCK_PIXELS, taps)};
  TRY(repeat_channels(scratch, w, gradient->out_channels, &job.gradient.operand));
  const int32_t blocks = divide_up(pixels, job.block_pixels);
  const int32_t filter_size = taps * gradient->out_channels;
  SCRATCH(scratch, job.gradient.result, (double)blocks * filter_size);
  const float row_vectors = (float)w->width.taps * (float)divide_up(gradient->out_channels, 4);
  parallel_for(blocks * w->height.taps, row_vectors * (float)min_i32(pixels, job.block_pixels), correlate_blocks, &job);
  return sum_axis(scratch, gradient->result, job.gradient.result, blocks, filter_size, 0);
}

Status repeat_channels(Scratch* scratch, const Window* w, int32_t channels, const float** x) {
  if (w->channels == channels || w->height.in == 0 || w->width.in == 0) return OK;
  const int32_t size = w->batch * window_in_pixels(w) * w->channels;
  const int32_t multiplier = channels / w->channels;
  float* repeated = NULL;
  SCRATCH(scratch, repeated, (double)size * multiplier);
  copy_view_out(repeated, &(View){(char*)*x, 4, 2, {size, multiplier}, {1, 0}});
  *x = repeated;
  return OK;
}
