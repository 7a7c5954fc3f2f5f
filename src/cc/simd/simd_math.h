// exp, log and the activations built on them, four float32 lanes at a time. docs/accuracy.md gives their errors.
// A lane's result never depends on the other lanes.
#pragma once

#include "simd/simd.h"  // IWYU pragma: export
#include "simd/simd_math_coefficients.h"

// Hides a constant from the compiler, which then makes it once before a loop. A plain v128.const stays where it is
// used, and V8 builds it there from integer registers each time. Only code that every iteration runs is hoisted.
ALWAYS_INLINE v128_t hoisted(v128_t constant) {
  __asm__("" : "+r"(constant));
  return constant;
}
#define FLOATS(value) hoisted(wasm_f32x4_splat(value))
#define INTS(value) hoisted(wasm_i32x4_splat(value))

#define INFINITY_F32 __builtin_inff()
#define UNLIKELY_ANY(mask) __builtin_expect(wasm_v128_any_true(mask), 0)

// The higher terms go in pairs, which halves the chain of dependent steps. The lowest is added last, for accuracy.
#define DEFINE_POLYNOMIAL(name, type, broadcast, multiply, multiply_add)                                      \
  ALWAYS_INLINE v128_t name(v128_t x, const type* terms, int count) {                                         \
    v128_t sum = broadcast(terms[--count]);                                                                   \
    if (count % 2 == 0) sum = multiply_add(sum, x, broadcast(terms[--count]));                                \
    UNROLL for (int i = count - 2; i > 0; i -= 2) {                                                           \
      sum = multiply_add(sum, multiply(x, x), multiply_add(x, broadcast(terms[i + 1]), broadcast(terms[i]))); \
    }                                                                                                         \
    return multiply_add(sum, x, broadcast(terms[0]));                                                         \
  }
DEFINE_POLYNOMIAL(polynomial, float, splat, wasm_f32x4_mul, madd)
#define POLYNOMIAL(x, terms) polynomial(x, terms, sizeof(terms) / sizeof(terms)[0])

ALWAYS_INLINE v128_t sign_bit(v128_t x) { return wasm_v128_and(x, INTS(INT32_MIN)); }
ALWAYS_INLINE v128_t magnitude_of(v128_t x) { return wasm_v128_and(x, INTS(INT32_MAX)); }

// y, but 0 where x is a zero of either sign.
ALWAYS_INLINE v128_t unless_zero(v128_t x, v128_t y) {
  return wasm_v128_and(y, wasm_f32x4_ne(x, wasm_f32x4_const_splat(0)));
}

// Adding this rounds to a whole number n, and leaves the exponent field of 2^n in the low bits.
#define EXPONENT_SHIFTER (0x1.8p23F + 127)
// n * LN2_HIGH is exact for every exponent n.
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 0x1.7f7d1cp-20F

// x = n ln 2 + rest, where |rest| is at most ln(2) / 2.
typedef struct {
  v128_t shifted;  // n + EXPONENT_SHIFTER
  v128_t rest;
} Octaves;

ALWAYS_INLINE Octaves split_octaves(v128_t x) {
  const v128_t shifter = FLOATS(EXPONENT_SHIFTER);
  const v128_t shifted = madd(x, FLOATS(0x1.715476p0F), shifter);
  const v128_t n = wasm_f32x4_sub(shifted, shifter);
  return (Octaves){shifted, nmadd(n, FLOATS(LN2_LOW), nmadd(n, FLOATS(LN2_HIGH), x))};
}

// 2^n for n up to 127, and 0 for -127.
ALWAYS_INLINE v128_t power_of_two(v128_t shifted) { return wasm_i32x4_shl(shifted, 23); }

ALWAYS_INLINE v128_t expm1_of_rest(v128_t r) { return madd(wasm_f32x4_mul(r, r), POLYNOMIAL(r, EXPM1_TERMS), r); }

ALWAYS_INLINE v128_t exp_of_octaves(Octaves x) {
  return wasm_f32x4_mul(wasm_f32x4_add(expm1_of_rest(x.rest), FLOATS(1)), power_of_two(x.shifted));
}

ALWAYS_INLINE v128_t expm1_of_octaves(Octaves x) {
  const v128_t scale = power_of_two(x.shifted);
  return madd(scale, expm1_of_rest(x.rest), wasm_f32x4_sub(scale, FLOATS(1)));
}

// 2^128 is no float, so the top octave is computed one lower and then doubled.
ALWAYS_INLINE v128_t over_whole_range(v128_t of_octaves(Octaves), v128_t x) {
  const Octaves exact = split_octaves(clamp_f32(x, FLOATS(-88), FLOATS(89)));
  const v128_t lowered = wasm_f32x4_pmin(exact.shifted, FLOATS(EXPONENT_SHIFTER + 127));
  const v128_t y = of_octaves((Octaves){lowered, exact.rest});
  return madd(y, wasm_f32x4_sub(exact.shifted, lowered), y);
}

// A result below 2^-126.5 is 0: subnormal arithmetic is very slow on some processors.
ALWAYS_INLINE v128_t exp_f32(v128_t x) { return over_whole_range(exp_of_octaves, x); }

// exp_f32, but cheaper, for an x that is at most 88 or NaN.
ALWAYS_INLINE v128_t exp_bounded_f32(v128_t x) {
  return exp_of_octaves(split_octaves(wasm_f32x4_pmax(x, FLOATS(-88))));
}

ALWAYS_INLINE v128_t expm1_f32(v128_t x) { return wasm_v128_or(over_whole_range(expm1_of_octaves, x), sign_bit(x)); }

// For x <= 0.
ALWAYS_INLINE v128_t expm1_negative_f32(v128_t x) {
  return expm1_of_octaves(split_octaves(wasm_f32x4_pmax(x, FLOATS(-20))));
}

ALWAYS_INLINE v128_t is_negative(v128_t x) { return wasm_f32x4_lt(x, wasm_f32x4_const_splat(0)); }

ALWAYS_INLINE v128_t elu_f32(v128_t x) { return blend(is_negative(x), expm1_negative_f32(x), x); }

// exp(-|x|), which cannot overflow.
ALWAYS_INLINE v128_t decay_f32(v128_t x) { return exp_bounded_f32(wasm_v128_or(x, INTS(INT32_MIN))); }

ALWAYS_INLINE v128_t sigmoid_f32(v128_t x) {
  const v128_t e = decay_f32(x);
  const v128_t one = FLOATS(1);
  return wasm_f32x4_div(blend(is_negative(x), e, one), wasm_f32x4_add(e, one));
}

// log(1 + f) = 2 s + s^3 P(s^2) with s = f / (2 + f). As 2 s = f - s f, the rounding of s touches only a small term.
ALWAYS_INLINE v128_t log1p_series(v128_t f, const float* terms, int count) {
  const v128_t s = wasm_f32x4_div(f, wasm_f32x4_add(f, FLOATS(2)));
  const v128_t z = wasm_f32x4_mul(s, s);
  return nmadd(s, nmadd(z, polynomial(z, terms, count), f), f);
}
#define LOG1P_SERIES(f, terms) log1p_series(f, terms, sizeof(terms) / sizeof(terms)[0])

// n << 23, for the n that brings a positive normal x / 2^n between sqrt(1/2) and sqrt(2).
ALWAYS_INLINE v128_t nearest_exponent(v128_t x) {
  return wasm_v128_and(wasm_i32x4_sub(x, INTS(0x3f3504f3)), INTS(-0x800000));
}

// log(2^n (1 + f)), for int32 lanes n.
ALWAYS_INLINE v128_t log_of_parts(v128_t n, v128_t f) {
  return madd(wasm_f32x4_convert_i32x4(n), FLOATS(0x1.62e43p-1F), LOG1P_SERIES(f, LOG_TERMS));
}

// Zero, subnormal, negative, infinite or NaN.
ALWAYS_INLINE v128_t is_not_positive_normal(v128_t x) {
  return wasm_i32x4_gt(INTS(0x1000000), wasm_i32x4_add(x, INTS(0x800000)));
}

// x = 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
typedef struct {
  v128_t exponent;
  v128_t mantissa;
} Binade;

ALWAYS_INLINE Binade split_normal(v128_t x) {
  const v128_t exponent = nearest_exponent(x);
  return (Binade){wasm_i32x4_shr(exponent, 23), wasm_i32x4_sub(x, exponent)};
}

// For any positive finite x.
ALWAYS_INLINE Binade split_positive(v128_t x) {
  const v128_t subnormal = wasm_i32x4_lt(x, INTS(0x800000));
  const Binade parts = split_normal(blend(subnormal, wasm_f32x4_convert_i32x4(x), x));
  return (Binade){wasm_i32x4_sub(parts.exponent, wasm_v128_and(subnormal, INTS(149))), parts.mantissa};
}

// y where x is positive and finite, and else log(x).
ALWAYS_INLINE v128_t with_log_limits(v128_t y, v128_t x) {
  y = blend(wasm_f32x4_lt(x, FLOATS(INFINITY_F32)), y, x);
  y = blend(wasm_f32x4_eq(x, wasm_f32x4_const_splat(0)), FLOATS(-INFINITY_F32), y);
  return wasm_v128_or(y, is_negative(x));
}

ALWAYS_INLINE v128_t log_of_binade(Binade x) { return log_of_parts(x.exponent, wasm_f32x4_sub(x.mantissa, FLOATS(1))); }

ALWAYS_INLINE v128_t log_f32(v128_t x) {
  const v128_t y = log_of_binade(split_normal(x));
  return UNLIKELY_ANY(is_not_positive_normal(x)) ? with_log_limits(log_of_binade(split_positive(x)), x) : y;
}

// log(1 + x) + octaves * ln 2, for int32 lanes `octaves`. The sign of a zero is lost.
ALWAYS_INLINE v128_t log1p_plus_octaves(v128_t x, v128_t octaves) {
  const v128_t sum = wasm_f32x4_add(x, FLOATS(1));
  const v128_t exponent = nearest_exponent(sum);
  // (1 + x) / 2^n - 1 without the rounding of 1 + x. 2^-n may be subnormal, but 4 * 2^-n is not.
  const v128_t offset = madd(wasm_i32x4_sub(FLOATS(4), exponent), FLOATS(0.25F), FLOATS(-1));
  const v128_t f = wasm_f32x4_add(wasm_i32x4_sub(x, exponent), offset);
  const v128_t y = log_of_parts(wasm_i32x4_add(wasm_i32x4_shr(exponent, 23), octaves), f);
  return UNLIKELY_ANY(is_not_positive_normal(sum)) ? with_log_limits(y, sum) : y;
}
