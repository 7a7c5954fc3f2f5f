// Operations on bits and bools, and the tests for special values.
#include "kernels/common/binary.h"
#include "kernels/common/unary.h"
#include "simd/simd_math.h"

BINARY_MAP(BITWISE_AND, .i32 = wasm_v128_and, .bools = wasm_v128_and, .unrolled = true)
BINARY_KERNEL(BitwiseAnd, BITWISE_AND, I32 | BOOL)
BINARY_KERNEL(LogicalAnd, BITWISE_AND, BOOL)

BINARY_MAP(LOGICAL_OR, .bools = wasm_v128_or, .unrolled = true)
BINARY_KERNEL(LogicalOr, LOGICAL_OR, BOOL)

BINARY_MAP(LOGICAL_XOR, .bools = wasm_v128_xor, .unrolled = true)
BINARY_KERNEL(LogicalXor, LOGICAL_XOR, BOOL)

static inline v128_t not_bools(v128_t x) { return wasm_v128_xor(x, INTS(0x01010101)); }
UNARY_MAP(LOGICAL_NOT, .bools = not_bools, .unrolled = true)
UNARY_KERNEL(LogicalNot, LOGICAL_NOT, BOOL)

static inline v128_t is_finite_f32(v128_t x) { return wasm_f32x4_lt(magnitude_of(x), FLOATS(INFINITY_F32)); }
UNARY(IsFinite, .f32 = is_finite_f32, .compares = true, .unrolled = true)

static inline v128_t is_inf_f32(v128_t x) { return wasm_f32x4_eq(magnitude_of(x), FLOATS(INFINITY_F32)); }
UNARY(IsInf, .f32 = is_inf_f32, .compares = true, .unrolled = true)

static inline v128_t is_nan_f32(v128_t x) { return wasm_f32x4_ne(x, x); }
UNARY(IsNan, .f32 = is_nan_f32, .compares = true, .unrolled = true)
