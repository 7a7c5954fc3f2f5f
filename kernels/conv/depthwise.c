// Depthwise convolution, a few output pixels at a time with the channels in the inner loop.
//
// For each output row, a table points at the input pixels of each filter row, or at zeros for padding. So borders
// take the same path as the interior, and neighbouring outputs share the inputs that they have loaded.
#include "base/parallel.h"
#include "base/weight_cache.h"
#include "engines/copy/copy.h"
#include "kernels/conv/convolution.h"
#include "simd/simd.h"

// Eight independent sums hide the latency of a multiply-add, and leave registers for a row of five taps.
#define PIXELS 8
// The results that an activation takes at once.
#define ACTIVATED_VALUES 1024

typedef struct Job Job;

// Computes `pixels` outputs. `table` has `lines` rows of pointers, and `w` is at the first of those filter rows.
typedef void PixelKernel(const Job* job, const float* const* table, int32_t lines, const float* w, int32_t pixels,
                         float* out);

struct Job {
  Window window;
  const float* x;
  const float* weights;  // for each four channels, a vector for each tap
  const float* bias;
  const float* zeros;
  const Epilogue* epilogue;
  float* out;
  PixelKernel* kernel;
  int32_t first_line;
  bool padding_is_data;
  int32_t channels;
  int32_t pixel_entries;   // how far apart the table entries of neighbouring outputs are
  int32_t tap_entries;     // and those of neighbouring taps
  int32_t line_entries;    // a multiple of 4
  const int32_t* columns;  // the input column of each entry
  const float** tables;    // one for each thread
  int32_t table_entries;
};

// `taps` and `stride` are constants. With `taps` 0, the job gives them, and no loaded input is shared.
ALWAYS_INLINE void convolve_pixels(int taps, int stride, const Job* job, const float* const* table, int32_t lines,
                                   const float* weights, int32_t pixels, float* out) {
  const int32_t channels = job->channels;
  const int32_t line_entries = job->line_entries;
  const int32_t pixel_entries = job->pixel_entries;
  const int32_t tap_entries = job->tap_entries;
  const int32_t width_taps = job->window.width.taps;
  const int32_t group_floats = 4 * job->window.height.taps * width_taps;
  const float* const* const table_end = table + lines * line_entries;
  const float* bias = job->bias;
  const Epilogue* epilogue = job->epilogue;
  NO_UNROLL for (int32_t c = 0; c < channels; c += 4, weights += group_floats) {
    v128_t sums[PIXELS];
    UNROLL for (int p = 0; p < PIXELS; p++) sums[p] = wasm_v128_load(bias + c);
    const float* w = weights;
    NO_UNROLL for (const float* const* line = table; line != table_end; line += line_entries) {
      if (taps == 0) {
        const float* const* tap = line;
        NO_UNROLL for (int32_t t = 0; t < width_taps; t++, tap += tap_entries, w += 4) {
          UNROLL for (int p = 0; p < PIXELS; p++) {
            sums[p] = madd(wasm_v128_load(tap[p * pixel_entries] + c), wasm_v128_load(w), sums[p]);
          }
        }
        continue;
      }
      v128_t factors[5];
      UNROLL for (int t = 0; t < taps; t++) factors[t] = wasm_v128_load(w + 4 * t);
      UNROLL for (int i = 0; i < (PIXELS - 1) * stride + taps; i++) {
        const v128_t x = wasm_v128_load(line[i] + c);
        UNROLL for (int p = 0; p < PIXELS; p++) {
          const int t = i - p * stride;
          if (t < 0 || t >= taps) continue;
          sums[p] = madd(x, factors[t], sums[p]);
          IN_ORDER(sums[p]);
        }
      }
      w += 4 * taps;
    }
    const v128_t low = wasm_v128_load32_splat(&epilogue->low);
    const v128_t high = wasm_v128_load32_splat(&epilogue->high);
    UNROLL for (int p = 0; p < PIXELS; p++) sums[p] = clamp_f32(sums[p], low, high);
    if (pixels == PIXELS && c + 4 <= channels) {
      UNROLL for (int p = 0; p < PIXELS; p++) wasm_v128_store(out + p * channels + c, sums[p]);
    } else {
      UNROLL for (int p = 0; p < PIXELS; p++) {
        if (p < pixels) store_lanes(out + p * channels + c, sums[p], channels - c);
      }
    }
  }
}

#define PIXEL_KERNEL(name, taps, stride)                                                                              \
  NOINLINE static void name(const Job* job, const float* const* table, int32_t lines, const float* w, int32_t pixels, \
                            float* out) {                                                                             \
    convolve_pixels(taps, stride, job, table, lines, w, pixels, out);                                                 \
  }

PIXEL_KERNEL(any_taps, 0, 0)
PIXEL_KERNEL(taps3_stride1, 3, 1)
PIXEL_KERNEL(taps3_stride2, 3, 2)
PIXEL_KERNEL(taps5_stride1, 5, 1)
PIXEL_KERNEL(taps5_stride2, 5, 2)

static void point_at_line(const Job* job, const float** entries, const float* line, int32_t pixels_inside) {
  const v128_t width = wasm_i32x4_splat(pixels_inside);
  const v128_t pixel_bytes = wasm_u32x4_splat(job->channels * sizeof(float));
  for (int32_t i = 0; i < job->line_entries; i += 4) {
    const v128_t columns = wasm_v128_load(job->columns + i);
    const v128_t pixels = wasm_i32x4_add(wasm_u32x4_splat((uintptr_t)line), wasm_i32x4_mul(columns, pixel_bytes));
    wasm_v128_store(entries + i, blend(wasm_u32x4_lt(columns, width), pixels, wasm_u32x4_splat((uintptr_t)job->zeros)));
  }
}

static void convolve_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  const WindowAxis* height = &job->window.height;
  const WindowAxis* width = &job->window.width;
  const float** table = job->tables + thread * job->table_entries;
  begin += job->first_line;
  end += job->first_line;
  float* unfinished = job->out + begin * width->out * job->channels;
  for (int32_t row = begin; row < end; row++) {
    const int32_t y = row % height->out;
    const Span inside = window_taps_inside(height, y);
    const Span taps = job->padding_is_data ? (Span){0, height->taps} : inside;
    for (int32_t tap = taps.begin; tap < taps.end; tap++) {
      const int32_t line = row / height->out * height->in + (window_origin(height, y) + tap * height->dilation);
      point_at_line(job, table + (tap - taps.begin) * job->line_entries,
                    job->x + (uint32_t)line * width->in * job->channels,
                    tap >= inside.begin && tap < inside.end ? width->in : 0);
    }
    const float* w = job->weights + 4 * taps.begin * width->taps;
    for (int32_t x = 0; x < width->out; x += PIXELS) {
      const int32_t pixels = min_i32(PIXELS, width->out - x);
      float* out = job->out + (row * width->out + x) * job->channels;
      job->kernel(job, table + x * job->pixel_entries, taps.end - taps.begin, w, pixels, out);
      const int32_t values = out + pixels * job->channels - unfinished;
      const bool is_last = row == end - 1 && x + pixels == width->out;
      if (!epilogue_is_clamp(job->epilogue) && (values >= ACTIVATED_VALUES || is_last)) {
        epilogue_activate(job->epilogue, unfinished, values / job->channels, job->channels, 0, job->channels);
        unfinished += values;
      }
    }
  }
}

static Status pack_weights(Scratch* scratch, const Convolution* conv, Job* job) {
  static const char FORMAT = 0;
  const int32_t taps = window_taps(&job->window);
  const double floats = 4.0 * taps * divide_up(job->channels, 4);
  const WeightLayout layout = {&FORMAT, {taps, job->channels, conv->filter_is_reversed}};
  const CachedWeights cached = weight_cache_get(conv->filter, layout, 4 * floats);
  float* packed = cached.data;
  if (!packed) SCRATCH(scratch, packed, floats);
  job->weights = packed;
  if (cached.is_packed) return OK;
  for (int32_t c = 0; c < job->channels; c += 4) {
    for (int32_t t = 0; t < taps; t++, packed += 4) {
      const int32_t tap = conv->filter_is_reversed ? taps - 1 - t : t;
      wasm_v128_store(packed, wasm_v128_load(conv->filter + tap * job->channels + c));
    }
  }
  return OK;
}

static Status plan_tables(Scratch* scratch, Job* job) {
  const WindowAxis* width = &job->window.width;
  static PixelKernel* const SHARING[2][2] = {{taps3_stride1, taps3_stride2}, {taps5_stride1, taps5_stride2}};
  const bool shares = (width->taps == 3 || width->taps == 5) && width->stride <= 2 && width->dilation == 1;
  job->kernel = shares ? SHARING[width->taps == 5][width->stride - 1] : any_taps;

  // A line has an entry for each column that is in reach, or for each tap of each output if those are fewer.
  const double pixels = (double)divide_up(width->out, PIXELS) * PIXELS;
  const double reach = (pixels - 1) * width->stride + (width->taps - 1.0) * width->dilation + 1;
  const bool by_column = shares || reach <= pixels * width->taps;
  job->pixel_entries = by_column ? width->stride : width->taps;
  job->tap_entries = by_column ? width->dilation : 1;
  const double entries = 4 * __builtin_ceil((by_column ? reach : pixels * width->taps) / 4);
  const WindowAxis* height = &job->window.height;
  const double table_entries = entries * (job->padding_is_data ? height->taps : min_i32(height->taps, height->in)) + 16;
  int32_t* columns = NULL;
  SCRATCH(scratch, columns, entries);
  SCRATCH(scratch, job->tables, parallel_threads() * table_entries);
  job->line_entries = (int32_t)entries;
  job->table_entries = (int32_t)table_entries;
  for (int32_t i = 0; i < job->line_entries; i++) {
    if (by_column) {
      columns[i] = i - width->pad;
    } else {
      const int32_t x = i / width->taps;
      columns[i] = x < width->out ? window_origin(width, x) + i % width->taps * width->dilation : -1;
    }
  }
  job->columns = columns;
  return OK;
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

// Repeats the channels of only the lines under the windows of `lines`.
static Status repeat_band(Scratch* scratch, Job* job, Span lines) {
  const Window* w = &job->window;
  const WindowAxis* height = &w->height;
  if (w->channels == job->channels) return OK;
  const int32_t top = window_origin(height, lines.begin % height->out);
  const int32_t bottom = window_origin(height, (lines.end - 1) % height->out) + (int32_t)window_extent(height);
  const int32_t first = lines.begin / height->out * height->in + clamp_i32(top, 0, height->in);
  Window band = *w;
  band.batch = 1;
  band.height.in = (lines.end - 1) / height->out * height->in + clamp_i32(bottom, 0, height->in) - first;
  job->x += first * w->width.in * w->channels;
  TRY(repeat_channels(scratch, &band, job->channels, &job->x));
  job->x -= first * w->width.in * job->channels;
  return OK;
}

Status convolve_depthwise(Scratch* scratch, const Convolution* conv) {
  const Window* w = &conv->window;
  Job job = {.window = *w, .x = conv->x, .epilogue = conv->epilogue, .out = conv->out, .channels = conv->out_channels};
  const bool is_column = w->width.in == 1 && w->width.out == 1 && w->width.taps == 1 && w->width.pad == 0;
  job.padding_is_data = conv->padding_is_data || is_column;
  if (is_column && !conv->lines.end) {
    // A single column lies in memory as a single row does, and only a row fills the tiles.
    job.window.width = w->height;
    job.window.height = w->width;
  }
  w = &job.window;
  float* zeros = NULL;
  SCRATCH(scratch, zeros, job.channels);
  FILL_ZEROS(zeros, job.channels);
  job.zeros = zeros;
  job.bias = conv->epilogue->bias ? conv->epilogue->bias : zeros;
  const Span lines = span_or_all(conv->lines, w->batch * w->height.out);
  job.first_line = lines.begin;
  TRY(repeat_band(scratch, &job, lines));
  TRY(plan_tables(scratch, &job));
  TRY(pack_weights(scratch, conv, &job));
  const float cycles = 0.2F * (float)w->width.out * (float)(job.channels + 4) * (float)window_taps(w);
  parallel_for(lines.end - lines.begin, cycles, convolve_rows, &job);
  return OK;
}
