// Rounding to whole numbers.
#include "kernels/common/unary.h"

static inline v128_t same(v128_t x) { return x; }

UNARY(Ceil, .f32 = wasm_f32x4_ceil, .i32 = same, .unrolled = true)
UNARY(Floor, .f32 = wasm_f32x4_floor, .i32 = same, .unrolled = true)
// Ties go to the even neighbour, as on the cpu and WebGL backends.
UNARY(Round, .f32 = wasm_f32x4_nearest, .i32 = same, .unrolled = true)
