// Four lanes in float64, for the steps that float32 cannot do accurately enough.
#pragma once

#include "simd/simd_math.h"  // IWYU pragma: export

#define DOUBLES(value) hoisted(wasm_f64x2_splat(value))

// Adding this rounds a magnitude below 2^51 to a whole number, and leaves that in the low bits.
#define WHOLE_SHIFTER 0x1.8p52
#define LN2_F64 0x1.62e42fefa39efp-1

ALWAYS_INLINE v128_t madd_f64(v128_t a, v128_t b, v128_t c) {
#if HAS_FMA
  return wasm_f64x2_relaxed_madd(a, b, c);
#else
  return wasm_f64x2_add(wasm_f64x2_mul(a, b), c);
#endif
}

DEFINE_POLYNOMIAL(polynomial_f64, double, wasm_f64x2_splat, wasm_f64x2_mul, madd_f64)
#define POLYNOMIAL_F64(x, terms) polynomial_f64(x, terms, sizeof(terms) / sizeof(terms)[0])

// Half 0 is lanes 0 and 1, and half 1 is lanes 2 and 3.
ALWAYS_INLINE v128_t half_of(v128_t x, int half) { return half ? wasm_i32x4_shuffle(x, x, 2, 3, 2, 3) : x; }
ALWAYS_INLINE v128_t widen_f32(v128_t x, int half) { return wasm_f64x2_promote_low_f32x4(half_of(x, half)); }
ALWAYS_INLINE v128_t widen_i32(v128_t x, int half) { return wasm_f64x2_convert_low_i32x4(half_of(x, half)); }

ALWAYS_INLINE v128_t narrow_f64(const v128_t halves[2]) {
  return wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero(halves[0]), wasm_f32x4_demote_f64x2_zero(halves[1]), 0, 2);
}

// The low 32 bits of each lane.
ALWAYS_INLINE v128_t low_words(const v128_t halves[2]) { return wasm_i32x4_shuffle(halves[0], halves[1], 0, 2, 4, 6); }
