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

// One step of one row. Whole numbers take both products first, which spreads them better over the processor's units.
ALWAYS_INLINE void add_step(Values values, v128_t x, const v128_t panel[2], v128_t sums[2]) {
  v128_t products[2];
  UNROLL for (int half = 0; half < 2 && values != FLOATS; half++) {
    products[half] = values == PAIRS ? wasm_i32x4_dot_i16x8(x, panel[half]) : wasm_i32x4_mul(x, panel[half]);
    IN_ORDER(products[half]);
  }
  UNROLL for (int half = 0; half < 2; half++) {
    sums[half] = values == FLOATS ? madd(x, panel[half], sums[half]) : wasm_i32x4_add(sums[half], products[half]);
    IN_ORDER(sums[half]);
  }
}

// The test after each step serves a depth that is no multiple of `steps`. It also keeps the V8 of Node 22 and older
// from moving all loads to the top, which would spill the sums. Those get no tall tile, and pairs come in fours.
ALWAYS_INLINE void add_products(Values values, int rows, int steps, Sums sums, const float* const* runs, const float* w,
                                int32_t left) {
  const float* a[TALL_ROWS];
  UNROLL for (int r = 0; r < rows; r++) a[r] = runs[r];
  NO_UNROLL for (;;) {
    UNROLL for (int step = 0; step < steps; step++) {
      const v128_t panel[2] = {wasm_v128_load(w + 8 * step), wasm_v128_load(w + 8 * step + 4)};
      UNROLL for (int r = 0; r < rows; r++) add_step(values, splat_from(a[r] + step), panel, sums[r]);
      if ((values != PAIRS || rows == TILE_ROWS || step % 4 == 3) && left == step + 1) return;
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

ALWAYS_INLINE void clamp_sums(int rows, Sums sums, const TileCall* call) {
  if (!call->clamps) return;
  UNROLL for (int i = 0; i < 2 * rows; i++) sums[i / 2][i % 2] = clamp_f32(sums[i / 2][i % 2], call->low, call->high);
}

ALWAYS_INLINE void store_sums(int rows, Sums sums, float* out, int32_t stride) {
  UNROLL for (int r = 0; r < rows; r++, out += stride) {
    OPAQUE(out);
    UNROLL for (int half = 0; half < 2; half++) wasm_v128_store(out + 4 * half, sums[r][half]);
  }
}

// Scales a section's whole numbers and adds what went before. No multiply-add, so that both binaries agree.
ALWAYS_INLINE v128_t add_scaled(v128_t sum, v128_t row_scale, v128_t column_scales, const float* before) {
  const v128_t scaled = wasm_f32x4_mul(wasm_f32x4_convert_i32x4(sum), row_scale);
  return wasm_f32x4_add(wasm_f32x4_mul(scaled, column_scales), wasm_v128_load(before));
}

// One tile times the panel at `w`. Returns the panel's end.
ALWAYS_INLINE const float* multiply_panel(Values values, int rows, const TileCall* call, const float* const* tap,
                                          const float* w, const float* bias, float* out) {
  Sums sums;
  UNROLL for (int i = 0; i < 2 * rows; i++) sums[i / 2][i % 2] = wasm_v128_load(bias + i % 2 * 4);
  w += 8;
  NO_UNROLL for (int32_t taps = call->taps;; tap += call->pitch) {
    add_products(values, rows, values == FLOATS ? STEPS : 1, sums, tap, w, call->run);
    w += 8 * call->run;
    if (--taps == 0) break;
  }
  if (values == FLOATS) clamp_sums(rows, sums, call);
  store_sums(rows, sums, out, call->out_stride);
  return w;
}

// Between sections the sums wait in `out`.
ALWAYS_INLINE const float* multiply_rounded_panel(int rows, const TileCall* call, const float* const* tap,
                                                  const float* w, const float* before, float* out) {
  NO_UNROLL for (int32_t taps = call->taps, stride = 0;; tap += call->pitch, before = out, stride = call->out_stride) {
    Sums sums = {0};
    add_products(PAIRS, rows, STEPS, sums, tap, w + 8, call->run);
    const v128_t scales[2] = {wasm_v128_load(w), wasm_v128_load(w + 4)};
    UNROLL for (int r = 0; r < rows; r++, before += stride) {
      const v128_t scale = wasm_v128_load32_splat(tap[r] - ROUNDED_HEADER);
      OPAQUE(before);
      UNROLL for (int half = 0; half < 2; half++) {
        sums[r][half] = add_scaled(sums[r][half], scale, scales[half], before + 4 * half);
        IN_ORDER(sums[r][half]);
      }
    }
    w += 8 + 8 * call->run;
    if (--taps == 0) clamp_sums(rows, sums, call);
    store_sums(rows, sums, out, call->out_stride);
    if (taps == 0) return w;
  }
}

ALWAYS_INLINE void multiply_tiles(Values values, int rows, const TileCall* call) {
  NO_UNROLL for (int32_t row = 0; row < rows * call->tiles; row += rows) {
    const float* w = call->panels;
    const float* bias = call->bias;
    float* out = call->out + row * call->out_stride;
    const float* const end = out + 8 * call->panel_count;
    NO_UNROLL do {
      w = values == PAIRS ? multiply_rounded_panel(rows, call, call->runs + row, w, bias, out)
                          : multiply_panel(values, rows, call, call->runs + row, w, bias, out);
      bias += call->bias_step;
      out += 8;
    }
    while (out != end);
  }
}

void short_tiles(const TileCall* call) { multiply_tiles(FLOATS, TILE_ROWS, call); }
void tall_tiles(const TileCall* call) { multiply_tiles(FLOATS, TALL_ROWS, call); }
void rounded_tiles(const TileCall* call) { multiply_tiles(PAIRS, TILE_ROWS, call); }
void rounded_tall_tiles(const TileCall* call) { multiply_tiles(PAIRS, ROUNDED_TALL_ROWS, call); }
void integer_tiles(const TileCall* call) { multiply_tiles(INTEGERS, TILE_ROWS, call); }

void bare_tall_tiles(const TileCall* call) {
  static const struct xnn_f32_default_params NO_PARAMS;
  for (int32_t row = 0; row < TALL_ROWS * call->tiles; row += TALL_ROWS) {
    XNN_TALL_TILE(TALL_ROWS, 8 * call->panel_count, call->run * sizeof(float), TALL_ROWS * sizeof(void*),
                  (const float**)call->runs + row, call->panels, call->out + row * call->out_stride,
                  call->out_stride * sizeof(float), 8 * sizeof(float), 0, NULL, &NO_PARAMS);
  }
}

// One row times ROW_PANELS panels from `first` on. Those past the last repeat it.
ALWAYS_INLINE void multiply_row(Values values, const TileCall* call, int32_t row, int32_t first) {
  _Alignas(16) float results[8 * ROW_PANELS];
  const float* panels[ROW_PANELS];
  NO_UNROLL for (int p = 0; p < ROW_PANELS; p++) {
    const int32_t panel = min_i32(first + p, call->panel_count - 1);
    panels[p] = call->panels + panel * call->panel_floats + 8;
    __builtin_memcpy(results + 8 * p, call->bias + panel * call->bias_step, 8 * sizeof(float));
  }
  for (int32_t tap = 0, offset = 0; tap < call->taps; tap++, offset += 8 * call->run + (values == PAIRS ? 8 : 0)) {
    const float* const start = call->runs[tap * call->pitch + row];
    const float* const end = start + call->run;
    const float* w[ROW_PANELS];
    Sums sums = {0};
    UNROLL for (int p = 0; p < ROW_PANELS; p++) w[p] = panels[p] + offset;
    UNROLL for (int i = 0; i < 2 * ROW_PANELS && values == FLOATS; i++) sums[i / 2][i % 2] =
        wasm_v128_load(results + 4 * i);
    NO_UNROLL for (const float* a = start; a != end; a++) {
      const v128_t x = wasm_v128_load32_splat(a);
      UNROLL for (int p = 0; p < ROW_PANELS; p++) {
        add_step(values, x, (v128_t[]){wasm_v128_load(w[p]), wasm_v128_load(w[p] + 4)}, sums[p]);
        w[p] += 8;
        OPAQUE(w[p]);
      }
    }
    UNROLL for (int i = 0; i < 2 * ROW_PANELS && values == PAIRS; i++) {
      const v128_t scales = wasm_v128_load(panels[i / 2] + offset - 8 + i % 2 * 4);
      sums[i / 2][i % 2] =
          add_scaled(sums[i / 2][i % 2], wasm_v128_load32_splat(start - ROUNDED_HEADER), scales, results + 4 * i);
    }
    store_sums(ROW_PANELS, sums, results, 8);
  }
  NO_UNROLL for (int32_t i = 0; i < 8 * min_i32(ROW_PANELS, call->panel_count - first); i += 4) {
    wasm_v128_store(call->out + row * call->out_stride + 8 * first + i,
                    clamp_f32(wasm_v128_load(results + i), call->low, call->high));
  }
}

ALWAYS_INLINE void multiply_each_row(Values values, const TileCall* call) {
  for (int32_t panel = 0; panel < call->panel_count; panel += ROW_PANELS) {
    for (int32_t row = 0; row < call->tiles; row++) multiply_row(values, call, row, panel);
  }
}

void single_rows(const TileCall* call) { multiply_each_row(FLOATS, call); }
void rounded_rows(const TileCall* call) { multiply_each_row(PAIRS, call); }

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
