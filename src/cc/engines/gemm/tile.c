// XNNPACK's microkernels compute bare products. Ours take over for a bias or a clamp, which they apply in registers
// and without losing NaN, and for matrices of few columns.
#include "engines/gemm/tile.h"

#include <math.h>

// XNNPACK's headers have a function of this name too.
#define round_up xnn_round_up
#include <xnnpack/gemm.h>
#include <xnnpack/igemm.h>
#undef round_up

#include "simd/simd.h"

#if HAS_FMA
#define XNN_GEMM xnn_f32_gemm_ukernel_4x8__wasmrelaxedsimd_fma_loadsplat
#define XNN_IGEMM xnn_f32_igemm_ukernel_4x8__wasmrelaxedsimd_fma_loadsplat
#else
#define XNN_GEMM xnn_f32_gemm_ukernel_4x8__wasmsimd_loadsplat
#define XNN_IGEMM xnn_f32_igemm_ukernel_4x8__wasmsimd_loadsplat
#endif

static const struct xnn_f32_default_params NO_PARAMS;

ALWAYS_INLINE void store_tile(float* out, int32_t out_stride, v128_t sums[TILE_ROWS][2], int32_t rows,
                              int32_t columns) {
  if (columns >= 8 && rows == TILE_ROWS) {
    UNROLL for (int i = 0; i < 2 * TILE_ROWS; i++) {
      wasm_v128_store(out + i / 2 * out_stride + i % 2 * 4, sums[i / 2][i % 2]);
    }
  } else {
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
      if (r >= rows) continue;
      store_lanes(out + r * out_stride, sums[r][0], columns);
      if (columns > 4) store_lanes(out + r * out_stride + 4, sums[r][1], columns - 4);
    }
  }
}

ALWAYS_INLINE void start_sums(v128_t sums[TILE_ROWS][2], const float* bias) {
  UNROLL for (int i = 0; i < 2 * TILE_ROWS; i++) sums[i / 2][i % 2] = wasm_v128_load(bias + i % 2 * 4);
}

ALWAYS_INLINE void clamp_sums(v128_t sums[TILE_ROWS][2], v128_t low, v128_t high) {
  UNROLL for (int i = 0; i < 2 * TILE_ROWS; i++) sums[i / 2][i % 2] = clamp_f32(sums[i / 2][i % 2], low, high);
}

// Returns the end of the weights that it read. It is not unrolled: V8 would hoist the loads and spill the sums.
ALWAYS_INLINE const float* add_products(v128_t sums[TILE_ROWS][2], const float* const* runs, const float* w,
                                        int32_t run) {
  const float* a[TILE_ROWS];
  UNROLL for (int r = 0; r < TILE_ROWS; r++) a[r] = runs[r];
  const float* const w_end = w + 8 * run;
  __builtin_assume(w != w_end);
  NO_UNROLL for (; w != w_end; w += 8) {
    const v128_t w0 = wasm_v128_load(w);
    const v128_t w1 = wasm_v128_load(w + 4);
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
      const v128_t x = wasm_v128_load32_splat(a[r]++);
      sums[r][0] = madd(x, w0, sums[r][0]);
      sums[r][1] = madd(x, w1, sums[r][1]);
    }
  }
  return w;
}

NOINLINE static void wide_tile(const ColumnBlock* block, const float* const* runs, int32_t rows, float* out) {
  const float* w = block->panels;
  const float* const bias = block->epilogue->bias ? block->epilogue->bias + block->column : NULL;
  const float* const* const runs_end = runs + TILE_ROWS * block->packed->taps;
  const int32_t run = block->packed->run;
  const v128_t low = splat(block->epilogue->low);
  const v128_t high = splat(block->epilogue->high);
  const int32_t out_stride = block->out_stride;
  const int32_t columns = block->columns;
  __builtin_assume(runs != runs_end);
  NO_UNROLL for (int32_t column = 0; column < columns; column += 8) {
    v128_t sums[TILE_ROWS][2];
    start_sums(sums, bias ? bias + column : w);
    w += 8;
    NO_UNROLL for (const float* const* tap = runs; tap != runs_end; tap += TILE_ROWS) {
      w = add_products(sums, tap, w, run);
    }
    clamp_sums(sums, low, high);
    store_tile(out + column, out_stride, sums, rows, columns - column);
  }
}

// wide_tile for whole tiles of rows that are a stride apart. On a short depth, a call for each tile would show.
NOINLINE static void wide_rows(const ColumnBlock* block, const float* a, int32_t a_stride, int32_t tiles, float* out) {
  const int32_t run = block->packed->run;
  const int32_t out_stride = block->out_stride;
  const v128_t low = splat(block->epilogue->low);
  const v128_t high = splat(block->epilogue->high);
  const float* const bias = block->epilogue->bias ? block->epilogue->bias + block->column : NULL;
  const int32_t columns = block->columns;
  NO_UNROLL for (; tiles > 0; tiles--, a += TILE_ROWS * a_stride, out += TILE_ROWS * out_stride) {
    const float* w = block->panels;
    NO_UNROLL for (int32_t column = 0; column < columns; column += 8) {
      v128_t sums[TILE_ROWS][2];
      const float* rows[TILE_ROWS];
      UNROLL for (int r = 0; r < TILE_ROWS; r++) rows[r] = a + r * a_stride;
      start_sums(sums, bias ? bias + column : w);
      w = add_products(sums, rows, w + 8, run);
      clamp_sums(sums, low, high);
      store_tile(out + column, out_stride, sums, TILE_ROWS, columns - column);
    }
  }
}

// Lane 0 is the sum of a's lanes, and lane 1 that of b's.
static inline v128_t sum_lanes_of_two(v128_t a, v128_t b) {
  const v128_t halves = wasm_f32x4_add(wasm_i32x4_shuffle(a, b, 0, 4, 1, 5), wasm_i32x4_shuffle(a, b, 2, 6, 3, 7));
  return wasm_f32x4_add(halves, wasm_i64x2_shuffle(halves, halves, 1, 1));
}

NOINLINE static void narrow_tile(const ColumnBlock* block, const float* const* runs, int32_t rows, float* out) {
  const float* w = block->panels;
  const Epilogue* epilogue = block->epilogue;
  const int32_t run = block->packed->run;
  // What follows a run may be NaN, which a weight of zero would not cancel.
  const v128_t in_tail = first_lanes(run % 4);
  for (int32_t column = 0; column < block->columns; column += 2) {
    v128_t sums[TILE_ROWS][2] = {0};
    for (int32_t tap = 0; tap < block->packed->taps; tap++) {
      const float* a[TILE_ROWS];
      UNROLL for (int r = 0; r < TILE_ROWS; r++) a[r] = runs[tap * TILE_ROWS + r];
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

// For a matrix of one tap.
NOINLINE static void integer_tile(const ColumnBlock* block, const float* const* runs, int32_t rows, float* out) {
  const float* w = block->panels;
  for (int32_t left = block->columns; left > 0; left -= 8, out += 8) {
    v128_t sums[TILE_ROWS][2] = {0};
    w += 8;
    NO_UNROLL for (int32_t k = 0; k < block->packed->run; k++, w += 8) {
      UNROLL for (int i = 0; i < 2 * TILE_ROWS; i++) {
        const v128_t product = wasm_i32x4_mul(wasm_v128_load32_splat(runs[i / 2] + k), wasm_v128_load(w + i % 2 * 4));
        sums[i / 2][i % 2] = wasm_i32x4_add(sums[i / 2][i % 2], product);
      }
    }
    store_tile(out, block->out_stride, sums, rows, left);
  }
}

static bool is_bare(const ColumnBlock* block) {
  return !block->packed->narrow && !block->packed->integers && !block->epilogue->bias &&
         block->epilogue->activation == LINEAR;
}

void multiply_tile(const ColumnBlock* block, const float* const* runs, int32_t rows, float* out) {
  const Packed* packed = block->packed;
  if (is_bare(block)) {
    XNN_IGEMM(rows, block->columns, packed->run * sizeof(float), packed->taps * TILE_ROWS * sizeof(void*),
              (const float**)runs, block->panels, out, block->out_stride * sizeof(float), 8 * sizeof(float), 0, NULL,
              &NO_PARAMS);
    return;
  }
  if (packed->integers) {
    integer_tile(block, runs, rows, out);
  } else if (packed->narrow) {
    narrow_tile(block, runs, rows, out);
  } else {
    wide_tile(block, runs, rows, out);
  }
}

static void multiply_piece(const ColumnBlock* block, const float* a, int32_t a_stride, int32_t rows, float* out) {
  const bool bare = is_bare(block);
  int32_t row = 0;
  if (!bare && !block->packed->narrow && !block->packed->integers) {
    wide_rows(block, a, a_stride, rows / TILE_ROWS, out);
    row = rows - rows % TILE_ROWS;
  }
  for (; row < rows; row += TILE_ROWS) {
    const int32_t count = min_i32(TILE_ROWS, rows - row);
    float* tile_out = out + row * block->out_stride;
    if (bare) {
      XNN_GEMM(count, block->columns, block->packed->run * sizeof(float), a + row * a_stride, a_stride * sizeof(float),
               block->panels, tile_out, block->out_stride * sizeof(float), 8 * sizeof(float), &NO_PARAMS);
      continue;
    }
    const float* runs[TILE_ROWS];
    UNROLL for (int r = 0; r < TILE_ROWS; r++) runs[r] = a + (row + min_i32(r, count - 1)) * a_stride;
    multiply_tile(block, runs, count, tile_out);
  }
}

void multiply_rows(const ColumnBlock* block, const float* a, int32_t a_stride, int32_t rows, float* out) {
  const int32_t piece = epilogue_is_clamp(block->epilogue) ? rows : rows_per_piece(block);
  for (int32_t row = 0; row < rows; row += piece) {
    const int32_t count = min_i32(piece, rows - row);
    multiply_piece(block, a + row * a_stride, a_stride, count, out + row * block->out_stride);
    activate_block(block, count, out + row * block->out_stride);
  }
}
