// Rounding to whole numbers.
#include "unary.h"

static inline v128_t same(v128_t x) { return x; }

// Ties go to the even neighbour, as on the cpu and WebGL backends.
static inline v128_t round_f32(v128_t x) { return wasm_f32x4_nearest(x); }
UNARY(Round, .f32 = round_f32, .i32 = same)
