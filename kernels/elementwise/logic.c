// Operations on bits and bools, and the tests for special values.
#include "kernels/common/binary.h"
#include "kernels/common/unary.h"
#include "simd/simd_math.h"

BINARY_MAP(BITWISE_AND, .i32 = wasm_v128_and, .bools = wasm_v128_and, .unrolled = true)
BINARY_KERNEL(BitwiseAnd, BITWISE_AND, I32 | BOOL)
BINARY_KERNEL(LogicalAnd, BITWISE_AND, BOOL)

BINARY_MAP(BITWISE_OR, .i32 = wasm_v128_or, .bools = wasm_v128_or, .unrolled = true)
BINARY_KERNEL(BitwiseOr, BITWISE_OR, I32 | BOOL)
BINARY_KERNEL(LogicalOr, BITWISE_OR, BOOL)

BINARY_MAP(BITWISE_XOR, .i32 = wasm_v128_xor, .bools = wasm_v128_xor, .unrolled = true)
BINARY_KERNEL(BitwiseXor, BITWISE_XOR, I32 | BOOL)
BINARY_KERNEL(LogicalXor, BITWISE_XOR, BOOL)

static inline v128_t not_bools(v128_t x) { return wasm_v128_xor(x, INTS(0x01010101)); }
UNARY_MAP(INVERT, .i32 = wasm_v128_not, .bools = not_bools, .unrolled = true)
UNARY_KERNEL(Invert, INVERT, I32 | BOOL)
UNARY_KERNEL(LogicalNot, INVERT, BOOL)

// wasm shifts all lanes alike, so each bit of the counts takes a step. As in TensorFlow, a count is held to [0, 31].
ALWAYS_INLINE v128_t shift_lanes(v128_t shift(v128_t, uint32_t), v128_t x, v128_t counts) {
  counts = wasm_i32x4_min(wasm_i32x4_max(counts, wasm_i32x4_const_splat(0)), INTS(31));
  UNROLL for (int bit = 0; bit < 5; bit++) {
    x = blend(wasm_i32x4_shr(wasm_i32x4_shl(counts, 31 - bit), 31), shift(x, 1 << bit), x);
  }
  return x;
}

static inline v128_t left_shift_i32(v128_t a, v128_t b) { return shift_lanes(wasm_i32x4_shl, a, b); }
BINARY(LeftShift, .i32 = left_shift_i32, .cycles = 2)

static inline v128_t right_shift_i32(v128_t a, v128_t b) { return shift_lanes(wasm_i32x4_shr, a, b); }
BINARY(RightShift, .i32 = right_shift_i32, .cycles = 2)

static inline v128_t is_finite_f32(v128_t x) { return wasm_f32x4_lt(magnitude_of(x), FLOATS(INFINITY_F32)); }
UNARY(IsFinite, .f32 = is_finite_f32, .compares = true, .unrolled = true)

static inline v128_t is_inf_f32(v128_t x) { return wasm_f32x4_eq(magnitude_of(x), FLOATS(INFINITY_F32)); }
UNARY(IsInf, .f32 = is_inf_f32, .compares = true, .unrolled = true)

static inline v128_t is_nan_f32(v128_t x) { return wasm_f32x4_ne(x, x); }
UNARY(IsNan, .f32 = is_nan_f32, .compares = true, .unrolled = true)
