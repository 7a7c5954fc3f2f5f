// A dense convolution as a product whose rows are the patches of the input, read in place through pointers.
#include "kernels/conv/convolution.h"

#include "engines/copy/copy.h"
#include "engines/gemm/gemm.h"
#include "kernels/conv/planar.h"
#include "kernels/conv/winograd/handmade.h"
#include "kernels/conv/winograd/winograd.h"
#include "simd/simd.h"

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
static Status pad_width(Scratch* scratch, Patches* patches, Span read) {
  Window* w = &patches->window;
  const int32_t width = padded_width(&w->width);
  const int32_t lines = read.end - read.begin;
  float* padded = NULL;
  SCRATCH(scratch, padded, (double)lines * width * w->channels);
  const View all = view_dense(padded, 4, 3, (int32_t[]){lines, width, w->channels});
  const View x = view_dense(patches->x + read.begin * w->width.in * w->channels, 4, 3,
                            (int32_t[]){lines, w->width.in, w->channels});
  const int32_t bounds[] = {0, w->width.pad, w->width.pad + w->width.in, width};
  for (int part = 0; part < 3; part++) {
    View to = all;
    view_slice(&to, 1, bounds[part], bounds[part + 1] - bounds[part], 1);
    if (part == 1) {
      copy_view(&to, &x);
    } else {
      zero_view(&to);
    }
  }
  patches->x = padded - read.begin * width * w->channels;
  w->width.in = width;
  w->width.pad = 0;
  return OK;
}

static Status find_patches(Scratch* scratch, const Convolution* conv, const ConvMethod* method, Span rows,
                           Patches* patches) {
  const Window* w = &conv->window;
  *patches =
      (Patches){.window = *w, .x = conv->x, .rows = rows.end, .width_taps = method->joins_width ? 1 : w->width.taps};
  if (method->joins_width && padded_width(&w->width) > w->width.in) {
    TRY(pad_width(scratch, patches, lines_read(w, (Span){rows.begin / w->width.out, rows.end / w->width.out})));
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

static bool is_unpadded(const WindowAxis* axis) {
  return axis->pad == 0 && axis->in == axis->out + axis->taps - 1 && (axis->dilation == 1 || axis->taps == 1);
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

static Gemm product_of(const Convolution* conv, const ConvMethod* method) {
  Gemm product = method->product;
  product.a.data = conv->x;
  product.b.data = conv->filter;
  product.epilogue = conv->epilogue;
  product.out = conv->out;
  return product;
}

static Status convolve_as_product(Scratch* scratch, const Convolution* conv, const ConvMethod* method) {
  Gemm product = product_of(conv, method);
  if (product.depth > 0 && !window_on_all_axes(&conv->window, is_unpadded)) {
    Patches patches;
    TRY(find_patches(scratch, conv, method, product.band, &patches));
    TRY(copy_patches(scratch, &patches, &product));
  }
  return gemm_run(scratch, &product, NULL);
}

Status convolve_patches(Scratch* scratch, const Convolution* conv, const ConvMethod* method) {
  Gemm product = product_of(conv, method);
  const int32_t line_pixels = conv->window.width.out;
  product.band = span_or_all((Span){conv->lines.begin * line_pixels, conv->lines.end * line_pixels}, product.rows);
  void* const mark = scratch_mark(scratch);
  Patches patches;
  TRY(find_patches(scratch, conv, method, product.band, &patches));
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
  TRY(gemm_run(scratch, &product, &(LocatedRows){locate_patches, &patches, conv->window.channels / product.b.count}));
  return scratch_release(scratch, mark);
}

static Status try_winograd(Scratch* scratch, const Convolution* conv, const ConvMethod* method) {
  if (!looks_handmade(conv->filter, method->product.depth * conv->out_channels)) {
    void* const mark = scratch_mark(scratch);
    if (convolve_winograd(scratch, conv, method) == OK) return OK;
    // It fails only for memory, of which the patches need far less.
    weight_cache_abandon_op();
    TRY(scratch_release(scratch, mark));
  }
  return convolve_patches(scratch, conv, method);
}

Status convolve(Scratch* scratch, const Convolution* conv, const ConvMethod* method) {
  switch (method->algorithm) {
    case CONV_PRODUCT:
      return convolve_as_product(scratch, conv, method);
    case CONV_PATCHES:
      return convolve_patches(scratch, conv, method);
    case CONV_PLANAR:
      return convolve_planar(scratch, conv);
    case CONV_WINOGRAD:
      return try_winograd(scratch, conv, method);
    default:
      return convolve_depthwise(scratch, conv);
  }
}

void move_channels_last(float* to, const float* from, int32_t batch, int32_t channels, int32_t pixels) {
  const View planar = view_dense(from, 4, 3, (int32_t[]){batch, channels, pixels});
  const View interleaved = view_permuted(&planar, (int32_t[]){0, 2, 1});
  copy_view_out(to, &interleaved);
}
