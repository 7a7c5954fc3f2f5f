// A dense convolution as a product whose rows are the patches of the input, read in place through pointers.
#include "kernels/conv/convolution.h"

#include "engines/copy/copy.h"
#include "engines/gemm/gemm.h"
#include "kernels/conv/planar.h"
#include "kernels/conv/winograd/winograd.h"
#include "simd/simd.h"

// With fewer channels than this, the start of each tap's loop costs more than a padded copy of the input does.
#define FEW_CHANNELS 16

typedef struct {
  Window window;
  const float* x;
  const float* zeros;
  int32_t rows;
  Span interior;       // of the width
  int32_t width_taps;  // 1 when a whole row of the filter is one run
  int32_t taps;
} Patches;

// Each lane follows one output pixel. Addresses may wrap around until they are known to be inside.
static int32_t locate_patches(const void* context, int32_t row, const float** runs, uint32_t* steps) {
  _Static_assert(TILE_ROWS % 4 == 0, "a vector holds four pointers");
  const Patches* patches = context;
  const Window* w = &patches->window;
  const uint32_t pixel_bytes = w->channels * sizeof(float);
  const uint32_t line_bytes = pixel_bytes * w->width.in;
  const uint32_t plane_bytes = line_bytes * w->height.in;
  int32_t x = row % w->width.out;
  int32_t y = row / w->width.out % w->height.out;
  int32_t z = row / w->width.out / w->height.out;
  int32_t image = w->depth.out == 1 ? z : z / w->depth.out;
  z -= image * w->depth.out;
  // Along the interior of a line, the next tile's patches are these, moved.
  const int32_t tiles = x < patches->interior.begin ? 1 : max_i32(1, (patches->interior.end - x) / TILE_ROWS);
  const v128_t step = wasm_u32x4_splat(pixel_bytes * w->width.stride * TILE_ROWS);

  for (int32_t lane0 = 0; lane0 < TILE_ROWS; lane0 += 4) {
    __i32x4 fronts = {0};
    __i32x4 tops = {0};
    __i32x4 lefts = {0};
    __u32x4 origins = {0};
    UNROLL for (int lane = 0; lane < 4; lane++) {
      fronts[lane] = window_origin(&w->depth, z);
      tops[lane] = window_origin(&w->height, y);
      lefts[lane] = window_origin(&w->width, x);
      origins[lane] = (uintptr_t)patches->x + ((uint32_t)image * w->depth.in + fronts[lane]) * plane_bytes +
                      tops[lane] * line_bytes + lefts[lane] * pixel_bytes;
      if (row + lane0 + lane + 1 >= patches->rows || ++x < w->width.out) continue;
      x = 0;
      if (++y < w->height.out) continue;
      y = 0;
      if (++z < w->depth.out) continue;
      z = 0;
      image++;
    }
    const v128_t zeros = wasm_u32x4_splat((uintptr_t)patches->zeros);
    int32_t next = lane0;
    for (int32_t k = 0; k < w->depth.taps; k++) {
      const int32_t dz = k * w->depth.dilation;
      const v128_t in_depth = lanes_inside((v128_t)fronts, dz, w->depth.in);
      for (int32_t i = 0; i < w->height.taps; i++) {
        const int32_t dy = i * w->height.dilation;
        const v128_t in_height = wasm_v128_and(in_depth, lanes_inside((v128_t)tops, dy, w->height.in));
        for (int32_t j = 0; j < patches->width_taps; j++, next += TILE_ROWS) {
          const int32_t dx = j * w->width.dilation;
          const v128_t inside = wasm_v128_and(in_height, lanes_inside((v128_t)lefts, dx, w->width.in));
          const uint32_t offset = dz * plane_bytes + dy * line_bytes + dx * pixel_bytes;
          wasm_v128_store(runs + next, blend(inside, (v128_t)(origins + offset), zeros));
          wasm_v128_store(steps + next, wasm_v128_and(inside, step));
        }
      }
    }
  }
  return tiles;
}

// The lines of the input under some lines of the result, both counted through all images. In 3-D it is whole images.
static Span lines_read(const Window* w, Span lines) {
  const WindowAxis* axis = &w->height;
  const int32_t first = lines.begin / axis->out / w->depth.out;
  const int32_t last = (lines.end - 1) / axis->out / w->depth.out;
  if (w->spatial_rank == 3) return (Span){first * w->depth.in * axis->in, (last + 1) * w->depth.in * axis->in};
  const int32_t top = window_origin(axis, lines.begin % axis->out);
  const int32_t bottom = window_origin(axis, (lines.end - 1) % axis->out) + (axis->taps - 1) * axis->dilation;
  return (Span){first * axis->in + clamp_i32(top, 0, axis->in), last * axis->in + clamp_i32(bottom + 1, 0, axis->in)};
}

// Replaces the input by a copy of some lines that holds the padding of its width.
static Status pad_width(Scratch* scratch, Patches* patches, Span read, int32_t padded_width) {
  Window* w = &patches->window;
  const int32_t lines = read.end - read.begin;
  float* padded = NULL;
  SCRATCH(scratch, padded, (double)lines * padded_width * w->channels);
  const View all = view_dense(padded, 4, 3, (int32_t[]){lines, padded_width, w->channels});
  const View x = view_dense(patches->x + read.begin * w->width.in * w->channels, 4, 3,
                            (int32_t[]){lines, w->width.in, w->channels});
  const int32_t bounds[] = {0, w->width.pad, w->width.pad + w->width.in, padded_width};
  for (int part = 0; part < 3; part++) {
    View to = all;
    view_slice(&to, 1, bounds[part], bounds[part + 1] - bounds[part], 1);
    if (part == 1) {
      copy_view(&to, &x);
    } else {
      zero_view(&to);
    }
  }
  patches->x = padded - read.begin * padded_width * w->channels;
  w->width.in = padded_width;
  w->width.pad = 0;
  return OK;
}

static Status find_patches(Scratch* scratch, const Convolution* conv, const Gemm* product, Patches* patches) {
  const Window* w = &conv->window;
  *patches = (Patches){.window = *w, .x = conv->x, .rows = product->band.end, .width_taps = w->width.taps};
  const int32_t reach = (w->width.out - 1) * w->width.stride + w->width.taps;
  const int32_t padded_width = max_i32(reach, w->width.pad + w->width.in);
  const bool is_padded = padded_width > w->width.in;
  // The bits of a narrow product depend on the length of its runs.
  const bool is_worth_padding = (w->channels < FEW_CHANNELS && padded_width / 4 <= w->width.in) ||
                                (conv->padding_is_data && conv->out_channels <= 2 * NARROW_COLUMNS);
  if (w->width.taps > 1 && w->width.dilation == 1 && product->b.count == 1 && (!is_padded || is_worth_padding)) {
    const Span lines = {product->band.begin / w->width.out, product->band.end / w->width.out};
    if (is_padded) TRY(pad_width(scratch, patches, lines_read(w, lines), padded_width));
    patches->width_taps = 1;
  }
  patches->taps = w->depth.taps * w->height.taps * patches->width_taps;
  const int32_t zero_count = window_taps(w) / patches->taps * w->channels;
  float* zeros = NULL;
  SCRATCH(scratch, zeros, zero_count);
  FILL_ZEROS(zeros, zero_count);
  patches->zeros = zeros;
  patches->interior = window_interior(&patches->window.width);
  return OK;
}

static bool is_pointwise(const WindowAxis* axis) { return axis->taps == 1 && (axis->stride == 1 || axis->out == 1); }

static bool is_unpadded(const WindowAxis* axis) {
  return axis->pad == 0 && axis->in == axis->out + axis->taps - 1 && (axis->dilation == 1 || axis->taps == 1);
}

static bool on_all_axes(const Window* w, bool holds(const WindowAxis*)) {
  return holds(&w->depth) && holds(&w->height) && holds(&w->width);
}

// Makes the patches in the band the product's `a`.
static Status copy_patches(Scratch* scratch, const Patches* patches, Gemm* product) {
  const int32_t run = product->depth / patches->taps;
  const float** runs = NULL;
  float* to = NULL;
  SCRATCH(scratch, runs, 2.0 * TILE_ROWS * patches->taps);
  SCRATCH(scratch, to, (double)(product->band.end - product->band.begin) * product->depth);
  product->a.data = to - product->band.begin * product->depth;
  for (int32_t row = product->band.begin; row < product->band.end; row++) {
    locate_patches(patches, row, runs, (uint32_t*)(runs + TILE_ROWS * patches->taps));
    for (int32_t tap = 0; tap < patches->taps; tap++, to += run)
      copy_bytes(to, runs[TILE_ROWS * tap], run * sizeof(float));
  }
  return OK;
}

static Status convolve_directly(Scratch* scratch, const Convolution* conv, Gemm product, bool is_product) {
  if (is_product && on_all_axes(&conv->window, is_unpadded)) return gemm(scratch, &product);
  Patches patches;
  TRY(find_patches(scratch, conv, &product, &patches));
  if (is_product) {
    TRY(copy_patches(scratch, &patches, &product));
    return gemm(scratch, &product);
  }
  Epilogue epilogue = *conv->epilogue;
  if (epilogue.bias && product.b.count > 1) {
    // The last group's last panel may start at any channel.
    float* bias = NULL;
    SCRATCH(scratch, bias, (double)conv->out_channels + PANEL_COLUMNS);
    copy_bytes(bias, epilogue.bias, conv->out_channels * sizeof(float));
    FILL_ZEROS(bias + conv->out_channels, PANEL_COLUMNS);
    epilogue.bias = bias;
    product.epilogue = &epilogue;
  }
  const LocatedRows rows = {locate_patches, &patches, patches.taps, conv->window.channels / product.b.count};
  return gemm_located(scratch, &product, &rows);
}

static Gemm as_product(const Convolution* conv) {
  const Window* w = &conv->window;
  const int32_t groups = max_i32(1, conv->groups);
  const Span lines = span_or_all(conv->lines, w->batch * w->depth.out * w->height.out);
  return (Gemm){
      .batches = 1,
      .rows = w->batch * window_out_pixels(w),
      .depth = window_taps(w) * (w->channels / groups),
      .columns = conv->out_channels / groups,
      .a = {.data = conv->x, .count = 1},
      .b = {.data = conv->filter,
            .count = groups,
            .is_tensor = true,
            .stride = conv->out_channels,
            .step = groups > 1 ? conv->out_channels / groups : 0,
            .reversed_taps = conv->filter_is_reversed ? window_taps(w) : 0},
      .epilogue = conv->epilogue,
      .out = conv->out,
      .out_stride = conv->out_stride ? conv->out_stride : conv->out_channels,
      .options = conv->options,
      .band = {lines.begin * w->width.out, lines.end * w->width.out},
  };
}

Status convolve(Scratch* scratch, const Convolution* conv) {
  const Window* w = &conv->window;
  Gemm product = as_product(conv);
  if (!w->channels || !w->depth.in || !w->height.in || !w->width.in) {
    product.depth = 0;
    product.columns = conv->out_channels;
    return gemm(scratch, &product);
  }
  // These are products whatever their padding, so that it makes no difference whether the image holds it.
  const bool is_product =
      conv->groups <= 1 && !conv->filter_is_reversed && (window_out_pixels(w) == 1 || on_all_axes(w, is_pointwise));
  void* const mark = scratch_mark(scratch);
  bool done = false;
  const bool has_rivals = !is_product && conv->groups <= 1;
  if (has_rivals) TRY(convolve_planar(scratch, conv, &done));
  if (has_rivals && !done && conv->options & OPTION_WINOGRAD && convolve_winograd(scratch, conv, &done) != OK) {
    // It fails only for memory, of which the direct algorithm needs far less.
    weight_cache_abandon_op();
    done = false;
  }
  TRY(scratch_release(scratch, mark));
  if (!done) TRY(convolve_directly(scratch, conv, product, is_product));
  return scratch_release(scratch, mark);
}

void move_channels_last(float* to, const float* from, int32_t batch, int32_t channels, int32_t pixels) {
  const View planar = view_dense(from, 4, 3, (int32_t[]){batch, channels, pixels});
  const View interleaved = view_permuted(&planar, (int32_t[]){0, 2, 1});
  copy_view_out(to, &interleaved);
}
