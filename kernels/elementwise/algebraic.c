// Signs, squares, roots and reciprocals. int32 wraps around.
#include "kernels/common/binary.h"
#include "kernels/common/unary.h"
#include "kernels/elementwise/complex.h"
#include "simd/simd_math.h"

static inline v128_t mul_no_nan_f32(v128_t a, v128_t b) { return unless_zero(b, wasm_f32x4_mul(a, b)); }
BINARY(MulNoNan, .f32 = mul_no_nan_f32)

static inline v128_t neg_f32(v128_t x) { return wasm_v128_xor(x, INTS(INT32_MIN)); }
UNARY_MAP(NEG, .f32 = neg_f32, .i32 = wasm_i32x4_neg, .unrolled = true)
UNARY_OR_COMPLEX(Neg, NEG, REAL, complex_neg)

static inline v128_t reciprocal_f32(v128_t x) { return wasm_f32x4_div(FLOATS(1), x); }
UNARY_MAP(RECIPROCAL, .f32 = reciprocal_f32, .unrolled = true)
UNARY_KERNEL(Reciprocal, RECIPROCAL, AS_F32)
UNARY_KERNEL(Inv, RECIPROCAL, AS_F32)

static inline v128_t rsqrt_f32(v128_t x) { return reciprocal_f32(wasm_f32x4_sqrt(x)); }
UNARY(Rsqrt, .f32 = rsqrt_f32, .cycles = 2)

// NaN and -0 give +0, as on the cpu backend.
static inline v128_t sign_f32(v128_t x) {
  const v128_t above = wasm_f32x4_gt(x, wasm_f32x4_const_splat(0));
  return wasm_f32x4_convert_i32x4(wasm_i32x4_sub(is_negative(x), above));
}
static inline v128_t sign_i32(v128_t x) { return wasm_i32x4_min(wasm_i32x4_max(x, INTS(-1)), INTS(1)); }
UNARY(Sign, .f32 = sign_f32, .i32 = sign_i32, .unrolled = true)

static inline v128_t softsign_f32(v128_t x) { return wasm_f32x4_div(x, wasm_f32x4_add(magnitude_of(x), FLOATS(1))); }
UNARY(Softsign, .f32 = softsign_f32, .cycles = 1)

UNARY(Sqrt, .f32 = wasm_f32x4_sqrt, .cycles = 1)

static inline v128_t square_f32(v128_t x) { return wasm_f32x4_mul(x, x); }
static inline v128_t square_i32(v128_t x) { return wasm_i32x4_mul(x, x); }
UNARY_MAP(SQUARE, .f32 = square_f32, .i32 = square_i32, .unrolled = true)
UNARY_OR_COMPLEX(Square, SQUARE, REAL, complex_square)
