#include "engines/gemm/byte_formats.h"

// XNNPACK's headers have a function of this name too.
#define round_up xnn_round_up
#include <xnnpack/gemm.h>
#undef round_up

#include "base/options.h"
#include "engines/gemm/lanes.h"
#include "engines/gemm/tile.h"

// The steps of depth that share one advance of the pointers.
#define STEPS 8

// Loaded, since V8 would build a constant anew at each use.
static volatile const int16_t ONE = 1;

// How a word of a row meets a word of weights.
typedef enum {
  DOT_PAIRS,        // as two int16
  DOT_SMALL_QUADS,  // as four bytes, whose products are added in pairs in 16 bits
  DOT_QUADS,        // as four bytes, in one instruction that also adds to the sums
} Dot;

// The sums of a word of the row with four columns.
ALWAYS_INLINE v128_t dot_words(UNUSED Dot dot, v128_t x, v128_t weights, UNUSED v128_t ones) {
#if HAS_FMA
  if (dot == DOT_QUADS) return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(weights, x, splat(0));
  if (dot == DOT_SMALL_QUADS) return wasm_i32x4_dot_i16x8(wasm_i16x8_relaxed_dot_i8x16_i7x16(weights, x), ones);
#endif
  return wasm_i32x4_dot_i16x8(x, weights);
}

// Our microkernel. It always takes whole tiles and panels. The test after each step keeps an older V8 from spilling.
ALWAYS_INLINE void multiply_panels(Dot dot, int rows, size_t columns, size_t depth, const int8_t* first_row,
                                   size_t a_stride, const char* w, float* out, size_t out_stride,
                                   const RowParameters* parameters) {
  const bool quads = dot != DOT_PAIRS;
  const int step_depth = quads ? 4 : 2;
  const v128_t ones = wasm_i16x8_splat(ONE);
  NO_UNROLL for (const float* const end = out + columns; out < end; out += 8) {
    v128_t sums[TILE_ROWS][2];
    const int8_t* a[TILE_ROWS];
    UNROLL for (int r = 0; r < rows; r++) {
      a[r] = first_row + r * a_stride;
      const v128_t zero_point = wasm_v128_load32_splat(&parameters[r].zero_point);
      UNROLL for (int half = 0; half < 2; half++) {
        sums[r][half] = quads ? wasm_i32x4_mul(zero_point, wasm_v128_load(w + 16 * half)) : splat(0);
      }
    }
    const char* from = w + 32;
    w += 8 * (depth + BYTE_COLUMN_EXTRA);
    NO_UNROLL for (size_t left = depth;;) {
      OPAQUE(from);
      UNROLL for (int r = 0; r < rows; r++) OPAQUE(a[r]);
      UNROLL for (int step = 0; step < STEPS; step++) {
        v128_t panel[2];
        UNROLL for (int half = 0; half < 2; half++) {
          const char* weights = from + (2 * step + half) * 4 * step_depth;
          panel[half] = quads ? wasm_v128_load(weights) : wasm_i16x8_load8x8(weights);
        }
        UNROLL for (int r = 0; r < rows; r++) {
          const v128_t x = splat_from(a[r] + 4 * step);
#if HAS_FMA
          // A single row has too few sums to hide that instruction's latency.
          if (dot == DOT_QUADS && rows > 1) {
            UNROLL for (int half = 0; half < 2; half++) {
              sums[r][half] = wasm_i32x4_relaxed_dot_i8x16_i7x16_add(panel[half], x, sums[r][half]);
              IN_ORDER(sums[r][half]);
            }
            continue;
          }
#endif
          v128_t products[2];
          UNROLL for (int half = 0; half < 2; half++) {
            products[half] = dot_words(dot, x, panel[half], ones);
            IN_ORDER(products[half]);
          }
          UNROLL for (int half = 0; half < 2; half++) {
            sums[r][half] = wasm_i32x4_add(sums[r][half], products[half]);
            IN_ORDER(sums[r][half]);
          }
        }
        if (left == (size_t)(step + 1) * step_depth) goto store;
      }
      left -= STEPS * step_depth;
      OPAQUE(left);
      from += 8 * STEPS * step_depth;
      UNROLL for (int r = 0; r < rows; r++) a[r] += 4 * STEPS;
    }
  store:
    UNROLL for (int i = 0; i < 2 * rows; i++) {
      wasm_v128_store((char*)out + i / 2 * out_stride + i % 2 * 16, wasm_f32x4_convert_i32x4(sums[i / 2][i % 2]));
    }
  }
}

#define MICROKERNEL(name, dot, tile_rows)                                                              \
  static void name(UNUSED size_t rows, size_t columns, size_t depth, const int8_t* a, size_t a_stride, \
                   const void* panels, float* out, size_t out_stride, UNUSED size_t out_panel_stride,  \
                   UNUSED const void* bounds, const RowParameters* parameters) {                       \
    multiply_panels(dot, tile_rows, columns, depth, a, a_stride, panels, out, out_stride, parameters); \
  }

MICROKERNEL(pairs_tile, DOT_PAIRS, TILE_ROWS)
MICROKERNEL(pairs_row, DOT_PAIRS, 1)
#if HAS_FMA
MICROKERNEL(small_quads_tile, DOT_SMALL_QUADS, TILE_ROWS)
MICROKERNEL(small_quads_row, DOT_SMALL_QUADS, 1)
MICROKERNEL(quads_tile, DOT_QUADS, TILE_ROWS)
MICROKERNEL(quads_row, DOT_QUADS, 1)
#endif

#define XNNPACK(tile_kernel, row_kernel) \
  .tile = (ByteMicrokernel*)(tile_kernel), .single_row = (ByteMicrokernel*)(row_kernel), .offset = 128

static const ByteFormat FORMATS[] = {
    [BYTES_PAIRS] = {pairs_tile, pairs_row, .panel_columns = 8, .run = 2, .takes_int16 = true},
    [BYTES_DOT16X2] = {XNNPACK(xnn_qd8_f32_qc8w_gemm_minmax_ukernel_4x4c2s4__wasmsimd_dot16x2_ld128,
                               xnn_qd8_f32_qc8w_gemm_minmax_ukernel_1x4c2s4__wasmsimd_dot16x2_ld128),
                       .panel_columns = 4, .run = 2, .is_rotated = true},
#if HAS_FMA
    [BYTES_SMALL_QUADS] = {small_quads_tile, small_quads_row, .panel_columns = 8, .run = 4},
    [BYTES_QUADS] = {quads_tile, quads_row, .panel_columns = 8, .run = 4},
    [BYTES_SDOT] = {XNNPACK(xnn_qd8_f32_qc8w_gemm_minmax_ukernel_4x8c8__wasmsdot_u2,
                            xnn_qd8_f32_qc8w_gemm_minmax_ukernel_1x8c8__wasmsdot_u2),
                    .panel_columns = 8, .run = 8},
    [BYTES_USDOT] = {XNNPACK(xnn_qd8_f32_qc8w_gemm_minmax_ukernel_4x8c8__wasmusdot_u2,
                             xnn_qd8_f32_qc8w_gemm_minmax_ukernel_1x8c8__wasmusdot_u2),
                     .panel_columns = 8, .run = 8},
#endif
};

const ByteFormat* byte_format(uint32_t name) { return name < sizeof FORMATS / sizeof *FORMATS ? FORMATS + name : NULL; }

ByteFormatName choose_byte_format(uint32_t options, UNUSED bool are_small) {
  if (options & (HAS_FMA ? OPTION_DOT16X2 : OPTION_DOT16X2 | OPTION_SDOT | OPTION_USDOT)) return BYTES_DOT16X2;
#if HAS_FMA
  if (options & OPTION_SDOT) return BYTES_SDOT;
  if (options & OPTION_USDOT) return BYTES_USDOT;
  // A relaxed dot product may read the top bit of its second operand as -128 or as 128, and may saturate the sum of two
  // terms at 16 bits. Only an engine that does not saturate gives either of the exact sums.
  static volatile const int8_t TOP_BIT = -128;
  const v128_t lowest = wasm_i8x16_splat(TOP_BIT);
  const v128_t all_bits = wasm_i8x16_splat((int8_t)(TOP_BIT + 127));
  if (wasm_i32x4_extract_lane(wasm_i32x4_relaxed_dot_i8x16_i7x16_add(lowest, lowest, splat(0)), 0) == 4 * 128 * 128) {
    return BYTES_SDOT;
  }
  if (wasm_i32x4_extract_lane(wasm_i32x4_relaxed_dot_i8x16_i7x16_add(lowest, all_bits, splat(0)), 0) ==
      -4 * 128 * 255) {
    return is_x86() ? BYTES_QUADS : BYTES_USDOT;
  }
  // Two small weights times 255 stay within 16 bits.
  const bool is_unsigned = wasm_i16x8_extract_lane(wasm_i16x8_relaxed_dot_i8x16_i7x16(all_bits, all_bits), 0) < 0;
  if (are_small && is_unsigned) return BYTES_SMALL_QUADS;
#endif
  return is_x86() ? BYTES_PAIRS : BYTES_DOT16X2;
}

// Integers save a part of each of a row's depth * columns terms, but pay to quantise each input and to scale each
// result. That cost is in saved terms, as measured on x86 with and without VNNI.
EXPORT(integers_pay) bool integers_pay(double depth, double columns) {
  const int cost = choose_byte_format(0, false) == BYTES_QUADS ? 15 : 60;
  return depth * columns > cost * (depth + columns);
}
