// The folds that reduce.h offers.
#include "engines/reduce/reduce.h"

// pmax and pmin keep a NaN in `a`. One in `b` becomes all ones, which is a NaN too. On x86 this takes three
// instructions, where f32x4.max takes eight.
static inline v128_t max_or_nan(v128_t a, v128_t b) { return wasm_v128_or(wasm_f32x4_pmax(a, b), wasm_f32x4_ne(b, b)); }
static inline v128_t min_or_nan(v128_t a, v128_t b) { return wasm_v128_or(wasm_f32x4_pmin(a, b), wasm_f32x4_ne(b, b)); }

REDUCER(REDUCE_ALL, wasm_v128_and, wasm_i32x4_splat(1));
REDUCER(REDUCE_ANY, wasm_v128_or, wasm_i32x4_splat(0));
REDUCER(REDUCE_MAX_F32, max_or_nan, splat(-__builtin_inff()));
REDUCER(REDUCE_MAX_I32, wasm_i32x4_max, wasm_i32x4_splat(INT32_MIN));
// The first operand is always a fold, and so never NaN.
REDUCER(REDUCE_MAX_NUMBER, wasm_f32x4_pmax, splat(-__builtin_inff()));
REDUCER(REDUCE_MIN_F32, min_or_nan, splat(__builtin_inff()));
REDUCER(REDUCE_MIN_I32, wasm_i32x4_min, wasm_i32x4_splat(INT32_MAX));
REDUCER(REDUCE_PRODUCT_F32, wasm_f32x4_mul, splat(1));
REDUCER(REDUCE_PRODUCT_I32, wasm_i32x4_mul, wasm_i32x4_splat(1));
REDUCER(REDUCE_SUM_F32, wasm_f32x4_add, splat(0));
REDUCER(REDUCE_SUM_I32, wasm_i32x4_add, wasm_i32x4_splat(0));
