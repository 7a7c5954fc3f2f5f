// exp, log, and the smooth activations.
#include "kernels/common/binary.h"
#include "kernels/common/unary.h"
#include "kernels/elementwise/activations.h"
#include "kernels/elementwise/complex.h"
#include "simd/simd_math_f64.h"

UNARY_MAP(ELU, .f32 = elu_f32, .cycles = 2)
UNARY_KERNEL(Elu, ELU, AS_F32)
UNARY_MAP(EXP, .f32 = exp_f32, .cycles = 2)
UNARY_OR_COMPLEX(Exp, EXP, AS_F32, complex_exp)
UNARY(Expm1, .f32 = expm1_f32, .cycles = 2)
UNARY(Log, .f32 = log_f32, .cycles = 2)
UNARY_MAP(SIGMOID, .f32 = sigmoid_f32, .cycles = 2)
UNARY_KERNEL(Sigmoid, SIGMOID, AS_F32)

static inline v128_t elu_grad_f32(v128_t dy, v128_t y) {
  return wasm_f32x4_mul(dy, wasm_f32x4_pmin(wasm_f32x4_add(y, FLOATS(1)), FLOATS(1)));
}
BINARY_MAP(ELU_GRAD, .f32 = elu_grad_f32, .unrolled = true)
KERNEL(EluGrad, .inputs = {{"dy", AS_F32}, {"y", AS_F32}}, .prepare = map_prepare, RUNS_MAP(ELU_GRAD))

// y / sqrt(1 + y^2) tends to 1 by itself, so one polynomial y serves every x. At 4.5 it has reached 1.
ALWAYS_INLINE v128_t erf_f32(v128_t x) {
  x = clamp_f32(x, FLOATS(-4.5F), FLOATS(4.5F));
  const v128_t y = madd(x, POLYNOMIAL(wasm_f32x4_mul(x, x), ERF_TERMS), x);
  return wasm_f32x4_div(y, wasm_f32x4_sqrt(madd(y, y, FLOATS(1))));
}
UNARY(Erf, .f32 = erf_f32, .cycles = 2)

// x (1 + erf(x / sqrt(2))) / 2
ALWAYS_INLINE v128_t gelu_f32(v128_t x) {
  const v128_t half = wasm_f32x4_mul(x, FLOATS(0.5F));
  return madd(half, erf_f32(wasm_f32x4_mul(x, FLOATS(0.70710678F))), half);
}
UNARY(Gelu, .f32 = gelu_f32, .cycles = 2.5F)

// exp(-a^2) times a slowly falling factor, for a = |x|. The exponential would magnify a float32 square's rounding.
ALWAYS_INLINE v128_t erfc_f32(v128_t x) {
  // From here on the power of two is 0.
  const v128_t a = wasm_f32x4_pmin(magnitude_of(x), FLOATS(9.38F));
  const v128_t shifted = split_octaves(wasm_f32x4_neg(wasm_f32x4_mul(a, a))).shifted;
  const v128_t octaves = wasm_f32x4_sub(shifted, FLOATS(EXPONENT_SHIFTER));
  v128_t rests[2];
  v128_t factors[2];
  UNROLL for (int h = 0; h < 2; h++) {
    const __f64x2 wide = (__f64x2)widen_f32(a, h);
    const v128_t t = (v128_t)(3 / (wide + 3));
    rests[h] = (v128_t)((__f64x2)widen_f32(octaves, h) * -LN2_F64 - wide * wide);
    factors[h] = wasm_f64x2_mul(t, POLYNOMIAL_F64(t, ERFC_F64_TERMS));
  }
  const v128_t factor = narrow_f64(factors);
  const v128_t tail = wasm_f32x4_mul(madd(factor, expm1_of_rest(narrow_f64(rests)), factor), power_of_two(shifted));
  return blend(is_negative(x), wasm_f32x4_sub(FLOATS(2), tail), tail);
}
UNARY(Erfc, .f32 = erfc_f32, .cycles = 6)

ALWAYS_INLINE v128_t log1p_f32(v128_t x) {
  return wasm_v128_or(log1p_plus_octaves(x, wasm_i32x4_const_splat(0)), sign_bit(x));
}
UNARY(Log1p, .f32 = log1p_f32, .cycles = 3)

ALWAYS_INLINE v128_t xlog1py_f32(v128_t x, v128_t y) { return unless_zero(x, wasm_f32x4_mul(x, log1p_f32(y))); }
BINARY(Xlog1py, .f32 = xlog1py_f32, .cycles = 3)

ALWAYS_INLINE v128_t xlogy_f32(v128_t x, v128_t y) { return unless_zero(x, wasm_f32x4_mul(x, log_f32(y))); }
BINARY(Xlogy, .f32 = xlogy_f32, .cycles = 2)

#define SELU_SCALE 1.0507009873554805
#define SELU_ALPHA 1.6732632423543772

// x + (scale - 1) x, since the scale as a float32 is too large and would overflow one input early.
ALWAYS_INLINE v128_t selu_f32(v128_t x) {
  const v128_t below = wasm_f32x4_mul(expm1_negative_f32(x), FLOATS(SELU_SCALE * SELU_ALPHA));
  return blend(is_negative(x), below, madd(x, FLOATS(SELU_SCALE - 1), x));
}
UNARY(Selu, .f32 = selu_f32, .cycles = 2)

// max(x, 0) + log(1 + exp(-|x|))
ALWAYS_INLINE v128_t softplus_f32(v128_t x) {
  return wasm_f32x4_add(wasm_f32x4_pmax(x, wasm_f32x4_const_splat(0)), LOG1P_SERIES(decay_f32(x), LOG_WIDE_TERMS));
}
UNARY(Softplus, .f32 = softplus_f32, .cycles = 4)
