// A product would leave most lanes idle here, so the lanes follow pixels. A region of the image is copied into planes,
// one for each channel and each phase of the strides. In those, a tap is a fixed offset, even from line to line.
#include "kernels/conv/planar.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/lanes.h"

// Past these, the copies or the one load for each multiply-add cost more than a product's idle lanes.
#define MAX_CHANNELS 4
#define MAX_CHANNELS_INTO_ONE 8
#define MAX_STRIDE 2
#define MAX_DILATION 8
#define MIN_PIXELS 64
// A region's planes should fit L1, and must fit L2.
#define REGION_FLOATS 4096
#define MAX_REGION_FLOATS (128 * 1024)
#define MAX_WIDTH 1024
// The sums in flight, each with a load.
#define VECTORS 6

// A work item is a region: some columns of some lines of one image.
typedef struct {
  const Convolution* conv;
  Span lines;
  int32_t width;
  int32_t height;
  int32_t across;  // regions in a line
  int32_t pitch;   // of the planes and of the sums
  int32_t plane_floats;
  int32_t input_floats;
  int32_t sum_floats;  // for each output channel
  int32_t depth;
  const int32_t* offsets;  // for each row of the filter
  float* memory;           // the planes, then the sums, for each thread
} Job;

// How far a window reaches past its first element, in a plane.
static int32_t halo(const WindowAxis* axis) { return (axis->taps - 1) * axis->dilation / axis->stride; }

// Which of a plane's `count` elements lie inside the image, when the first is at `origin`.
static Span inside(const WindowAxis* axis, int32_t origin, int32_t count) {
  return window_taps_inside(&(WindowAxis){.in = axis->in, .taps = count, .dilation = axis->stride, .pad = -origin}, 0);
}

static void fill_planes(const Job* job, float* plane, int32_t image, Span lines, Span columns) {
  const Window* w = &job->conv->window;
  const int32_t height = lines.end - lines.begin + halo(&w->height);
  const int32_t line_floats = w->width.in * w->channels;
  for (int32_t phase = 0; phase < w->height.stride * w->width.stride; phase++) {
    const int32_t top = window_origin(&w->height, lines.begin) + phase / w->width.stride;
    const int32_t left = window_origin(&w->width, columns.begin) + phase % w->width.stride;
    const Span ys = inside(&w->height, top, height);
    const Span xs = inside(&w->width, left, job->pitch);
    const int32_t rows = ys.end - ys.begin;
    const int32_t count = xs.end - xs.begin;
    const Strides strides = {.row = (int32_t)((uint32_t)w->height.stride * line_floats),
                             .column = w->width.stride * w->channels};
    for (int32_t channel = 0; channel < w->channels; channel++, plane += job->plane_floats) {
      if (rows < height || count < job->pitch) FILL_ZEROS(plane, height * job->pitch);
      if (!rows || !count) continue;
      const float* from = job->conv->x + (image * w->height.in + top + ys.begin * w->height.stride) * line_floats +
                          (left + xs.begin * w->width.stride) * w->channels + channel;
      copy_matrix(plane + ys.begin * job->pitch + xs.begin, row_major(job->pitch), from, strides, rows, count);
    }
  }
}

NOINLINE static void sum_planes(const Job* job, const float* planes, int32_t channel, int32_t count, float* out) {
  const Convolution* conv = job->conv;
  const int32_t filter_stride = conv->out_channels;
  const float bias = conv->epilogue->bias ? conv->epilogue->bias[channel] : 0;
  const int32_t* const last = job->offsets + job->depth;
  NO_UNROLL for (; count > 0; count -= 4 * VECTORS, planes += 4 * VECTORS, out += 4 * VECTORS) {
    v128_t sums[VECTORS];
    UNROLL for (int i = 0; i < VECTORS; i++) sums[i] = splat(bias);
    const float* weight = conv->filter + channel;
    const int32_t* offset = job->offsets;
    NO_UNROLL do {
      const float* x = planes + *offset;
      OPAQUE(x);
      const v128_t factor = wasm_v128_load32_splat(weight);
      UNROLL for (int i = 0; i < VECTORS; i++) sums[i] = madd(wasm_v128_load(x + 4 * i), factor, sums[i]);
      weight += filter_stride;
    }
    while (++offset != last);
    const v128_t low = splat(conv->epilogue->low);
    const v128_t high = splat(conv->epilogue->high);
    OPAQUE(out);
    UNROLL for (int i = 0; i < VECTORS; i++) wasm_v128_store(out + 4 * i, clamp_f32(sums[i], low, high));
  }
}

static void convolve_region(const Job* job, float* planes, int32_t line, int32_t height, Span columns) {
  const Convolution* conv = job->conv;
  const Window* w = &conv->window;
  const int32_t channels = conv->out_channels;
  const int32_t width = columns.end - columns.begin;
  const int32_t stride = conv->out_stride ? conv->out_stride : channels;
  const int32_t y = line % w->height.out;
  float* sums = planes + job->input_floats;
  fill_planes(job, planes, line / w->height.out, (Span){y, y + height}, columns);
  for (int32_t channel = 0; channel < channels; channel++) {
    sum_planes(job, planes, channel, (height - 1) * job->pitch + width, sums + channel * job->sum_floats);
  }
  float* out = conv->out + (line * w->width.out + columns.begin) * stride;
  const int32_t line_floats = w->width.out * stride;
  if (channels == 1)
    copy_matrix(out, (Strides){.row = line_floats, .column = stride}, sums, row_major(job->pitch), height, width);
  for (int32_t i = 0; i < height && channels > 1; i++) {
    copy_matrix(out + i * line_floats, row_major(stride), sums + i * job->pitch, column_major(job->sum_floats), width,
                channels);
  }
  if (conv->epilogue->steps) steps_follow_host(conv->epilogue->steps, out, height * width, stride, channels);
}

static void convolve_regions(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  const Window* w = &job->conv->window;
  float* planes = job->memory + thread * (job->input_floats + job->conv->out_channels * job->sum_floats);
  for (int32_t item = begin; item < end; item++) {
    const int32_t x = item % job->across * job->width;
    int32_t line = job->lines.begin + item / job->across * job->height;
    // A region that crosses into the next image is cut there.
    for (const int32_t last = min_i32(job->lines.end, line + job->height); line < last;) {
      const int32_t height = min_i32(last - line, w->height.out - line % w->height.out);
      convolve_region(job, planes, line, height, (Span){x, min_i32(w->width.out, x + job->width)});
      line += height;
    }
  }
}

static bool suits_planes(const WindowAxis* axis) {
  return axis->stride <= MAX_STRIDE && (axis->taps == 1 || axis->dilation <= MAX_DILATION);
}

static void list_offsets(const Job* job, int32_t* offsets) {
  const Window* w = &job->conv->window;
  for (int32_t tap = 0; tap < window_taps(w); tap++) {
    const int32_t y = tap / w->width.taps * w->height.dilation;
    const int32_t x = tap % w->width.taps * w->width.dilation;
    const int32_t phase = y % w->height.stride * w->width.stride + x % w->width.stride;
    const int32_t offset = y / w->height.stride * job->pitch + x / w->width.stride;
    NO_UNROLL for (int32_t channel = 0; channel < w->channels; channel++) {
      *offsets++ = (phase * w->channels + channel) * job->plane_floats + offset;
    }
  }
}

static int32_t plane_count(const Window* w) { return w->channels * w->height.stride * w->width.stride; }

// Sets the size of a region. False if even the smallest is too large.
static bool size_regions(const Convolution* conv, Job* job) {
  const Window* w = &conv->window;
  job->across = divide_up(w->width.out, MAX_WIDTH);
  job->width = divide_up(w->width.out, job->across);
  const double pitch = (double)job->width + halo(&w->width);
  // The sums between the end of a line and the start of the next are wasted.
  const bool is_one_line = job->across > 1 || halo(&w->width) > 2 * job->width;
  const int32_t fitting = (int32_t)(REGION_FLOATS / pitch / max_i32(plane_count(w), conv->out_channels));
  job->height = min_i32(is_one_line ? 1 : max_i32(4, fitting), w->height.out);
  if (plane_count(w) * pitch * ((double)job->height + halo(&w->height)) > MAX_REGION_FLOATS) return false;
  job->pitch = (int32_t)pitch;
  return true;
}

bool suits_planar(const Convolution* conv) {
  const Window* w = &conv->window;
  const int32_t most_channels = conv->out_channels == 1 && window_taps(w) > 1 ? MAX_CHANNELS_INTO_ONE : MAX_CHANNELS;
  return w->spatial_rank == 2 && !conv->filter_is_reversed && conv->out_channels <= MAX_CHANNELS &&
         w->channels <= most_channels && window_out_pixels(w) >= MIN_PIXELS && suits_planes(&w->height) &&
         suits_planes(&w->width) && size_regions(conv, &(Job){0});
}

Status convolve_planar(Scratch* scratch, const Convolution* conv) {
  const Window* w = &conv->window;
  const int32_t planes = plane_count(w);
  Job job = {.conv = conv, .depth = window_taps(w) * w->channels};
  size_regions(conv, &job);
  job.lines = span_or_all(conv->lines, w->batch * w->height.out);
  job.height = min_i32(job.height, job.lines.end - job.lines.begin);
  job.plane_floats = (job.height + halo(&w->height)) * job.pitch;
  job.input_floats = round_up(planes * job.plane_floats + 4 * VECTORS, 4);
  job.sum_floats = round_up(job.height * job.pitch, 4 * VECTORS);
  int32_t* offsets = NULL;
  SCRATCH(scratch, offsets, job.depth);
  SCRATCH(scratch, job.memory, (double)parallel_threads() * (job.input_floats + conv->out_channels * job.sum_floats));
  list_offsets(&job, offsets);
  job.offsets = offsets;
  const float cycles = (float)(job.sum_floats * conv->out_channels) * (1 + 0.2F * (float)job.depth);
  parallel_for(divide_up(job.lines.end - job.lines.begin, job.height) * job.across, cycles, convolve_regions, &job);
  return OK;
}
