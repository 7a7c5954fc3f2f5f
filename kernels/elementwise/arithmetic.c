// Sums, differences, products and extremes. int32 wraps around.
#include "kernels/elementwise/arithmetic.h"

#include "kernels/common/binary.h"
#include "simd/simd_math.h"

static inline v128_t add_f32(v128_t a, v128_t b) { return wasm_f32x4_add(a, b); }
static inline v128_t add_i32(v128_t a, v128_t b) { return wasm_i32x4_add(a, b); }
ALWAYS_INLINE v128_t add_lanes(UNUSED const void* context, const v128_t* x) { return add_f32(x[0], x[1]); }
CLAMPED_LOOP(add_and_clamp, add_lanes, 2)
BINARY_MAP(ADD, .f32 = add_f32, .i32 = add_i32, .c64 = add_f32, .unrolled = true, .clamped = add_and_clamp)
BINARY_KERNEL(Add, ADD, NUMERIC)
BINARY_KERNEL(AddV2, ADD, NUMERIC)

static inline v128_t sub_f32(v128_t a, v128_t b) { return wasm_f32x4_sub(a, b); }
static inline v128_t sub_i32(v128_t a, v128_t b) { return wasm_i32x4_sub(a, b); }
BINARY_MAP(SUB, .f32 = sub_f32, .i32 = sub_i32, .c64 = sub_f32, .unrolled = true)
BINARY_KERNEL(Sub, SUB, NUMERIC)

static inline v128_t multiply_f32(v128_t a, v128_t b) { return wasm_f32x4_mul(a, b); }
static inline v128_t multiply_i32(v128_t a, v128_t b) { return wasm_i32x4_mul(a, b); }
static inline v128_t multiply_bools(v128_t a, v128_t b) { return wasm_v128_and(a, b); }
// Not fused, so that a number times its conjugate is real.
static inline v128_t multiply_c64(v128_t a, v128_t b) {
  const v128_t by_real = wasm_f32x4_mul(wasm_i32x4_shuffle(a, a, 0, 0, 2, 2), b);
  const v128_t by_imag = wasm_f32x4_mul(wasm_i32x4_shuffle(a, a, 1, 1, 3, 3), wasm_i32x4_shuffle(b, b, 1, 0, 3, 2));
  return wasm_f32x4_add(by_real, wasm_v128_xor(by_imag, wasm_f32x4_const(-0.0F, 0, -0.0F, 0)));
}
BINARY_MAP(MULTIPLY, .f32 = multiply_f32, .i32 = multiply_i32, .bools = multiply_bools, .c64 = multiply_c64,
           .unrolled = true)
BINARY_KERNEL(Multiply, MULTIPLY, NUMERIC)

static inline v128_t square_f32(v128_t x) { return multiply_f32(x, x); }
static inline v128_t square_i32(v128_t x) { return multiply_i32(x, x); }
static inline v128_t squared_difference_f32(v128_t a, v128_t b) { return square_f32(sub_f32(a, b)); }
static inline v128_t squared_difference_i32(v128_t a, v128_t b) { return square_i32(sub_i32(a, b)); }
BINARY(SquaredDifference, .f32 = squared_difference_f32, .i32 = squared_difference_i32, .unrolled = true)

// The two orders differ only for a NaN or for zeros of both signs, and then the OR is NaN or -0.
static inline v128_t minimum_f32(v128_t a, v128_t b) {
  return wasm_v128_or(wasm_f32x4_pmin(a, b), wasm_f32x4_pmin(b, a));
}
static inline v128_t minimum_i32(v128_t a, v128_t b) { return wasm_i32x4_min(a, b); }
BINARY(Minimum, .f32 = minimum_f32, .i32 = minimum_i32, .unrolled = true)

// As above, but zeros that differ in sign must give +0.
static inline v128_t maximum_f32(v128_t a, v128_t b) {
  const v128_t one_way = wasm_f32x4_pmax(a, b);
  const v128_t other_way = wasm_f32x4_pmax(b, a);
  return wasm_v128_xor(wasm_v128_or(one_way, other_way), sign_bit(wasm_v128_xor(one_way, other_way)));
}
static inline v128_t maximum_i32(v128_t a, v128_t b) { return wasm_i32x4_max(a, b); }
BINARY(Maximum, .f32 = maximum_f32, .i32 = maximum_i32, .unrolled = true)
