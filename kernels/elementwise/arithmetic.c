// The basic arithmetic of two tensors. int32 wraps around.
#include "binary.h"

static inline v128_t add_f32(v128_t a, v128_t b) { return wasm_f32x4_add(a, b); }
static inline v128_t add_i32(v128_t a, v128_t b) { return wasm_i32x4_add(a, b); }
BINARY(Add, .f32 = add_f32, .i32 = add_i32)
