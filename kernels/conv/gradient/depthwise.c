// The gradients of a depthwise convolution, one tap and one line at a time with the channels in the lanes.
//
// Both work on dy's channels. With a channel multiplier, a few lines at a time of the input are repeated first, or of
// its gradient summed last.
#include "base/parallel.h"
#include "engines/copy/copy.h"
#include "engines/reduce/reduce.h"
#include "kernels/conv/convolution.h"
#include "kernels/conv/gradient/gradient.h"

// The filter's gradient is summed in blocks of at least this many pixels, which keeps long sums accurate.
#define BLOCK_PIXELS 512

// A band of the input's gradient stays in L2 until it is summed.
#define BAND_FLOATS (32 * 1024)

typedef struct {
  const Gradient* gradient;
  int32_t first_line;
  float* band;
} InputJob;

typedef struct {
  Gradient gradient;
  int32_t block_pixels;
  float* repeated;  // for each thread, the part of a line that a block reads
  int32_t repeated_floats;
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

// An item is a line of the band.
static void spread_lines(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const InputJob* job = context;
  const Gradient* gradient = job->gradient;
  const WindowAxis* height = &gradient->window.height;
  const WindowAxis* width = &gradient->window.width;
  const int32_t channels = gradient->out_channels;
  // A longer stride leaves one pixel at most.
  const int32_t step = min_i32(width->stride, width->in) * channels;
  for (int32_t line = job->first_line + begin; line < job->first_line + end; line++) {
    float* to = job->band + (line - job->first_line) * width->in * channels;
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
  const int32_t multiplier = gradient->out_channels / w->channels;
  const int32_t lines = w->batch * w->height.in;
  const int32_t line_size = w->width.in * w->channels;
  const int32_t band_lines = multiplier > 1 ? clamp_i32(BAND_FLOATS / multiplier / line_size, 1, lines) : lines;
  float* band = gradient->result;
  if (multiplier > 1) SCRATCH(scratch, band, (double)band_lines * line_size * multiplier);
  const float line_vectors = (float)w->width.in * (float)divide_up(gradient->out_channels, 4);
  const float overlap = (float)window_taps(w) / (float)w->height.stride / (float)w->width.stride;
  Convolution reversed;
  const bool convolves = reverse_convolution(gradient, gradient->out_channels, &reversed) &&
                         window_in_pixels(w) / 2 <= window_out_pixels(w);
  for (int32_t first = 0, count = 0; first < lines; first += count) {
    count = min_i32(band_lines, lines - first);
    void* const mark = scratch_mark(scratch);
    if (convolves) {
      reversed.lines = (Span){first, first + count};
      reversed.out = band - (uint32_t)first * line_size * multiplier;
      TRY(convolve_depthwise(scratch, &reversed));
    } else {
      parallel_for(count, 50 + line_vectors * (1 + overlap), spread_lines, &(InputJob){gradient, first, band});
    }
    if (multiplier > 1)
      TRY(sum_axis(scratch, gradient->result + first * line_size, band, count * line_size, multiplier, 1));
    TRY(scratch_release(scratch, mark));
  }
  return OK;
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

// Returns a line with dy's channels, of which only the columns under `outputs` exist.
static const float* repeat_line(const FilterJob* job, int thread, const float* line, Span outputs) {
  const Window* w = &job->gradient.window;
  const int32_t multiplier = job->gradient.out_channels / w->channels;
  if (multiplier == 1) return line;
  const int32_t begin = clamp_i32(window_origin(&w->width, outputs.begin), 0, w->width.in);
  const int32_t end =
      clamp_i32(window_origin(&w->width, outputs.end - 1) + (int32_t)window_extent(&w->width), 0, w->width.in);
  float* to = job->repeated + thread * job->repeated_floats;
  repeat_runs(to, line + begin * w->channels, (end - begin) * w->channels, sizeof(float), multiplier);
  return to - (uint32_t)begin * job->gradient.out_channels;
}

// An item is one filter row of one block's sums.
static void correlate_blocks(const void* context, int32_t begin, int32_t end, int thread) {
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
      const int32_t start = dy_line * width->out;
      const Span outputs = {max_i32(0, first - start), min_i32(width->out, last - start)};
      const int32_t pixel = (dy_line / height->out * height->in + y) * width->in;
      const float* line = repeat_line(job, thread, gradient->operand + pixel * gradient->window.channels, outputs);
      for (int32_t j = 0; j < width->taps; j++) {
        const Span columns = outputs_inside(width, j, outputs);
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
  FilterJob job = {.gradient = *gradient, .block_pixels = max_i32(BLOCK_PIXELS, taps)};
  if (gradient->out_channels > w->channels) {
    const double reach = (double)job.block_pixels * w->width.stride + window_extent(&w->width);
    const double floats = __builtin_fmin(reach, w->width.in) * gradient->out_channels;
    SCRATCH(scratch, job.repeated, parallel_threads() * floats);
    job.repeated_floats = (int32_t)floats;
  }
  const int32_t blocks = divide_up(pixels, job.block_pixels);
  const int32_t filter_size = taps * gradient->out_channels;
  SCRATCH(scratch, job.gradient.result, (double)blocks * filter_size);
  const float row_vectors = (float)w->width.taps * (float)divide_up(gradient->out_channels, 4);
  parallel_for(blocks * w->height.taps, row_vectors * (float)min_i32(pixels, job.block_pixels), correlate_blocks, &job);
  return sum_axis(scratch, gradient->result, job.gradient.result, blocks, filter_size, 0);
}
