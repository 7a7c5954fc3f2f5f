#include "kernels/conv/winograd/handmade.h"

#include "simd/simd.h"

// Enough for a 5 x 5 filter of any values, and far fewer than weights that were quantised to a byte have.
#define FEW_MAGNITUDES 32
// Fine enough for binomial filters. Trained weights of 16 bits are finer near zero.
#define GRID 4096

bool looks_handmade(const float* values, int32_t count) {
  // A hash table of their bits. Weights that were quantised to a byte may take thousands of values to fill it.
  uint32_t known[256] = {0};
  int32_t magnitudes = 0;
  v128_t last = splat(0);
  for (int32_t i = 0; i < count; i += 4) {
    const v128_t sizes = wasm_f32x4_abs(wasm_v128_load(values + i));
    const v128_t scaled = wasm_f32x4_mul(sizes, splat(GRID));
    const v128_t is_plain = wasm_v128_or(wasm_f32x4_eq(scaled, wasm_f32x4_nearest(scaled)), wasm_f32x4_eq(sizes, last));
    for (uint32_t lanes = ~wasm_i32x4_bitmask(is_plain) & 15; lanes; lanes &= lanes - 1) {
      const int32_t at = i + __builtin_ctz(lanes);
      if (at >= count) break;
      last = wasm_f32x4_abs(wasm_v128_load32_splat(values + at));
      const uint32_t bits = wasm_u32x4_extract_lane(last, 0);
      uint8_t slot = bits * 0x9e3779b1U >> 24;
      while (known[slot] && known[slot] != bits) slot++;
      if (!known[slot] && ++magnitudes > FEW_MAGNITUDES) return false;
      known[slot] = bits;
    }
  }
  return true;
}
