// The common small pools. They slide along a row with 16 channels in registers, and fold each input column once.
#include "kernels/pool/pool.h"
#include "simd/simd_math.h"

#define VECTORS 4
#define GROUP (4 * VECTORS)

typedef struct {
  v128_t lanes[VECTORS];
} Column;

// For a maximum, `a` must not be NaN.
ALWAYS_INLINE v128_t combine(bool averages, v128_t a, v128_t b) {
  return averages ? wasm_f32x4_add(a, b) : wasm_f32x4_pmax(a, b);
}

// The fold of the `taps` rows at one pixel, which may be padding.
ALWAYS_INLINE Column fold_column(bool averages, int taps, v128_t identity, const float* const rows[3], int32_t pixel,
                                 int32_t width, int32_t channels) {
  Column column = {{identity, identity, identity, identity}};
  if (__builtin_expect((uint32_t)pixel >= (uint32_t)width, 0)) return column;
  UNROLL for (int row = 0; row < taps; row++) {
    UNROLL for (int i = 0; i < VECTORS; i++) {
      const v128_t x = wasm_v128_load(rows[row] + pixel * channels + 4 * i);
      column.lanes[i] = averages && row == 0 ? x : combine(averages, column.lanes[i], x);
    }
  }
  return column;
}

ALWAYS_INLINE Column combine_columns(bool averages, Column a, Column b) {
  UNROLL for (int i = 0; i < VECTORS; i++) a.lanes[i] = combine(averages, a.lanes[i], b.lanes[i]);
  return a;
}

// Writes one group of channels for the outputs `pixels`. `out` and `rows` point at that group in pixel 0.
ALWAYS_INLINE void slide(bool averages, int taps, int stride, const WindowAxis* width, int32_t channels, Span pixels,
                         float* out, const float* const rows[3], int32_t row_count, v128_t identity) {
#define COLUMN(pixel) fold_column(averages, taps, identity, rows, pixel, width->in, channels)
  int32_t origin = pixels.begin * stride - width->pad;
  const float whole_scale = 1.0F / (float)(row_count * taps);
  // The columns that the last window shares with this one: their fold, and the later of them.
  Column shared = COLUMN(origin);
  Column last = COLUMN(origin + 1);
  if (stride == 1) shared = combine_columns(averages, shared, last);
  out += pixels.begin * channels;
  NO_UNROLL for (int32_t pixel = pixels.begin; pixel < pixels.end; pixel++, origin += stride, out += channels) {
    if (taps == 2) shared = COLUMN(origin);
    if (taps == 3 && stride == 2) shared = combine_columns(averages, shared, COLUMN(origin + 1));
    const Column next = COLUMN(origin + taps - 1);
    const Column fold = combine_columns(averages, shared, next);
    shared = stride == 1 ? combine_columns(averages, last, next) : next;
    last = next;

    float scale = whole_scale;
    if (averages && __builtin_expect(origin < 0 || origin + taps > width->in, 0)) {
      scale = 1.0F / (float)max_i32(1, row_count * span_length(pool_span(width, pixel)));
    }
    UNROLL for (int i = 0; i < VECTORS; i++) {
      wasm_v128_store(out + 4 * i, averages ? wasm_f32x4_mul(fold.lanes[i], splat(scale)) : fold.lanes[i]);
    }
  }
#undef COLUMN
}

ALWAYS_INLINE void slide_row(bool averages, int taps, int stride, const Window* window, float* out,
                             const float* const rows[3], int32_t row_count) {
  const WindowAxis width = window->width;
  const int32_t channels = window->channels;
  const v128_t identity = averages ? splat(0) : FLOATS(-INFINITY_F32);
  // Short slides read memory nearly in order, and long ones share the most columns.
  const int32_t slide_length = stride == 1 ? 64 : 4;
  for (int32_t begin = 0; begin < width.out; begin += slide_length) {
    const Span pixels = {begin, min_i32(width.out, begin + slide_length)};
    for (int32_t group = 0; group < channels; group += GROUP) {
      // The last group overlaps the one before it.
      const int32_t first = min_i32(group, channels - GROUP);
      const float* const group_rows[3] = {rows[0] + first, rows[1] + first, rows[2] + first};
      slide(averages, taps, stride, &width, channels, pixels, out + first, group_rows, row_count, identity);
    }
  }
}

#define SLIDING(name, averages, taps, stride)                                                         \
  static void name(const Window* window, float* out, const float* const rows[3], int32_t row_count) { \
    slide_row(averages, taps, stride, window, out, rows, row_count);                                  \
  }

SLIDING(average_2_by_2, true, 2, 2)
SLIDING(average_3_by_1, true, 3, 1)
SLIDING(average_3_by_2, true, 3, 2)
SLIDING(max_2_by_2, false, 2, 2)
SLIDING(max_3_by_1, false, 3, 1)
SLIDING(max_3_by_2, false, 3, 2)

SlidingPool* find_sliding_pool(const Window* window, bool averages) {
  const int32_t taps = window->width.taps;
  const int32_t stride = window->width.stride;
  if (window->spatial_rank != 2 || window->channels < GROUP || window->height.taps > taps) return NULL;
  if (taps == 2 && stride == 2) return averages ? average_2_by_2 : max_2_by_2;
  if (taps == 3 && stride == 1) return averages ? average_3_by_1 : max_3_by_1;
  if (taps == 3 && stride == 2) return averages ? average_3_by_2 : max_3_by_2;
  return NULL;
}
