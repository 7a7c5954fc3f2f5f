#include "kernels/conv/depthwise/tile.h"

#include "simd/simd.h"

// The columns that a tile of the widest line kernel reads.
#define MAX_REACH 11

typedef enum { ALONG_LINE, SCATTERED, SPLATTED } Inputs;

// A weight is loaded when the first pixel needs it, so that no more are live than there are pixels.
ALWAYS_INLINE void add_row(int pixels, int taps, int stride, v128_t sums[2][TILE_PIXELS], const float* const* row,
                           int32_t channel, const float* w) {
  const float* x[MAX_REACH];
  v128_t factors[MAX_REACH];
  UNROLL for (int half = 0; half < 2; half++) {
    UNROLL for (int i = 0; i < (pixels - 1) * stride + taps; i++) {
      if (half == 0) {
        x[i] = row[i] + channel;
        IN_ORDER(x[i]);
      }
      if (i < taps) factors[i] = wasm_v128_load(w + GROUP_CHANNELS * i + 4 * half);
      const v128_t value = wasm_v128_load(x[i] + 4 * half);
      UNROLL for (int p = 0; p < pixels; p++) {
        const int tap = i - p * stride;
        if (tap < 0 || tap >= taps) continue;
        sums[half][p] = madd(value, factors[tap], sums[half][p]);
        IN_ORDER(sums[half][p]);
      }
    }
  }
}

ALWAYS_INLINE void add_tap(Inputs inputs, v128_t sums[2][TILE_PIXELS], const float* const* tap, int32_t channel,
                           const float* w) {
  const v128_t factors[2] = {wasm_v128_load(w), wasm_v128_load(w + 4)};
  UNROLL for (int p = 0; p < TILE_PIXELS; p++) {
    const float* x = tap[p] + channel;
    const v128_t first = inputs == SPLATTED ? wasm_v128_load32_splat(x) : wasm_v128_load(x);
    sums[0][p] = madd(first, factors[0], sums[0][p]);
    sums[1][p] = madd(inputs == SPLATTED ? first : wasm_v128_load(x + 4), factors[1], sums[1][p]);
    IN_ORDER(sums[1][p]);
  }
}

// The first five arguments are constants. With `rows` 0, the filter gives them.
ALWAYS_INLINE void convolve_tiles(Inputs inputs, int pixels, int rows, int taps, int stride, const TileFilter* filter,
                                  const float* const* table, int32_t tiles, int32_t stored, float* out) {
  const TileFilter f = *filter;
  const v128_t low = splat(f.low);
  const v128_t high = splat(f.high);
  const int32_t last = f.channels - GROUP_CHANNELS;
  // Pixels that are not wanted land on the last that is, before it does.
  int32_t places[TILE_PIXELS];
  UNROLL for (int p = 0; p < pixels; p++) places[p] = p == 0 ? 0 : min_i32(p, stored - 1) * f.out_step;
  do {
    const float* w = f.weights;
    NO_UNROLL for (int32_t c = 0;; c = min_i32(c + GROUP_CHANNELS, last)) {
      v128_t sums[2][TILE_PIXELS];
      UNROLL for (int i = 0; i < 2 * pixels; i++) sums[i % 2][i / 2] = wasm_v128_load(f.bias + c + i % 2 * 4);
      const float* const* entry = table;
      if (inputs != ALONG_LINE) {
        const int32_t channel = inputs == SPLATTED ? c / f.multiplier : c;
        NO_UNROLL do {
          add_tap(inputs, sums, entry, channel, w);
          w += GROUP_CHANNELS;
        }
        while ((entry += TILE_PIXELS) != table + TILE_PIXELS * f.taps);
      } else if (rows == 0) {
        NO_UNROLL do {
          add_row(pixels, taps, stride, sums, entry, c, w);
          w += GROUP_CHANNELS * taps;
        }
        while ((entry += TABLE_COLUMNS) != table + TABLE_COLUMNS * f.rows);
      } else {
        UNROLL for (int row = 0; row < rows; row++) {
          add_row(pixels, taps, stride, sums, table + row * TABLE_COLUMNS, c, w + row * GROUP_CHANNELS * taps);
        }
        w += rows * GROUP_CHANNELS * taps;
      }
      UNROLL for (int p = pixels - 1; p >= 0; p--) {
        float* to = out + c + places[p];
        wasm_v128_store(to, clamp_f32(sums[0][p], low, high));
        wasm_v128_store(to + 4, clamp_f32(sums[1][p], low, high));
      }
      if (c == last) break;
    }
    table += pixels * stride;
    out += pixels * f.out_step;
  } while (inputs == ALONG_LINE && --tiles > 0);
}

#define TILES(name, ...)                                                                                        \
  NOINLINE static void name(const TileFilter* filter, const float* const* table, int32_t tiles, int32_t pixels, \
                            float* out) {                                                                       \
    convolve_tiles(__VA_ARGS__, filter, table, tiles, pixels, out);                                             \
  }

TILES(square3, ALONG_LINE, 4, 3, 3, 1)
TILES(square3_narrow, ALONG_LINE, 3, 3, 3, 1)
TILES(square3_stride2, ALONG_LINE, 4, 3, 3, 2)
TILES(square3_stride2_narrow, ALONG_LINE, 3, 3, 3, 2)
TILES(wide5, ALONG_LINE, 4, 0, 5, 1)
TILES(wide5_narrow, ALONG_LINE, 3, 0, 5, 1)
TILES(wide5_stride2, ALONG_LINE, 4, 0, 5, 2)
TILES(wide7, ALONG_LINE, 4, 0, 7, 1)
TILES(scattered, SCATTERED, 4, 0, 0, 0)
TILES(splatted, SPLATTED, 4, 0, 0, 0)

// For fewer channels than a group has.
NOINLINE static void scattered_few(const TileFilter* filter, const float* const* table, UNUSED int32_t tiles,
                                   int32_t pixels, float* out) {
  for (int32_t c = 0; c < filter->channels; c += 4) {
    NO_UNROLL for (int32_t p = 0; p < pixels; p++) {
      v128_t sum = wasm_v128_load(filter->bias + c);
      NO_UNROLL for (int32_t tap = 0; tap < filter->taps; tap++) {
        const v128_t factor = wasm_v128_load(filter->weights + GROUP_CHANNELS * tap + c);
        sum = madd(wasm_v128_load(table[TILE_PIXELS * tap + p] + c), factor, sum);
      }
      sum = clamp_f32(sum, splat(filter->low), splat(filter->high));
      store_lanes(out + p * filter->out_step + c, sum, filter->channels - c);
    }
  }
}

const LineKernels* line_kernels(int32_t rows, int32_t columns, int32_t stride) {
  static const LineKernels SQUARE3[] = {{square3, square3_narrow}, {square3_stride2, square3_stride2_narrow}};
  static const LineKernels WIDE5[] = {{wide5, wide5_narrow}, {wide5_stride2, NULL}};
  static const LineKernels WIDE7 = {wide7, NULL};
  if (stride > 2 || rows > MAX_TABLE_ROWS) return NULL;
  if (columns == 3 && rows == 3) return &SQUARE3[stride - 1];
  if (columns == 5) return &WIDE5[stride - 1];
  return columns == 7 && stride == 1 ? &WIDE7 : NULL;
}

DepthwiseTiles* scattered_kernel(const TileFilter* filter) {
  return filter->multiplier > 1 ? splatted : filter->channels < GROUP_CHANNELS ? scattered_few : scattered;
}
