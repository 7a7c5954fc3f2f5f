// Quotients and remainders. In int32, a divisor of 0 gives 0, and INT32_MIN / -1 wraps around.
//
// A float32 quotient can round up to a whole number that the true one does not reach. A float64 quotient of two
// float32 or int32 numbers cannot while it is below 2^28, nor can one of two int32 numbers at all.
#include <math.h>

#include "kernels/common/binary.h"
#include "simd/simd_math_f64.h"

typedef v128_t Rounding(v128_t x);

static inline v128_t divide_f32(v128_t a, v128_t b) { return wasm_f32x4_div(a, b); }
// a conj(b) / |b|^2, in float64, where the products neither overflow nor vanish.
static inline v128_t divide_c64(v128_t a, v128_t b) {
  v128_t halves[2];
  UNROLL for (int h = 0; h < 2; h++) {
    const __f64x2 x = (__f64x2)widen_f32(a, h);
    const __f64x2 y = (__f64x2)widen_f32(b, h);
    const __f64x2 squares = y * y;
    const __f64x2 product = x * y[0] + (__f64x2){x[1], -x[0]} * y[1];
    halves[h] = (v128_t)(product / (squares + (__f64x2){squares[1], squares[0]}));
  }
  return narrow_f64(halves);
}
BINARY_MAP(REAL_DIV, .f32 = divide_f32, .c64 = divide_c64, .unrolled = true)
BINARY_KERNEL(RealDiv, REAL_DIV, AS_F32 | C64)

ALWAYS_INLINE v128_t zero_where_zero(v128_t x, v128_t divisor) {
  return wasm_v128_andnot(x, wasm_i32x4_eq(divisor, wasm_i32x4_const_splat(0)));
}

ALWAYS_INLINE v128_t whole_quotient_i32(v128_t a, v128_t b, Rounding* round_f64) {
  v128_t halves[2];
  UNROLL for (int h = 0; h < 2; h++) {
    halves[h] = wasm_f64x2_add(round_f64(wasm_f64x2_div(widen_i32(a, h), widen_i32(b, h))), DOUBLES(WHOLE_SHIFTER));
  }
  return zero_where_zero(low_words(halves), b);
}

ALWAYS_INLINE v128_t floor_div_f32(v128_t a, v128_t b) {
  v128_t halves[2];
  UNROLL for (int h = 0; h < 2; h++) {
    halves[h] = wasm_i32x4_trunc_sat_f64x2_zero(wasm_f64x2_floor(wasm_f64x2_div(widen_f32(a, h), widen_f32(b, h))));
  }
  return wasm_i64x2_shuffle(halves[0], halves[1], 0, 2);
}
ALWAYS_INLINE v128_t floor_div_i32(v128_t a, v128_t b) { return whole_quotient_i32(a, b, wasm_f64x2_floor); }

// The result is int32 for float32 operands too, as on the cpu backend, so that it can serve as an index.
static Status prepare_floor_div(Op* op) {
  TRY(map_prepare(op));
  op->outputs[0].dtype = I32;
  return OK;
}

BINARY_MAP(FLOOR_DIV, .f32 = floor_div_f32, .i32 = floor_div_i32, .cycles = 2)
KERNEL(FloorDiv, .inputs = {{"a", REAL}, {"b", REAL}}, .prepare = prepare_floor_div, RUNS_MAP(FLOOR_DIV))

ALWAYS_INLINE v128_t truncate_div_f32(v128_t a, v128_t b) {
  const v128_t quotient = wasm_f32x4_div(a, b);
  const v128_t rounded = wasm_f32x4_trunc(quotient);
  if (!UNLIKELY_ANY(wasm_f32x4_eq(quotient, rounded))) return rounded;
  v128_t halves[2];
  UNROLL for (int h = 0; h < 2; h++) halves[h] = wasm_f64x2_trunc(wasm_f64x2_div(widen_f32(a, h), widen_f32(b, h)));
  return narrow_f64(halves);
}
ALWAYS_INLINE v128_t truncate_div_i32(v128_t a, v128_t b) { return whole_quotient_i32(a, b, wasm_f64x2_trunc); }
BINARY(TruncateDiv, .f32 = truncate_div_f32, .i32 = truncate_div_i32, .cycles = 2)

// int32 rounds down, as in tf.div and tf.divNoNan.
static inline v128_t div_no_nan_f32(v128_t a, v128_t b) { return unless_zero(b, divide_f32(a, b)); }
BINARY(DivNoNan, .f32 = div_no_nan_f32, .i32 = floor_div_i32, .cycles = 1)

static inline v128_t xdivy_f32(v128_t a, v128_t b) { return unless_zero(a, divide_f32(a, b)); }
BINARY(Xdivy, .f32 = xdivy_f32, .cycles = 1)

static NOINLINE v128_t fmod_by_lane(v128_t a, v128_t b) {
  __f32x4 rest = (__f32x4)a;
  for (int i = 0; i < 4; i++) rest[i] = fmodf(rest[i], ((__f32x4)b)[i]);
  return (v128_t)rest;
}

// The exact remainder with the sign of a, or a zero of either sign.
ALWAYS_INLINE v128_t fmod_f32(v128_t a, v128_t b) {
  const v128_t divisor = magnitude_of(b);
  const v128_t huge_quotient = wasm_f32x4_gt(magnitude_of(a), wasm_f32x4_mul(divisor, FLOATS(0x1p28F)));
  if (UNLIKELY_ANY(wasm_v128_or(huge_quotient, wasm_f32x4_eq(divisor, FLOATS(INFINITY_F32)))))
    return fmod_by_lane(a, b);
  v128_t halves[2];
  UNROLL for (int h = 0; h < 2; h++) {
    const v128_t times = wasm_f64x2_trunc(wasm_f64x2_div(widen_f32(a, h), widen_f32(b, h)));
    halves[h] = wasm_f64x2_sub(widen_f32(a, h), wasm_f64x2_mul(times, widen_f32(b, h)));
  }
  return narrow_f64(halves);
}

// The result has the sign of the divisor.
ALWAYS_INLINE v128_t mod_f32(v128_t a, v128_t b) {
  const v128_t rest = fmod_f32(a, b);
  const v128_t wrong_side = is_negative(wasm_v128_xor(rest, sign_bit(b)));
  return wasm_v128_or(magnitude_of(wasm_f32x4_add(rest, wasm_v128_and(b, wrong_side))), sign_bit(b));
}
ALWAYS_INLINE v128_t mod_i32(v128_t a, v128_t b) {
  return zero_where_zero(wasm_i32x4_sub(a, wasm_i32x4_mul(floor_div_i32(a, b), b)), b);
}
BINARY(Mod, .f32 = mod_f32, .i32 = mod_i32, .cycles = 3)

// The result has the sign of the dividend.
ALWAYS_INLINE v128_t truncate_mod_f32(v128_t a, v128_t b) {
  return wasm_v128_or(magnitude_of(fmod_f32(a, b)), sign_bit(a));
}
ALWAYS_INLINE v128_t truncate_mod_i32(v128_t a, v128_t b) {
  return zero_where_zero(wasm_i32x4_sub(a, wasm_i32x4_mul(truncate_div_i32(a, b), b)), b);
}
BINARY(TruncateMod, .f32 = truncate_mod_f32, .i32 = truncate_mod_i32, .cycles = 3)
