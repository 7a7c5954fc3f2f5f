// Rounding to whole numbers.
#include "unary.h"

static inline v128_t same(v128_t x) { return x; }

UNARY(Ceil, .f32 = wasm_f32x4_ceil, .i32 = same)
UNARY(Floor, .f32 = wasm_f32x4_floor, .i32 = same)
// Ties go to the even neighbour, as on the cpu and WebGL backends.
UNARY(Round, .f32 = wasm_f32x4_nearest, .i32 = same)
