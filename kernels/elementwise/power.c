// Powers. Special values follow JavaScript, as on the cpu backend: unlike in C, 1 ^ NaN and 1 ^ Infinity are NaN.
#include "kernels/common/binary.h"
#include "simd/simd_math_f64.h"

// 2^(y log2(x)) in float64, which is so close that a power which float32 can hold comes out exact.
// `limit` is added to the logarithm: it is infinite or NaN where x is not positive and finite.
ALWAYS_INLINE v128_t positive_power(Binade x, v128_t limit, v128_t y) {
  const v128_t octaves = wasm_f32x4_add(wasm_f32x4_convert_i32x4(x.exponent), limit);
  v128_t halves[2];
  UNROLL for (int h = 0; h < 2; h++) {
    const v128_t one = DOUBLES(1);
    const v128_t m = widen_f32(x.mantissa, h);
    const v128_t s = wasm_f64x2_div(wasm_f64x2_sub(m, one), wasm_f64x2_add(m, one));
    const v128_t log2_x = madd_f64(s, POLYNOMIAL_F64(wasm_f64x2_mul(s, s), LOG2_F64_TERMS), widen_f32(octaves, h));
    const v128_t log2_power = wasm_f64x2_mul(log2_x, widen_f32(y, h));
    const v128_t bounded = wasm_f64x2_pmin(wasm_f64x2_pmax(log2_power, DOUBLES(-200)), DOUBLES(200));
    const v128_t shifter = DOUBLES(WHOLE_SHIFTER + 1023);
    const v128_t shifted = wasm_f64x2_add(bounded, shifter);
    const v128_t rest = wasm_f64x2_sub(bounded, wasm_f64x2_sub(shifted, shifter));
    halves[h] = wasm_f64x2_mul(madd_f64(rest, POLYNOMIAL_F64(rest, EXP2_F64_TERMS), one), wasm_i64x2_shl(shifted, 52));
  }
  return narrow_f64(halves);
}

ALWAYS_INLINE v128_t is_whole(v128_t x) { return wasm_f32x4_eq(wasm_f32x4_trunc(x), x); }

ALWAYS_INLINE v128_t pow_f32(v128_t x, v128_t y) {
  const v128_t zero = wasm_f32x4_const_splat(0);
  const v128_t a = magnitude_of(x);
  const bool unusual = wasm_v128_any_true(is_not_positive_normal(x));
  const v128_t power =
      positive_power(unusual ? split_positive(a) : split_normal(x), unusual ? with_log_limits(zero, a) : zero, y);
  if (!unusual) return power;

  const v128_t whole = is_whole(y);
  const v128_t odd = wasm_v128_andnot(whole, is_whole(wasm_f32x4_mul(y, FLOATS(0.5F))));
  const v128_t negative_finite = wasm_v128_and(is_negative(x), wasm_f32x4_lt(a, FLOATS(INFINITY_F32)));
  const v128_t sign_or_nan = wasm_v128_or(wasm_v128_and(sign_bit(x), odd), wasm_v128_andnot(negative_finite, whole));
  return blend(wasm_f32x4_eq(y, zero), FLOATS(1), wasm_v128_or(power, sign_or_nan));
}

// Wraps around. A negative exponent truncates the fraction to 0, unless the base is 1 or -1.
ALWAYS_INLINE v128_t pow_i32(v128_t base, v128_t exponent) {
  const v128_t one = INTS(1);
  const v128_t vanishes = wasm_v128_and(wasm_i32x4_shr(exponent, 31), wasm_i32x4_ne(wasm_i32x4_abs(base), one));
  v128_t power = one;
  for (v128_t bits = wasm_i32x4_abs(exponent); wasm_v128_any_true(bits); bits = wasm_u32x4_shr(bits, 1)) {
    power = blend(wasm_i32x4_eq(wasm_v128_and(bits, one), one), wasm_i32x4_mul(power, base), power);
    base = wasm_i32x4_mul(base, base);
  }
  return wasm_v128_andnot(power, vanishes);
}

BINARY_MAP(POW, .f32 = pow_f32, .i32 = pow_i32, .cycles = 10)

static inline v128_t squared_f32(v128_t x, UNUSED v128_t y) { return wasm_f32x4_mul(x, x); }
static inline v128_t cubed_f32(v128_t x, v128_t y) { return wasm_f32x4_mul(squared_f32(x, y), x); }
BINARY_MAP(SQUARED, .f32 = squared_f32, .cycles = 0.1F)
BINARY_MAP(CUBED, .f32 = cubed_f32, .cycles = 0.1F)

// Variances and GELU raise whole tensors to these two exponents.
static bool pow_loop(const Op* op, Elementwise* loop) {
  const Tensor* inputs[] = {op_input(op, 0), op_input(op, 1)};
  const bool is_scalar = inputs[1]->dtype == F32 && inputs[1]->size == 1;
  if (is_scalar && !inputs[1]->data) return false;
  const float exponent = is_scalar ? *(const float*)inputs[1]->data : 0;
  return map_loop(exponent == 2 ? &SQUARED : exponent == 3 ? &CUBED : &POW, inputs, 2, loop);
}

KERNEL(Pow, .inputs = {{"a", REAL}, {"b", REAL}}, .prepare = map_prepare, .run = op_run_elementwise,
       .elementwise = pow_loop, .row = &POW)

ALWAYS_INLINE v128_t pow_derivative_f32(v128_t a, v128_t b) {
  return wasm_f32x4_mul(b, pow_f32(a, wasm_f32x4_sub(b, FLOATS(1))));
}
ALWAYS_INLINE v128_t pow_derivative_i32(v128_t a, v128_t b) {
  return wasm_i32x4_mul(b, pow_i32(a, wasm_i32x4_sub(b, INTS(1))));
}
BINARY(PowDerivative, .f32 = pow_derivative_f32, .i32 = pow_derivative_i32, .cycles = 10)
