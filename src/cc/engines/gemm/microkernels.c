#include "engines/gemm/microkernels.h"

// XNNPACK's headers have a function of this name too.
#define round_up xnn_round_up
#include <xnnpack/igemm.h>
#undef round_up

#include "engines/gemm/rounded.h"

#if HAS_FMA
#define XNN_TALL_TILE xnn_f32_igemm_ukernel_6x8__wasmrelaxedsimd_fma_splat
#else
#define XNN_TALL_TILE xnn_f32_igemm_ukernel_5x8__wasmsimd_splat
#endif

// The steps of depth that share one advance of the pointers.
#define STEPS 8

typedef enum { FLOATS, PAIRS, INTEGERS } Values;

// Two vectors for each row of a tile, or for each panel of a single row.
typedef v128_t Sums[TALL_ROWS][2];

ALWAYS_INLINE v128_t add_product(Values values, v128_t x, v128_t w, v128_t sum) {
  if (values == FLOATS) return madd(x, w, sum);
  return wasm_i32x4_add(sum, values == PAIRS ? wasm_i32x4_dot_i16x8(x, w) : wasm_i32x4_mul(x, w));
}

// The test after each step serves a depth that is no multiple of `steps`. It also keeps the V8 of Node 22 and older
// from moving all loads to the top, which would spill the sums.
ALWAYS_INLINE void add_products(Values values, int rows, int steps, Sums sums, const float* const* runs, const float* w,
                                int32_t left) {
  const float* a[TALL_ROWS];
  UNROLL for (int r = 0; r < rows; r++) a[r] = runs[r];
  NO_UNROLL for (;;) {
    UNROLL for (int step = 0; step < steps; step++) {
      const v128_t panel[2] = {wasm_v128_load(w + 8 * step), wasm_v128_load(w + 8 * step + 4)};
      UNROLL for (int r = 0; r < rows; r++) {
        const v128_t x = wasm_v128_load32_splat(a[r] + step);
        UNROLL for (int half = 0; half < 2; half++) {
          sums[r][half] = add_product(values, x, panel[half], sums[r][half]);
          IN_ORDER(sums[r][half]);
        }
      }
      if (left == step + 1) return;
    }
    left -= steps;
    w += 8 * steps;
    OPAQUE(left);
    OPAQUE(w);
    UNROLL for (int r = 0; r < rows; r++) {
      a[r] += steps;
      OPAQUE(a[r]);
    }
  }
}

ALWAYS_INLINE void clamp_sums(int rows, Sums sums, const Epilogue* epilogue) {
  const v128_t low = splat(epilogue->low);
  const v128_t high = splat(epilogue->high);
  UNROLL for (int i = 0; i < 2 * rows; i++) sums[i / 2][i % 2] = clamp_f32(sums[i / 2][i % 2], low, high);
}

ALWAYS_INLINE void store_sums(int rows, Sums sums, float* out, int32_t stride) {
  UNROLL for (int r = 0; r < rows; r++, out += stride) {
    OPAQUE(out);
    UNROLL for (int half = 0; half < 2; half++) wasm_v128_store(out + 4 * half, sums[r][half]);
  }
}

// Copies the first `columns` of rows that are `width` long, from where a microkernel has left its last results.
NOINLINE static void store_edge(float* out, int32_t stride, const float* edge, int32_t width, int32_t rows,
                                int32_t columns) {
  NO_UNROLL for (; rows > 0; rows--, out += stride, edge += width) {
    NO_UNROLL for (int32_t i = 0; i < columns; i += 4) store_lanes(out + i, wasm_v128_load(edge + i), columns - i);
  }
}

// A panel's header holds zeros.
static inline const float* bias_or_zeros(const ColumnBlock* block, int32_t column, const float* header) {
  return block->epilogue->bias ? block->epilogue->bias + block->column + column : header;
}

ALWAYS_INLINE void wide_tile(int rows, const ColumnBlock* block, const float* const* runs, int32_t pitch, float* out) {
  _Alignas(16) float edge[TALL_ROWS * 8];
  const float* w = block->panels;
  const int32_t run = block->packed->run;
  const int32_t columns = block->columns;
  const bool clamps = has_bounds(block->epilogue);
  int32_t column = 0;
  NO_UNROLL do {
    Sums sums;
    const float* bias = bias_or_zeros(block, column, w);
    UNROLL for (int i = 0; i < 2 * rows; i++) sums[i / 2][i % 2] = wasm_v128_load(bias + i % 2 * 4);
    w += 8;
    const float* const* tap = runs;
    int32_t taps = block->packed->taps;
    NO_UNROLL do {
      add_products(FLOATS, rows, STEPS, sums, tap, w, run);
      w += 8 * run;
      tap += pitch;
    }
    while (--taps);
    if (clamps) clamp_sums(rows, sums, block->epilogue);
    if (columns - column < 8) {
      store_sums(rows, sums, edge, 8);
      store_edge(out + column, block->out_stride, edge, 8, rows, columns - column);
      return;
    }
    store_sums(rows, sums, out + column, block->out_stride);
    column += 8;
  }
  while (column < columns);
}

void short_tile(const ColumnBlock* block, const float* const* runs, int32_t pitch, float* out) {
  wide_tile(TILE_ROWS, block, runs, pitch, out);
}

void tall_tile(const ColumnBlock* block, const float* const* runs, int32_t pitch, float* out) {
  wide_tile(TALL_ROWS, block, runs, pitch, out);
}

void bare_tall_tile(const ColumnBlock* block, const float* const* runs, UNUSED int32_t pitch, float* out) {
  static const struct xnn_f32_default_params NO_PARAMS;
  XNN_TALL_TILE(TALL_ROWS, block->columns, block->packed->run * sizeof(float), TALL_ROWS * sizeof(void*),
                (const float**)runs, block->panels, out, block->out_stride * sizeof(float), 8 * sizeof(float), 0, NULL,
                &NO_PARAMS);
}

// Scales a slice's whole numbers and adds what went before. No multiply-add, so that both binaries agree.
ALWAYS_INLINE v128_t add_scaled(v128_t sum, v128_t row_scale, const float* column_scales, v128_t before) {
  const v128_t scaled = wasm_f32x4_mul(wasm_f32x4_convert_i32x4(sum), row_scale);
  return wasm_f32x4_add(wasm_f32x4_mul(scaled, wasm_v128_load(column_scales)), before);
}

void rounded_tile(const ColumnBlock* block, const float* const* runs, int32_t pitch, float* out) {
  static const float ZEROS[8];
  _Alignas(16) float edge[TILE_ROWS * 8];
  const float* w = block->panels;
  const int32_t run = block->packed->run;
  const bool clamps = has_bounds(block->epilogue);
  int32_t column = 0;
  NO_UNROLL do {
    // Between slices the sums wait in `edge`.
    const float* before = bias_or_zeros(block, column, ZEROS);
    int32_t before_stride = 0;
    const float* const* tap = runs;
    NO_UNROLL for (int32_t taps = block->packed->taps;; tap += pitch, before = edge, before_stride = 8) {
      Sums sums = {0};
      add_products(PAIRS, TILE_ROWS, STEPS, sums, tap, w + 8, run);
      UNROLL for (int r = 0; r < TILE_ROWS; r++, before += before_stride) {
        const v128_t scale = wasm_v128_load32_splat(tap[r] - ROUNDED_HEADER);
        UNROLL for (int half = 0; half < 2; half++) {
          sums[r][half] = add_scaled(sums[r][half], scale, w + 4 * half, wasm_v128_load(before + 4 * half));
        }
      }
      w += 8 + 8 * run;
      if (--taps == 0 && clamps) clamp_sums(TILE_ROWS, sums, block->epilogue);
      const bool is_final = taps == 0 && block->columns - column >= 8;
      store_sums(TILE_ROWS, sums, is_final ? out + column : edge, is_final ? block->out_stride : 8);
      if (taps == 0) break;
    }
    column += 8;
  }
  while (column < block->columns);
  if (column > block->columns) store_edge(out + column - 8, block->out_stride, edge, 8, TILE_ROWS, block->columns % 8);
}

// Panels past the block's last repeat that one.
ALWAYS_INLINE void one_row(Values values, const ColumnBlock* block, const float* const* runs, int32_t pitch,
                           float* out) {
  enum { PANELS = ROW_COLUMNS / 8 };
  _Alignas(16) float results[ROW_COLUMNS];
  const Packed* packed = block->packed;
  const size_t panel_floats = (size_t)packed_panel_floats(packed);
  for (int32_t column = 0; column < block->columns; column += ROW_COLUMNS) {
    const float* w[PANELS];
    UNROLL for (int p = 0; p < PANELS; p++) {
      const int32_t panel = min_i32(column / 8 + p, (block->columns - 1) / 8);
      w[p] = block->panels + panel * panel_floats;
      UNROLL for (int half = 0; half < 2; half++) {
        const float* bias = block->epilogue->bias;
        wasm_v128_store(results + 8 * p + 4 * half,
                        bias ? wasm_v128_load(bias + block->column + 8 * panel + 4 * half) : splat(0));
      }
    }
    for (int32_t tap = 0; tap < packed->taps; tap++) {
      const float* const start = runs[tap * pitch];
      Sums sums = {0};
      UNROLL for (int i = 0; i < 2 * PANELS && values == FLOATS; i++) sums[i / 2][i % 2] =
          wasm_v128_load(results + 4 * i);
      UNROLL for (int p = 0; p < PANELS; p++) w[p] += values == PAIRS || tap == 0 ? 8 : 0;
      const float* a = start;
      NO_UNROLL do {
        const v128_t x = wasm_v128_load32_splat(a++);
        UNROLL for (int p = 0; p < PANELS; p++) {
          UNROLL for (int half = 0; half < 2; half++) {
            sums[p][half] = add_product(values, x, wasm_v128_load(w[p] + 4 * half), sums[p][half]);
            IN_ORDER(sums[p][half]);
          }
          w[p] += 8;
          OPAQUE(w[p]);
        }
      }
      while (a != start + packed->run);
      UNROLL for (int i = 0; i < 2 * PANELS && values == PAIRS; i++) {
        sums[i / 2][i % 2] = add_scaled(sums[i / 2][i % 2], wasm_v128_load32_splat(start - ROUNDED_HEADER),
                                        w[i / 2] - 8 * packed->run - 8 + i % 2 * 4, wasm_v128_load(results + 4 * i));
      }
      if (tap == packed->taps - 1) clamp_sums(PANELS, sums, block->epilogue);
      store_sums(PANELS, sums, results, 8);
    }
    store_edge(out + column, 0, results, 0, 1, min_i32(ROW_COLUMNS, block->columns - column));
  }
}

void single_row(const ColumnBlock* block, const float* const* runs, int32_t pitch, float* out) {
  one_row(FLOATS, block, runs, pitch, out);
}

void rounded_row(const ColumnBlock* block, const float* const* runs, int32_t pitch, float* out) {
  one_row(PAIRS, block, runs, pitch, out);
}

void integer_tile(const ColumnBlock* block, const float* const* runs, UNUSED int32_t pitch, int32_t rows, float* out) {
  _Alignas(16) float edge[TILE_ROWS * 8];
  const float* a[TILE_ROWS];
  UNROLL for (int r = 0; r < TILE_ROWS; r++) a[r] = runs[min_i32(r, rows - 1)];
  const float* w = block->panels;
  for (int32_t column = 0; column < block->columns; column += 8, w += 8 + 8 * block->packed->run) {
    Sums sums = {0};
    add_products(INTEGERS, TILE_ROWS, 1, sums, a, w + 8, block->packed->run);
    store_sums(TILE_ROWS, sums, edge, 8);
    store_edge(out + column, block->out_stride, edge, 8, rows, min_i32(8, block->columns - column));
  }
}

// Lane 0 is the sum of a's lanes, and lane 1 that of b's.
static inline v128_t sum_lanes_of_two(v128_t a, v128_t b) {
  const v128_t halves = wasm_f32x4_add(wasm_i32x4_shuffle(a, b, 0, 4, 1, 5), wasm_i32x4_shuffle(a, b, 2, 6, 3, 7));
  return wasm_f32x4_add(halves, wasm_i64x2_shuffle(halves, halves, 1, 1));
}

void narrow_tile(const ColumnBlock* block, const float* const* runs, int32_t pitch, int32_t rows, float* out) {
  const float* w = block->panels;
  const Epilogue* epilogue = block->epilogue;
  const int32_t run = block->packed->run;
  // What follows a run may be NaN, which a weight of zero would not cancel.
  const v128_t in_tail = first_lanes(run % 4);
  for (int32_t column = 0; column < block->columns; column += 2) {
    v128_t sums[TILE_ROWS][2] = {0};
    for (int32_t tap = 0; tap < block->packed->taps; tap++) {
      const float* a[TILE_ROWS];
      UNROLL for (int r = 0; r < TILE_ROWS; r++) a[r] = runs[tap * pitch + min_i32(r, rows - 1)];
      NO_UNROLL for (const float* const w_end = w + run / 4 * 8; w != w_end; w += 8) {
        UNROLL for (int r = 0; r < TILE_ROWS; r++) {
          const v128_t x = wasm_v128_load(a[r]);
          a[r] += 4;
          sums[r][0] = madd(x, wasm_v128_load(w), sums[r][0]);
          sums[r][1] = madd(x, wasm_v128_load(w + 4), sums[r][1]);
        }
      }
      if (run % 4 == 0) continue;
      UNROLL for (int r = 0; r < TILE_ROWS; r++) {
        const v128_t x = wasm_v128_and(in_tail, wasm_v128_load(a[r]));
        sums[r][0] = madd(x, wasm_v128_load(w), sums[r][0]);
        sums[r][1] = madd(x, wasm_v128_load(w + 4), sums[r][1]);
      }
      w += 8;
    }
    const v128_t bias = epilogue->bias ? wasm_v128_load64_zero(epilogue->bias + block->column + column) : splat(0);
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
      if (r >= rows) continue;
      const v128_t sum = wasm_f32x4_add(sum_lanes_of_two(sums[r][0], sums[r][1]), bias);
      store_lanes(out + r * block->out_stride + column, clamp_f32(sum, splat(epilogue->low), splat(epilogue->high)),
                  min_i32(2, block->columns - column));
    }
  }
}
