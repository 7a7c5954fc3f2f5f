// Lgamma and Digamma, by Stirling's series at |x| + SHIFT, the recurrence down to |x|, and reflection for a negative x.
// They work in float64 throughout, which keeps them accurate next to their zeros, where large terms cancel.
#include "kernels/common/unary.h"
#include "simd/simd_math_f64.h"

// From here on, seven terms of either series are within 2e-15.
#define SHIFT 8
// The recurrence changes nothing this far out, and its product would overflow.
#define FAR_OUT 1e30
#define HALF_LN_TWO_PI 0.91893853320467274178

// B(2k) / (2k (2k - 1)) and B(2k) / 2k, from the Bernoulli numbers.
TERMS_OF(double)
LGAMMA_SERIES[] = {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156};
TERMS_OF(double)
DIGAMMA_SERIES[] = {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12};

// For a positive normal x.
NOINLINE static v128_t log_f64(v128_t x) {
  const v128_t exponent = wasm_i64x2_sub(x, wasm_f64x2_splat(0x1.6a09e667f3bcdp-1)) & wasm_i64x2_splat(-(1LL << 52));
  const v128_t octaves = wasm_f64x2_convert_low_i32x4(wasm_i32x4_shr(wasm_i32x4_shuffle(exponent, x, 1, 3, 1, 3), 20));
  const __f64x2 f = (__f64x2)wasm_i64x2_sub(x, exponent) - 1;
  const __f64x2 s = f / (f + 2);
  const __f64x2 series = s * s * (__f64x2)POLYNOMIAL_F64((v128_t)(s * s), LOG_F64_TERMS);
  return (v128_t)((__f64x2)octaves * LN2_F64 + (f - s * (f - series)));
}

// sin(pi r) / pi, for |r| up to a half.
NOINLINE static __f64x2 sine_over_pi(__f64x2 r) {
  return r + r * r * r * (__f64x2)POLYNOMIAL_F64((v128_t)(r * r), SIN_PI_F64_TERMS);
}

ALWAYS_INLINE __f64x2 past_whole(__f64x2 a) { return a - (__f64x2)wasm_f64x2_nearest((v128_t)a); }
ALWAYS_INLINE __f64x2 abs_f64(__f64x2 x) { return (__f64x2)wasm_f64x2_abs((v128_t)x); }

// a (a + 1) ... (a + SHIFT - 1), and its derivative.
typedef struct {
  __f64x2 value;
  __f64x2 slope;
} RisingProduct;

ALWAYS_INLINE RisingProduct rising_product(__f64x2 a) {
  a = (__f64x2)wasm_f64x2_pmin((v128_t)a, wasm_f64x2_splat(FAR_OUT));
  // The factors a + k and a + SHIFT - 1 - k go in pairs, whose products differ by constants.
  const __f64x2 outermost = a * (a + (SHIFT - 1));
  RisingProduct product = {outermost, {1, 1}};
  UNROLL for (int k = 1; k < SHIFT / 2; k++) {
    const __f64x2 pair = outermost + (double)(k * (SHIFT - 1 - k));
    product = (RisingProduct){product.value * pair, product.slope * pair + product.value};
  }
  return (RisingProduct){product.value, product.slope * (a + a + (SHIFT - 1))};
}

// gamma(-a) gamma(a) = -pi / (a sin(pi a))
NOINLINE static v128_t lgamma_f64(v128_t x) {
  const v128_t negative = wasm_f64x2_lt(x, wasm_f64x2_splat(0));
  const __f64x2 a = abs_f64((__f64x2)x);
  const __f64x2 z = a + SHIFT;
  const __f64x2 w = 1 / z;
  v128_t divisor = (v128_t)rising_product(a).value;
  if (wasm_v128_any_true(negative)) {
    divisor = blend(negative, (v128_t)((__f64x2)divisor / (a * sine_over_pi(abs_f64(past_whole(a))))), divisor);
  }
  const __f64x2 large = (z - 0.5) * ((__f64x2)log_f64((v128_t)z) - 1) - (__f64x2)log_f64(divisor);
  const __f64x2 y = large + (HALF_LN_TWO_PI - 0.5) + w * (__f64x2)POLYNOMIAL_F64((v128_t)(w * w), LGAMMA_SERIES);
  return (v128_t)y ^ wasm_i64x2_shl(negative, 63);
}

// digamma(-a) = digamma(a) + 1 / a + pi / tan(pi a)
NOINLINE static v128_t digamma_f64(v128_t x) {
  const v128_t negative = wasm_f64x2_lt(x, wasm_f64x2_splat(0));
  const __f64x2 a = abs_f64((__f64x2)x);
  const __f64x2 w = 1 / (a + SHIFT);
  const RisingProduct product = rising_product(a);
  const __f64x2 series = w * (0.5 + w * (__f64x2)POLYNOMIAL_F64((v128_t)(w * w), DIGAMMA_SERIES));
  const __f64x2 y = (__f64x2)log_f64((v128_t)(a + SHIFT)) - product.slope / product.value - series;
  if (!wasm_v128_any_true(negative)) return (v128_t)y;
  const __f64x2 r = past_whole(a);
  return blend(negative, (v128_t)(y + 1 / a + 0x1.921fb54442d18p1 * sine_over_pi(0.5 - abs_f64(r)) / sine_over_pi(r)),
               (v128_t)y);
}

// Both functions are infinite at infinity. Their poles are 0 and the negative whole numbers.
ALWAYS_INLINE v128_t with_poles(UnaryLanes* of_f64, v128_t x, float at_pole) {
  const v128_t y = narrow_f64((v128_t[]){of_f64(widen_f32(x, 0)), of_f64(widen_f32(x, 1))});
  const v128_t is_pole = wasm_f32x4_eq(wasm_f32x4_pmin(wasm_f32x4_floor(x), splat(0)), x);
  return blend(is_pole, splat(at_pole), blend(wasm_f32x4_lt(x, splat(INFINITY_F32)), y, x));
}

static inline v128_t digamma_f32(v128_t x) { return with_poles(digamma_f64, x, __builtin_nanf("")); }
UNARY(Digamma, .f32 = digamma_f32, .cycles = 20)

static inline v128_t lgamma_f32(v128_t x) {
  const v128_t is_zero = wasm_f32x4_eq(x, splat(1)) | wasm_f32x4_eq(x, splat(2));
  return wasm_v128_andnot(with_poles(lgamma_f64, x, INFINITY_F32), is_zero);
}
UNARY(Lgamma, .f32 = lgamma_f32, .cycles = 25)
