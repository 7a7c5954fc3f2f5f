// sin, cos and tan: the angle is reduced to an eighth of a turn either way, where polynomials serve.
#include "kernels/common/unary.h"
#include "simd/simd_math_f64.h"

// Below this, quarters * HALF_PI_HIGH is exact: the constant has 33 bits.
#define HUGE_ANGLE 0x1p20F
#define HALF_PI_HIGH 0x1.921fb544p0
#define HALF_PI_LOW 0x1.0b4611a626331p-34

// An angle of quarters * pi / 2 + rest. Only the two low bits of `quarters` count.
typedef struct {
  v128_t quarters;
  v128_t rest[2];  // in float64
} Angle;

// The bits of 1 / (2 pi), after a word of zeros for the whole part.
static const uint32_t TURNS_PER_RADIAN[] = {0,          0x28be60db, 0x9391054a, 0x7f09d5f4,
                                            0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea};

// Payne and Hanek's reduction: the fraction of a turn in units of 2^-64. The bits of 1 / (2 pi) that would only add
// whole turns are skipped. `bits` is a float32 from HUGE_ANGLE up.
static uint64_t fraction_of_turn(uint32_t bits) {
  const uint64_t mantissa = (bits & 0x7fffff) | 0x800000;
  const uint32_t first_bit = (bits >> 23) - 150 + 32;
  const uint32_t* words = TURNS_PER_RADIAN + first_bit / 32;
  uint64_t products[3];
  for (int i = 0; i < 3; i++)
    products[i] = mantissa * (uint32_t)(((uint64_t)words[i] << 32 | words[i + 1]) >> (32 - first_bit % 32));
  return (products[0] << 32) + products[1] + (products[2] >> 32);
}

ALWAYS_INLINE Angle reduce_moderate(v128_t x) {
  v128_t shifted[2];
  v128_t rest[2];
  UNROLL for (int h = 0; h < 2; h++) {
    const v128_t shifter = DOUBLES(WHOLE_SHIFTER);
    const v128_t wide = widen_f32(x, h);
    shifted[h] = madd_f64(wide, DOUBLES(0x1.45f306dc9c883p-1), shifter);
    const v128_t quarters = wasm_f64x2_sub(shifted[h], shifter);
    rest[h] = madd_f64(quarters, DOUBLES(-HALF_PI_LOW), madd_f64(quarters, DOUBLES(-HALF_PI_HIGH), wide));
  }
  return (Angle){low_words(shifted), {rest[0], rest[1]}};
}

// The same reduction for each lane that is huge and finite.
static NOINLINE void reduce_huge(Angle* angle, v128_t x) {
  __u32x4 quarters = (__u32x4)angle->quarters;
  __f64x2 rest[2] = {(__f64x2)angle->rest[0], (__f64x2)angle->rest[1]};
  for (int i = 0; i < 4; i++) {
    if (!(((__f32x4)x)[i] >= HUGE_ANGLE && ((__f32x4)x)[i] < INFINITY_F32)) continue;
    const uint64_t turn = fraction_of_turn(((__u32x4)x)[i]);
    quarters[i] = (turn + (1ULL << 61)) >> 62;
    rest[i / 2][i % 2] = (double)(int64_t)(turn << 2) * (0x1p-64 * (HALF_PI_HIGH + HALF_PI_LOW));
  }
  *angle = (Angle){(v128_t)quarters, {(v128_t)rest[0], (v128_t)rest[1]}};
}

// Reduces |x|. Infinity and NaN leave a rest of NaN.
ALWAYS_INLINE Angle reduce_angle(v128_t x) {
  x = magnitude_of(x);
  const Angle moderate = reduce_moderate(x);
  if (!UNLIKELY_ANY(wasm_f32x4_ge(x, FLOATS(HUGE_ANGLE)))) return moderate;
  Angle exact = moderate;
  reduce_huge(&exact, x);
  return exact;
}

ALWAYS_INLINE v128_t is_odd(v128_t n) { return wasm_i32x4_shr(wasm_i32x4_shl(n, 31), 31); }

ALWAYS_INLINE v128_t sine_of(v128_t quarters, v128_t r) {
  const v128_t z = wasm_f32x4_mul(r, r);
  const v128_t sine = madd(wasm_f32x4_mul(z, r), POLYNOMIAL(z, SIN_TERMS), r);
  const v128_t cosine = madd(z, POLYNOMIAL(z, COS_TERMS), FLOATS(1));
  return wasm_v128_xor(blend(is_odd(quarters), cosine, sine), sign_bit(wasm_i32x4_shl(quarters, 30)));
}

ALWAYS_INLINE v128_t cos_f32(v128_t x) {
  const Angle angle = reduce_angle(x);
  return sine_of(wasm_i32x4_add(angle.quarters, INTS(1)), narrow_f64(angle.rest));
}
UNARY(Cos, .f32 = cos_f32, .cycles = 4)

ALWAYS_INLINE v128_t sin_f32(v128_t x) {
  const Angle angle = reduce_angle(x);
  return wasm_v128_xor(sine_of(angle.quarters, narrow_f64(angle.rest)), sign_bit(x));
}
UNARY(Sin, .f32 = sin_f32, .cycles = 4)

// Lambert's continued fraction, cut off after 11: tan(r) = r N(r^2) / D(r^2), within 1e-10.
TERMS_OF(double) TAN_NUMERATOR[] = {10395, -1260, 21};
TERMS_OF(double) TAN_DENOMINATOR[] = {10395, -4725, 210, -1};

// All in float64, since tfjs-core's specs want the nearest float32 close to a pole. A quarter turn on, it is -1 / tan.
ALWAYS_INLINE v128_t tan_f32(v128_t x) {
  const Angle angle = reduce_angle(x);
  const v128_t odd = is_odd(angle.quarters);
  v128_t halves[2];
  UNROLL for (int h = 0; h < 2; h++) {
    const v128_t z = wasm_f64x2_mul(angle.rest[h], angle.rest[h]);
    const v128_t n = wasm_f64x2_mul(angle.rest[h], POLYNOMIAL_F64(z, TAN_NUMERATOR));
    const v128_t d = POLYNOMIAL_F64(z, TAN_DENOMINATOR);
    const v128_t inverted = wasm_i64x2_extend_low_i32x4(half_of(odd, h));
    halves[h] = wasm_f64x2_div(blend(inverted, d, n), blend(inverted, n, d));
  }
  return wasm_v128_xor(narrow_f64(halves), sign_bit(wasm_v128_xor(x, odd)));
}
UNARY(Tan, .f32 = tan_f32, .cycles = 5)
