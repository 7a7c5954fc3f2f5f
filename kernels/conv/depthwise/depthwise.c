// Depthwise convolution: builds the tables through which the microkernels find their inputs.
#include "kernels/conv/depthwise/depthwise.h"

#include "base/parallel.h"
#include "base/weight_cache.h"
#include "engines/copy/copy_plane.h"
#include "kernels/conv/depthwise/tile.h"
#include "simd/simd.h"

typedef struct {
  Window window;
  const float* x;
  const float* zeros;
  const Epilogue* epilogue;
  float* out;
  TileFilter filter;
  Span lines;
  const LineKernels* kernels;
  int32_t run_pixels;    // the most of a line that one table serves
  const float** tables;  // for scattered pixels, one for each thread
} Job;

// A cache line lies between threads.
static int32_t table_entries(const Job* job) { return TILE_PIXELS * job->filter.taps + 16; }

// Applies the steps to the pixels up to `end` once there are enough of them, and returns the first that is left.
static int32_t apply_steps(const Job* job, int32_t begin, int32_t end, bool is_last) {
  const int32_t channels = job->filter.channels;
  if (!job->epilogue->steps || (!is_last && (end - begin) * channels < STEP_VALUES / 2)) return begin;
  steps_follow_host(job->epilogue->steps, job->out + begin * channels, end - begin, channels, channels);
  return end;
}

// Addresses may wrap around until they are known to be inside.
static void point_at_columns(const Job* job, int32_t line, int32_t first, int32_t count, const float** table) {
  const Window w = job->window;
  const uint32_t pixel_bytes = w.channels * sizeof(float);
  const v128_t zeros = wasm_u32x4_splat((uintptr_t)job->zeros);
  const __u32x4 start = (uint32_t)first + (__u32x4){0, 1, 2, 3} * (uint32_t)w.width.dilation;
  const int32_t image = line / w.height.out;
  for (int32_t tap = 0; tap < w.height.taps; tap++, table += TABLE_COLUMNS) {
    const uint32_t y = window_origin(&w.height, line - image * w.height.out) + tap * w.height.dilation;
    const uint32_t width = y < (uint32_t)w.height.in ? w.width.in : 0;
    __u32x4 columns = start;
    __u32x4 addresses = (uint32_t)(uintptr_t)job->x + ((image * w.height.in + y) * w.width.in + columns) * pixel_bytes;
    NO_UNROLL for (int32_t i = 0; i < count; i += 4) {
      wasm_v128_store(table + i, blend((v128_t)(columns < width), (v128_t)addresses, zeros));
      columns += 4U * w.width.dilation;
      addresses += 4U * w.width.dilation * pixel_bytes;
    }
  }
}

// Narrow tiles at the end make up for what whole ones would waste.
static void convolve_run(const Job* job, const float* const* table, int32_t pixels, float* out) {
  const LineKernels* kernels = job->kernels;
  const int32_t surplus = -pixels & (TILE_PIXELS - 1);
  const int32_t narrow = kernels->narrow ? min_i32(surplus, pixels / (TILE_PIXELS - 1)) : 0;
  const int32_t whole = (pixels - narrow * (TILE_PIXELS - 1)) / TILE_PIXELS;
  const int32_t counts[][2] = {
      {whole, TILE_PIXELS}, {narrow, TILE_PIXELS - 1}, {1, pixels - whole * TILE_PIXELS - narrow * (TILE_PIXELS - 1)}};
  UNROLL for (int part = 0; part < 3; part++) {
    const int32_t done = counts[part][0] * counts[part][1];
    if (done == 0) continue;
    DepthwiseTiles* kernel = part > 0 && kernels->narrow ? kernels->narrow : kernels->whole;
    kernel(&job->filter, table, counts[part][0], counts[part][1], out);
    table += done * job->window.width.stride;
    out += done * job->filter.out_step;
  }
}

// An item is a line. With a dilation, it is the pixels that far apart which share their inputs.
static void convolve_lines(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  const WindowAxis width = job->window.width;
  const float* table[MAX_TABLE_ROWS * TABLE_COLUMNS];
  begin += job->lines.begin;
  end += job->lines.begin;
  int32_t unfinished = begin * width.out;
  for (int32_t line = begin; line < end; line++) {
    for (int32_t phase = 0; phase < width.dilation; phase++) {
      for (int32_t x = phase, left = divide_up(width.out - phase, width.dilation); left > 0;) {
        // The last run is long enough for its narrow tiles.
        const int32_t pixels = left > job->run_pixels + 2 * TILE_PIXELS ? job->run_pixels : left;
        const int32_t reach = (pixels + TILE_PIXELS - 2) * width.stride + width.taps;
        point_at_columns(job, line, window_origin(&width, x), reach, table);
        convolve_run(job, table, pixels, job->out + (line * width.out + x) * job->filter.channels);
        left -= pixels;
        if (left == 0) break;
        x += pixels * width.dilation;
        if (width.dilation == 1) unfinished = apply_steps(job, unfinished, line * width.out + x, false);
      }
    }
    unfinished = apply_steps(job, unfinished, (line + 1) * width.out, line == end - 1);
  }
}

// Each lane follows one pixel. Those from `end` on repeat the one before.
static void point_at_taps(const Job* job, int32_t pixel, int32_t end, const float** table) {
  const Window w = job->window;
  const uint32_t pixel_bytes = w.channels * sizeof(float);
  const v128_t zeros = wasm_u32x4_splat((uintptr_t)job->zeros);
  __i32x4 tops = {0};
  __i32x4 lefts = {0};
  __u32x4 origins = {0};
  UNROLL for (int lane = 0; lane < TILE_PIXELS; lane++) {
    const uint32_t wanted = min_i32(pixel + lane, end - 1);
    const uint32_t line = wanted / w.width.out;
    const uint32_t image = line / w.height.out;
    tops[lane] = window_origin(&w.height, (int32_t)(line - image * w.height.out));
    lefts[lane] = window_origin(&w.width, (int32_t)(wanted - line * w.width.out));
    origins[lane] =
        (uint32_t)(uintptr_t)job->x + ((image * w.height.in + tops[lane]) * w.width.in + lefts[lane]) * pixel_bytes;
  }
  for (int32_t i = 0; i < w.height.taps; i++) {
    const v128_t in_height = lanes_inside((v128_t)tops, i * w.height.dilation, w.height.in);
    const __u32x4 widths = (__u32x4)in_height & (uint32_t)w.width.in;
    __u32x4 columns = (__u32x4)lefts;
    __u32x4 addresses = origins + (uint32_t)i * w.height.dilation * w.width.in * pixel_bytes;
    NO_UNROLL for (int32_t j = 0; j < w.width.taps; j++, table += TILE_PIXELS) {
      wasm_v128_store(table, blend((v128_t)(columns < widths), (v128_t)addresses, zeros));
      columns += (uint32_t)w.width.dilation;
      addresses += w.width.dilation * pixel_bytes;
    }
  }
}

// An item is a tile of pixels, which may lie in several lines.
static void convolve_pixels(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  const float** table = job->tables + thread * table_entries(job);
  DepthwiseTiles* kernel = scattered_kernel(&job->filter);
  const int32_t first = job->lines.begin * job->window.width.out;
  const int32_t last = job->lines.end * job->window.width.out;
  for (int32_t tile = begin, unfinished = first + begin * TILE_PIXELS; tile < end; tile++) {
    const int32_t pixel = first + tile * TILE_PIXELS;
    const int32_t pixels = min_i32(TILE_PIXELS, last - pixel);
    point_at_taps(job, pixel, last, table);
    kernel(&job->filter, table, 1, pixels, job->out + pixel * job->filter.channels);
    unfinished = apply_steps(job, unfinished, pixel + pixels, tile == end - 1);
  }
}

static Status pack_weights(Scratch* scratch, const Convolution* conv, TileFilter* filter) {
  static const char FORMAT = 0;
  const int32_t taps = filter->taps;
  const int32_t groups = divide_up(filter->channels, GROUP_CHANNELS);
  const double floats = (double)GROUP_CHANNELS * taps * groups;
  const WeightLayout layout = {&FORMAT, {taps, filter->channels, conv->filter_is_reversed}};
  const CachedWeights cached = weight_cache_get(conv->filter, layout, sizeof(float) * floats);
  float* packed = cached.data;
  if (!packed) SCRATCH(scratch, packed, floats);
  filter->weights = packed;
  for (int32_t group = 0; group < groups && !cached.is_packed; group++) {
    for (int32_t t = 0; t < taps; t++, packed += GROUP_CHANNELS) {
      const int32_t tap = conv->filter_is_reversed ? taps - 1 - t : t;
      const float* from = conv->filter + tap * filter->channels + group_start(group, filter->channels);
      wasm_v128_store(packed, wasm_v128_load(from));
      wasm_v128_store(packed + 4, wasm_v128_load(from + (filter->channels > 4 ? 4 : 0)));
    }
  }
  return OK;
}

static const LineKernels* choose_line_kernels(const Job* job) {
  const WindowAxis* width = &job->window.width;
  const bool shares = (width->dilation == 1 || width->stride == 1) && width->out / 5 * 2 + 1 >= width->dilation;
  if (!shares || width->out < 3 || job->filter.multiplier > 1 || job->filter.channels < GROUP_CHANNELS) return NULL;
  return line_kernels(job->window.height.taps, width->taps, width->stride);
}

Status depthwise_in_place(Scratch* scratch, const Convolution* conv) {
  const Window* w = &conv->window;
  const Epilogue* epilogue = conv->epilogue;
  const int32_t channels = conv->out_channels;
  float* zeros = NULL;
  SCRATCH(scratch, zeros, channels);
  FILL_ZEROS(zeros, channels);
  Job job = {
      .window = *w,
      .x = conv->x,
      .zeros = zeros,
      .epilogue = epilogue,
      .out = conv->out,
      .filter = {.bias = epilogue->bias ? epilogue->bias : zeros,
                 .low = epilogue->low,
                 .high = epilogue->high,
                 .channels = channels,
                 .multiplier = channels / w->channels,
                 .rows = w->height.taps,
                 .taps = window_taps(w),
                 .out_step = channels},
      .lines = span_or_all(conv->lines, w->batch * w->height.out),
  };
  TRY(pack_weights(scratch, conv, &job.filter));
  const int32_t lines = job.lines.end - job.lines.begin;
  const float pixel_cycles = 0.25F * (float)(channels + 4) * (float)job.filter.taps;
  job.kernels = choose_line_kernels(&job);
  if (job.kernels) {
    job.filter.out_step *= w->width.dilation;
    const int32_t fitting = TABLE_COLUMNS / w->width.stride - 5 * TILE_PIXELS;
    const int32_t wanted = epilogue->steps ? divide_up(STEP_VALUES, channels) : fitting;
    job.run_pixels = round_up(min_i32(wanted, fitting), TILE_PIXELS);
    parallel_for(lines, pixel_cycles * (float)w->width.out, convolve_lines, &job);
  } else {
    SCRATCH(scratch, job.tables, parallel_threads() * (TILE_PIXELS * (double)job.filter.taps + 16));
    parallel_for(divide_up(lines * w->width.out, TILE_PIXELS), 50 + TILE_PIXELS * pixel_cycles, convolve_pixels, &job);
  }
  return OK;
}

Status convolve_depthwise(Scratch* scratch, const Convolution* conv) {
  const int32_t multiplier = conv->out_channels / conv->window.channels;
  const bool fills_groups = multiplier == 1 ? conv->out_channels >= GROUP_CHANNELS : multiplier % GROUP_CHANNELS == 0;
  return fills_groups ? depthwise_in_place(scratch, conv) : depthwise_in_regions(scratch, conv);
}
