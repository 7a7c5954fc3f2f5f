// exp, log, and the smooth activations.
#include "kernels/common/binary.h"
#include "kernels/common/unary.h"
#include "simd/simd_math.h"

UNARY(Elu, .f32 = elu_f32, .cycles = 2)
UNARY(Exp, .f32 = exp_f32, .cycles = 2)
UNARY(Expm1, .f32 = expm1_f32, .cycles = 2)
UNARY(Log, .f32 = log_f32, .cycles = 2)
UNARY(Sigmoid, .f32 = sigmoid_f32, .cycles = 2)

static inline v128_t elu_grad_f32(v128_t dy, v128_t y) {
  return wasm_f32x4_mul(dy, wasm_f32x4_pmin(wasm_f32x4_add(y, FLOATS(1)), FLOATS(1)));
}
BINARY_MAP(ELU_GRAD, .f32 = elu_grad_f32, .unrolled = true)
KERNEL(EluGrad, .inputs = {{"dy", AS_F32}, {"y", AS_F32}}, .prepare = map_prepare, .run = map_run, .row = &ELU_GRAD)

// y / sqrt(1 + y^2) tends to 1 by itself, so one polynomial y serves every x. At 4.5 it has reached 1.
ALWAYS_INLINE v128_t erf_f32(v128_t x) {
  x = clamp_f32(x, FLOATS(-4.5F), FLOATS(4.5F));
  const v128_t y = madd(x, POLYNOMIAL(wasm_f32x4_mul(x, x), ERF_TERMS), x);
  return wasm_f32x4_div(y, wasm_f32x4_sqrt(madd(y, y, FLOATS(1))));
}
UNARY(Erf, .f32 = erf_f32, .cycles = 2)

ALWAYS_INLINE v128_t log1p_f32(v128_t x) {
  return wasm_v128_or(log1p_plus_octaves(x, wasm_i32x4_const_splat(0)), sign_bit(x));
}
UNARY(Log1p, .f32 = log1p_f32, .cycles = 3)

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
