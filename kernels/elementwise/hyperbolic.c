// The hyperbolic functions and their inverses. The odd ones work on |x| and then take the sign of x.
#include "kernels/elementwise/hyperbolic.h"

#include "kernels/common/unary.h"
#include "simd/simd_math.h"

// sinh or cosh of n ln 2 + r, by the addition theorems, with sinh(n ln 2) and cosh(n ln 2) = 2^(n-1) -+ 2^(-n-1).
ALWAYS_INLINE v128_t sinh_or_cosh(v128_t magnitude, bool is_sinh) {
  const Octaves x = split_octaves(wasm_f32x4_pmin(magnitude, FLOATS(90)));
  // Past 2^32 the falling half is lost in rounding, so the further octaves are a factor, which keeps all in range.
  const v128_t lowered = wasm_f32x4_pmin(x.shifted, FLOATS(EXPONENT_SHIFTER + 32));
  const v128_t further = wasm_i32x4_add(power_of_two(wasm_i32x4_sub(x.shifted, lowered)), FLOATS(1));
  const v128_t rising = wasm_i32x4_sub(power_of_two(lowered), INTS(1 << 23));
  const v128_t falling = wasm_i32x4_sub(INTS(252 << 23), rising);
  const v128_t own = is_sinh ? wasm_f32x4_sub(rising, falling) : wasm_f32x4_add(rising, falling);
  const v128_t other = is_sinh ? wasm_f32x4_add(rising, falling) : wasm_f32x4_sub(rising, falling);

  const v128_t z = wasm_f32x4_mul(x.rest, x.rest);
  const v128_t sinh_rest = madd(wasm_f32x4_mul(z, x.rest), POLYNOMIAL(z, SINH_TERMS), x.rest);
  const v128_t cosh_rest_less_one = wasm_f32x4_mul(z, POLYNOMIAL(z, COSH_TERMS));
  return wasm_f32x4_mul(wasm_f32x4_add(own, madd(other, sinh_rest, wasm_f32x4_mul(own, cosh_rest_less_one))), further);
}

ALWAYS_INLINE v128_t cosh_f32(v128_t x) { return sinh_or_cosh(magnitude_of(x), false); }
UNARY(Cosh, .f32 = cosh_f32, .cycles = 3)

ALWAYS_INLINE v128_t sinh_f32(v128_t x) { return wasm_v128_or(sinh_or_cosh(magnitude_of(x), true), sign_bit(x)); }
UNARY(Sinh, .f32 = sinh_f32, .cycles = 3)

// e / (e + 2) with e = expm1(2 x). At 10 it has reached 1.
ALWAYS_INLINE v128_t tanh_f32(v128_t x) {
  const v128_t a = wasm_f32x4_pmin(magnitude_of(x), FLOATS(10));
  const v128_t e = expm1_of_octaves(split_octaves(wasm_f32x4_add(a, a)));
  return wasm_v128_or(wasm_f32x4_div(e, wasm_f32x4_add(e, FLOATS(2))), sign_bit(x));
}
UNARY_MAP(TANH, .f32 = tanh_f32, .cycles = 3)
UNARY_KERNEL(Tanh, TANH, AS_F32)

// log(1 + a + excess), where the excess tends to a but overflows on the way: a huge a gives log(a) + ln 2.
ALWAYS_INLINE v128_t log1p_of_near_double(v128_t a, v128_t excess) {
  const v128_t huge = wasm_f32x4_gt(a, FLOATS(0x1p30F));
  return log1p_plus_octaves(wasm_f32x4_add(a, wasm_v128_andnot(excess, huge)), wasm_i32x4_neg(huge));
}

// log(1 + t + sqrt(t^2 + 2 t)) with t = x - 1
ALWAYS_INLINE v128_t acosh_f32(v128_t x) {
  const v128_t t = wasm_f32x4_sub(x, FLOATS(1));
  return wasm_v128_or(log1p_of_near_double(t, wasm_f32x4_sqrt(madd(t, t, wasm_f32x4_add(t, t)))), is_negative(t));
}
UNARY(Acosh, .f32 = acosh_f32, .cycles = 4)

// log(1 + a + a^2 / (1 + sqrt(1 + a^2)))
ALWAYS_INLINE v128_t asinh_f32(v128_t x) {
  const v128_t one = FLOATS(1);
  const v128_t square = wasm_f32x4_mul(x, x);
  const v128_t excess = wasm_f32x4_div(square, wasm_f32x4_add(one, wasm_f32x4_sqrt(wasm_f32x4_add(one, square))));
  return wasm_v128_or(log1p_of_near_double(magnitude_of(x), excess), sign_bit(x));
}
UNARY(Asinh, .f32 = asinh_f32, .cycles = 5)

// log(1 + 2 a + 2 a^2 / (1 - a)) / 2. For a large a the terms would cancel, and hide that the result is NaN.
ALWAYS_INLINE v128_t atanh_f32(v128_t x) {
  const v128_t a = wasm_f32x4_pmin(magnitude_of(x), FLOATS(2));
  const v128_t twice = wasm_f32x4_add(a, a);
  const v128_t ratio_less_one = madd(twice, wasm_f32x4_div(a, wasm_f32x4_sub(FLOATS(1), a)), twice);
  const v128_t y = wasm_f32x4_mul(log1p_plus_octaves(ratio_less_one, wasm_i32x4_const_splat(0)), FLOATS(0.5F));
  return wasm_v128_or(y, sign_bit(x));
}
UNARY(Atanh, .f32 = atanh_f32, .cycles = 4)
