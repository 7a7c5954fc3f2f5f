// Vector primitives that differ between the binaries, or that wasm lacks.
#pragma once

#include <wasm_simd128.h>

#include "base/base.h"

#ifdef __wasm_relaxed_simd__
// The loader takes the relaxed binary only where its multiply-add rounds once.
#define HAS_FMA 1
// a * b + c, and c - a * b.
static inline v128_t madd(v128_t a, v128_t b, v128_t c) { return wasm_f32x4_relaxed_madd(a, b, c); }
static inline v128_t nmadd(v128_t a, v128_t b, v128_t c) { return wasm_f32x4_relaxed_nmadd(a, b, c); }
// mask ? a : b, for a mask whose 32-bit lanes are all ones or all zeros.
static inline v128_t blend(v128_t mask, v128_t a, v128_t b) { return wasm_i32x4_relaxed_laneselect(a, b, mask); }
#else
#define HAS_FMA 0
static inline v128_t madd(v128_t a, v128_t b, v128_t c) { return wasm_f32x4_add(wasm_f32x4_mul(a, b), c); }
static inline v128_t nmadd(v128_t a, v128_t b, v128_t c) { return wasm_f32x4_sub(c, wasm_f32x4_mul(a, b)); }
static inline v128_t blend(v128_t mask, v128_t a, v128_t b) { return wasm_v128_bitselect(a, b, mask); }
#endif

// Keeps LLVM from moving the computation of `x` past later loads, whose values would then have to be spilled.
#define IN_ORDER(x) __asm__ volatile("" : "+r"(x)::"memory")

static inline v128_t splat(float x) { return wasm_f32x4_splat(x); }

// x limited to [low, high]. NaN stays NaN. On x86 this is two instructions, where f32x4.min and max are eight each.
static inline v128_t clamp_f32(v128_t x, v128_t low, v128_t high) {
  return wasm_f32x4_pmin(wasm_f32x4_pmax(x, low), high);
}

// Stores the first `count` 32-bit lanes, from 0 to 4.
static inline void store_lanes(void* to, v128_t x, int32_t count) {
  char* bytes = to;
  if (count >= 4) {
    wasm_v128_store(bytes, x);
    return;
  }
  if (count & 2) {
    wasm_v128_store64_lane(bytes, x, 0);
    x = wasm_i64x2_shuffle(x, x, 1, 1);
    bytes += 8;
  }
  if (count & 1) wasm_v128_store32_lane(bytes, x, 0);
}

// Stores the first `count` bytes, from 0 to 16.
static inline void store_bytes(void* to, v128_t x, int32_t count) {
  store_lanes(to, x, count / 4);
  const __u8x16 bytes = (__u8x16)x;
  for (int32_t i = count & ~3; i < count; i++) ((uint8_t*)to)[i] = bytes[i];
}

// Four masks of 32-bit lanes as 16 bools.
static inline v128_t masks_to_bools(v128_t a, v128_t b, v128_t c, v128_t d) {
  return wasm_i8x16_abs(wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(a, b), wasm_i16x8_narrow_i32x4(c, d)));
}

// Four bools as int32 lanes.
static inline v128_t load_bools(const void* from) {
  return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from)));
}

// A mask of the lanes of `positions + offset` that lie in [0, length).
static inline v128_t lanes_inside(v128_t positions, int32_t offset, int32_t length) {
  return wasm_u32x4_lt(wasm_i32x4_add(positions, wasm_i32x4_splat(offset)), wasm_i32x4_splat(length));
}

// The 32-bit elements at four addresses.
ALWAYS_INLINE v128_t gather_four(const void* a, const void* b, const void* c, const void* d) {
  const v128_t low = wasm_v128_load32_lane(b, wasm_v128_load32_zero(a), 1);
  return wasm_v128_load32_lane(d, wasm_v128_load32_lane(c, low, 2), 3);
}

// A mask of the first `count` 32-bit lanes.
static inline v128_t first_lanes(int32_t count) {
  return wasm_i32x4_lt(wasm_i32x4_make(0, 1, 2, 3), wasm_i32x4_splat(count));
}

static inline void transpose_4x4(v128_t rows[4]) {
  const v128_t low01 = wasm_i32x4_shuffle(rows[0], rows[1], 0, 4, 1, 5);
  const v128_t low23 = wasm_i32x4_shuffle(rows[2], rows[3], 0, 4, 1, 5);
  const v128_t high01 = wasm_i32x4_shuffle(rows[0], rows[1], 2, 6, 3, 7);
  const v128_t high23 = wasm_i32x4_shuffle(rows[2], rows[3], 2, 6, 3, 7);
  rows[0] = wasm_i64x2_shuffle(low01, low23, 0, 2);
  rows[1] = wasm_i64x2_shuffle(low01, low23, 1, 3);
  rows[2] = wasm_i64x2_shuffle(high01, high23, 0, 2);
  rows[3] = wasm_i64x2_shuffle(high01, high23, 1, 3);
}
