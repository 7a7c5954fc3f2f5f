// acos, asin, atan and atan2.
#include "kernels/common/binary.h"
#include "kernels/common/unary.h"
#include "simd/simd_math.h"

#define PI 0x1.921fb6p1F
#define HALF_PI (PI / 2)

// asin(a) for a up to 1/2. For the `steep` lanes above that, asin(sqrt((1 - a) / 2)), which is half of acos(a).
ALWAYS_INLINE v128_t small_arcsine(v128_t a, v128_t steep) {
  const v128_t half = FLOATS(0.5F);
  const v128_t folded = nmadd(a, half, half);
  const v128_t z = blend(steep, folded, wasm_f32x4_mul(a, a));
  const v128_t s = blend(steep, wasm_f32x4_sqrt(folded), a);
  return madd(wasm_f32x4_mul(z, s), POLYNOMIAL(z, ASIN_TERMS), s);
}

ALWAYS_INLINE v128_t acos_f32(v128_t x) {
  const v128_t a = magnitude_of(x);
  const v128_t steep = wasm_f32x4_gt(a, FLOATS(0.5F));
  const v128_t y = wasm_v128_or(small_arcsine(a, steep), sign_bit(x));
  const v128_t from_end = madd(y, FLOATS(2), wasm_v128_and(is_negative(x), FLOATS(PI)));
  return blend(steep, from_end, wasm_f32x4_sub(FLOATS(HALF_PI), y));
}
UNARY(Acos, .f32 = acos_f32, .cycles = 3)

ALWAYS_INLINE v128_t asin_f32(v128_t x) {
  const v128_t a = magnitude_of(x);
  const v128_t steep = wasm_f32x4_gt(a, FLOATS(0.5F));
  const v128_t y = small_arcsine(a, steep);
  return wasm_v128_or(blend(steep, madd(y, FLOATS(-2), FLOATS(HALF_PI)), y), sign_bit(x));
}
UNARY(Asin, .f32 = asin_f32, .cycles = 3)

// The lesser of two magnitudes over the greater. A NaN in either gives NaN.
ALWAYS_INLINE v128_t lesser_over_greater(v128_t rise, v128_t run) {
  return wasm_f32x4_div(wasm_f32x4_pmin(rise, run), wasm_f32x4_pmax(run, rise));
}

// The angle in the first quadrant, from the ratio above.
ALWAYS_INLINE v128_t angle_of(v128_t ratio, v128_t steep) {
  const v128_t z = wasm_f32x4_mul(ratio, ratio);
  const v128_t y = madd(wasm_f32x4_mul(z, ratio), POLYNOMIAL(z, ATAN_TERMS), ratio);
  return blend(steep, wasm_f32x4_sub(FLOATS(HALF_PI), y), y);
}

ALWAYS_INLINE v128_t atan_f32(v128_t x) {
  const v128_t a = magnitude_of(x);
  const v128_t one = FLOATS(1);
  return wasm_v128_or(angle_of(lesser_over_greater(a, one), wasm_f32x4_gt(a, one)), sign_bit(x));
}
UNARY(Atan, .f32 = atan_f32, .cycles = 3)

ALWAYS_INLINE v128_t atan2_f32(v128_t y, v128_t x) {
  const v128_t rise = magnitude_of(y);
  const v128_t run = magnitude_of(x);
  // 0 / 0 counts as 0, and infinity / infinity as 1.
  const v128_t if_equal = wasm_v128_and(wasm_f32x4_ne(rise, wasm_f32x4_const_splat(0)), FLOATS(1));
  const v128_t ratio = blend(wasm_f32x4_eq(rise, run), if_equal, lesser_over_greater(rise, run));
  const v128_t angle = angle_of(ratio, wasm_f32x4_gt(rise, run));
  return wasm_v128_or(blend(wasm_i32x4_shr(x, 31), wasm_f32x4_sub(FLOATS(PI), angle), angle), sign_bit(y));
}
BINARY(Atan2, .f32 = atan2_f32, .cycles = 4)
