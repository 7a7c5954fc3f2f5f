// Operations on bits and bools, and the tests for special values.
#include "binary.h"
#include "simd_math.h"
#include "unary.h"

BINARY_MAP(BitwiseAnd, .i32 = wasm_v128_and, .bools = wasm_v128_and)
BINARY_KERNEL(BitwiseAnd, BitwiseAnd_map, I32 | BOOL)
BINARY_KERNEL(LogicalAnd, BitwiseAnd_map, BOOL)

BINARY_MAP(LogicalOr, .bools = wasm_v128_or)
BINARY_KERNEL(LogicalOr, LogicalOr_map, BOOL)

BINARY_MAP(LogicalXor, .bools = wasm_v128_xor)
BINARY_KERNEL(LogicalXor, LogicalXor_map, BOOL)

static inline v128_t not_bools(v128_t x) { return wasm_v128_xor(x, INTS(0x01010101)); }
UNARY_MAP(LogicalNot, .bools = not_bools)
UNARY_KERNEL(LogicalNot, LogicalNot_map, BOOL)

static inline v128_t is_finite_f32(v128_t x) { return wasm_f32x4_lt(magnitude_of(x), FLOATS(INFINITY_F32)); }
UNARY(IsFinite, .f32 = is_finite_f32, .compares = true)

static inline v128_t is_inf_f32(v128_t x) { return wasm_f32x4_eq(magnitude_of(x), FLOATS(INFINITY_F32)); }
UNARY(IsInf, .f32 = is_inf_f32, .compares = true)

static inline v128_t is_nan_f32(v128_t x) { return wasm_f32x4_ne(x, x); }
UNARY(IsNan, .f32 = is_nan_f32, .compares = true)
