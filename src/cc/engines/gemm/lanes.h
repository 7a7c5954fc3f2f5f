// Helpers for the engine's vector loops.
#pragma once

#include "simd/simd.h"  // IWYU pragma: export

// Hides how a loop's pointer or counter advances. LLVM would otherwise derive all from one, and could then not fold
// constant offsets into loads and stores.
#define OPAQUE(x) __asm__("" : "+r"(x))

// Values 0 to `last`, at most 3, that lie `stride` apart. The lanes after them repeat the last.
ALWAYS_INLINE v128_t gather_strided(const float* from, int32_t stride, int32_t last) {
  return gather_four(from, from + min_i32(1, last) * stride, from + min_i32(2, last) * stride, from + last * stride);
}

// WebKit takes a splat whose address has a constant offset through a general register, which costs a tile a third of
// its speed. Hiding the offset costs V8 a few percent, so only the binary that WebKit runs does it.
ALWAYS_INLINE v128_t splat_from(const void* value) {
  if (!HAS_FMA) OPAQUE(value);
  return wasm_v128_load32_splat(value);
}

// Four of `count` values from `first` on, with zeros for those past the last.
ALWAYS_INLINE v128_t load_or_zeros(const float* values, int32_t first, int32_t count) {
  return wasm_v128_and(wasm_v128_load(values + min_i32(first, count)), first_lanes(count - first));
}
