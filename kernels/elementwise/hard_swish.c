// HardSwish: x * relu6(x + 3) / 6.
#include "kernels/common/unary.h"
#include "simd/simd_math.h"

static inline v128_t hard_swish_f32(v128_t x) {
  const v128_t gate = wasm_f32x4_mul(wasm_f32x4_add(x, FLOATS(3)), FLOATS(1.0F / 6));
  return wasm_f32x4_mul(x, clamp_f32(gate, FLOATS(0), FLOATS(1)));
}
UNARY(HardSwish, .f32 = hard_swish_f32, .unrolled = true)
