// The gradient of a dense convolution's input, which is also the transposed convolution.
//
// A pixel of dy times the transposed filter is a patch of the result. The patches of a chunk of pixels come from one
// product, and are added to their overlapping places while they are in the cache.
#include "base/parallel.h"
#include "engines/copy/copy.h"
#include "engines/gemm/gemm.h"
#include "kernels/conv/convolution.h"
#include "kernels/conv/gradient/gradient.h"
#include "simd/simd.h"

// A chunk's patches stay in L2, unless that would leave too few pixels to repay reading the filter.
#define CHUNK_FLOATS (32 * 1024)
#define MIN_CHUNK_PIXELS 64
// The reversed filter is packed anew on every call, which only this many pixels repay.
#define REVERSAL_PIXELS 256
// With fewer channels, a convolution leaves part of each tile idle, while patches are still wide.
#define REVERSAL_CHANNELS 8

typedef struct {
  const Gradient* gradient;
  float* patches;
  int32_t patch_floats;
  Span pixels;  // of dy
  // Lines of the result: the first that this chunk works on, and the first that is still unwritten.
  int32_t first_line;
  int32_t first_blank_line;
} Chunk;

// Where the patches of one line of dy go.
typedef struct {
  Span depth_taps;
  Span height_taps;
  uint32_t origin;  // the line of the first tap, which may be padding and then wraps around
} Reach;

static Reach reach_of(const Window* w, int32_t dy_line) {
  const int32_t y = dy_line % w->height.out;
  const int32_t z = dy_line / w->height.out % w->depth.out;
  const uint32_t image = dy_line / w->height.out / w->depth.out;
  const uint32_t plane = image * w->depth.in + window_origin(&w->depth, z);
  return (Reach){window_taps_inside(&w->depth, z), window_taps_inside(&w->height, y),
                 plane * w->height.in + window_origin(&w->height, y)};
}

static int32_t line_of_tap(const Window* w, const Reach* reach, uint32_t depth_tap, uint32_t height_tap) {
  return (int32_t)(reach->origin + depth_tap * w->depth.dilation * w->height.in + height_tap * w->height.dilation);
}

static Span dy_lines_of(const Chunk* chunk) {
  const int32_t width = chunk->gradient->window.width.out;
  return (Span){chunk->pixels.begin / width, divide_up(chunk->pixels.end, width)};
}

static inline void add_run(float* to, const float* from, int32_t count) {
  NO_UNROLL for (; count >= 16; count -= 16, from += 16, to += 16) {
    UNROLL for (int i = 0; i < 16; i += 4) {
      wasm_v128_store(to + i, wasm_f32x4_add(wasm_v128_load(to + i), wasm_v128_load(from + i)));
    }
  }
  NO_UNROLL for (; count > 0; count -= 4, from += 4, to += 4) {
    store_lanes(to, wasm_f32x4_add(wasm_v128_load(to), wasm_v128_load(from)), count);
  }
}

// Adds one filter row of the patches of `columns` to a line. `from` is that row in the first of those patches.
NOINLINE static void add_to_line(const Chunk* chunk, float* line, const float* from, Span columns) {
  const WindowAxis width = chunk->gradient->window.width;
  const int32_t channels = chunk->gradient->window.channels;
  const int32_t patch_floats = chunk->patch_floats;
  const int32_t count = columns.end - columns.begin;
  // A load that straddles a recent store stalls. So unless pixels are whole vectors, neighbours go in different passes.
  const int32_t passes = channels % 4 ? min_i32(count, divide_up(width.taps + 3, width.stride)) : 1;
  for (int32_t pass = 0; pass < passes; pass++) {
    for (int32_t i = pass; i < count; i += passes) {
      const int32_t origin = window_origin(&width, columns.begin + i);
      if (width.dilation > 1) {
        const Span taps = window_taps_inside(&width, columns.begin + i);
        for (int32_t tap = taps.begin; tap < taps.end; tap++) {
          add_run(line + (origin + tap * width.dilation) * channels, from + i * patch_floats + tap * channels,
                  channels);
        }
        continue;
      }
      const int32_t skipped = max_i32(0, -origin);
      const int32_t end = min_i32(width.taps, width.in - origin);
      if (end <= skipped) continue;
      add_run(line + (origin + skipped) * channels, from + i * patch_floats + skipped * channels,
              (end - skipped) * channels);
    }
  }
}

// An item is a line of the result, so that no two threads add to the same place.
static void add_patches(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Chunk* chunk = context;
  const Window* w = &chunk->gradient->window;
  const int32_t line_floats = w->width.in * w->channels;
  float* result = chunk->gradient->result;
  begin += chunk->first_line;
  end += chunk->first_line;
  const int32_t blank = clamp_i32(chunk->first_blank_line, begin, end);
  FILL_ZEROS(result + blank * line_floats, (end - blank) * line_floats);

  const Span dy_lines = dy_lines_of(chunk);
  for (int32_t dy_line = dy_lines.begin; dy_line < dy_lines.end; dy_line++) {
    const Reach reach = reach_of(w, dy_line);
    const int32_t start = dy_line * w->width.out - chunk->pixels.begin;
    const Span columns = {max_i32(0, -start), min_i32(w->width.out, chunk->pixels.end - dy_line * w->width.out)};
    const float* patch = chunk->patches + (start + columns.begin) * chunk->patch_floats;
    for (int32_t k = reach.depth_taps.begin; k < reach.depth_taps.end; k++) {
      for (int32_t i = reach.height_taps.begin; i < reach.height_taps.end; i++) {
        const int32_t line = line_of_tap(w, &reach, k, i);
        if (line < begin || line >= end) continue;
        const int32_t filter_row = k * w->height.taps + i;
        add_to_line(chunk, result + line * line_floats, patch + filter_row * w->width.taps * w->channels, columns);
      }
    }
  }
}

// The lines of the result that a chunk adds to, widened so that they adjoin those that are written already.
static Span lines_reached(const Chunk* chunk) {
  const Window* w = &chunk->gradient->window;
  const Span dy_lines = dy_lines_of(chunk);
  Span lines = {chunk->first_blank_line, chunk->first_blank_line};
  for (int32_t dy_line = dy_lines.begin; dy_line < dy_lines.end; dy_line++) {
    const Reach reach = reach_of(w, dy_line);
    if (reach.depth_taps.begin == reach.depth_taps.end || reach.height_taps.begin == reach.height_taps.end) continue;
    lines.begin = min_i32(lines.begin, line_of_tap(w, &reach, reach.depth_taps.begin, reach.height_taps.begin));
    lines.end = max_i32(lines.end, line_of_tap(w, &reach, reach.depth_taps.end - 1, reach.height_taps.end - 1) + 1);
  }
  return lines;
}

// Multiplies some pixels of dy by the transposed filter.
static Status make_patches(Scratch* scratch, const Gradient* gradient, Span pixels, uint32_t options, float* patches) {
  return gemm(scratch, &(Gemm){
                           .batches = 1,
                           .rows = pixels.end - pixels.begin,
                           .depth = gradient->out_channels,
                           .columns = window_taps(&gradient->window) * gradient->window.channels,
                           .a = {.data = gradient->dy + pixels.begin * gradient->out_channels, .count = 1},
                           .b = {.data = gradient->operand, .count = 1, .transposed = true, .is_tensor = true},
                           .out = patches,
                           .options = options,
                       });
}

static Status overlap_patches(Scratch* scratch, const Gradient* gradient) {
  const Window* w = &gradient->window;
  const int32_t pixels = w->batch * window_out_pixels(w);
  Chunk chunk = {.gradient = gradient, .patch_floats = window_taps(w) * w->channels};
  const int32_t chunk_pixels = round_up(max_i32(MIN_CHUNK_PIXELS, CHUNK_FLOATS / chunk.patch_floats), TILE_ROWS);
  SCRATCH(scratch, chunk.patches, (double)min_i32(chunk_pixels, pixels) * chunk.patch_floats);

  while (chunk.pixels.end < pixels) {
    const int32_t count = min_i32(chunk_pixels, pixels - chunk.pixels.end);
    chunk.pixels = (Span){chunk.pixels.end, chunk.pixels.end + count};
    // The bound on the error of reduced precision is for one product, and not for a sum of patches.
    TRY(make_patches(scratch, gradient, chunk.pixels, gradient->options & ~OPTION_REDUCED_PRECISION, chunk.patches));

    Span lines = lines_reached(&chunk);
    if (chunk.pixels.end == pixels) lines.end = w->batch * w->depth.in * w->height.in;
    if (lines.begin == lines.end) continue;
    chunk.first_line = lines.begin;
    const float cycles = 0.5F * (float)(count * chunk.patch_floats) / (float)(lines.end - lines.begin);
    parallel_for(lines.end - lines.begin, cycles, add_patches, &chunk);
    chunk.first_blank_line = lines.end;
  }
  return OK;
}

static bool reverse_axis(WindowAxis* axis) {
  const int32_t span = (axis->taps - 1) * axis->dilation;
  *axis = (WindowAxis){axis->out, axis->in, axis->taps, axis->stride, axis->dilation, span - axis->pad};
  return axis->stride == 1 && axis->pad >= 0 && span < INT32_MAX - max_i32(axis->in, axis->out);
}

bool reverse_convolution(const Gradient* gradient, int32_t result_channels, Convolution* reversed) {
  *reversed = (Convolution){
      .window = gradient->window,
      .x = gradient->dy,
      .filter = gradient->operand,
      .filter_is_reversed = true,
      .out_channels = result_channels,
      .options = gradient->options,
      .epilogue = &NO_EPILOGUE,
      .out = gradient->result,
  };
  Window* w = &reversed->window;
  w->channels = gradient->out_channels;
  return reverse_axis(&w->depth) && reverse_axis(&w->height) && reverse_axis(&w->width);
}

Status input_gradient(Scratch* scratch, const Gradient* gradient) {
  const Window* w = &gradient->window;
  const int32_t pixels = w->batch * window_out_pixels(w);
  Convolution reversed;
  if (!reverse_convolution(gradient, w->channels, &reversed)) return overlap_patches(scratch, gradient);
  if (window_taps(w) == 1 && w->depth.in == w->depth.out && w->height.in == w->height.out &&
      w->width.in == w->width.out) {
    return make_patches(scratch, gradient, (Span){0, pixels}, gradient->options, gradient->result);
  }
  // A convolution can use Winograd's algorithm, but it multiplies the padding too, so dy must not be much the smaller.
  const bool convolves =
      pixels >= REVERSAL_PIXELS && w->channels >= REVERSAL_CHANNELS && window_in_pixels(w) / 2 <= window_out_pixels(w);
  if (!convolves) return overlap_patches(scratch, gradient);
  ConvMethod method;
  choose_conv_method(&reversed, &method);
  return convolve(scratch, &reversed, &method);
}
