#include "simd/simd.h"

// a * a + b, from which the loader learns how the multiply-add rounds.
EXPORT(square_plus) float square_plus(float a, float b) {
  return wasm_f32x4_extract_lane(madd(splat(a), splat(a), splat(b)), 0);
}
