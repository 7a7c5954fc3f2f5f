// What the kernels that sample an image do with its pixels. A pixel is `channels` adjacent 32-bit elements.
#pragma once

#include "simd/simd.h"

// Exact where a equals b, so that flat regions stay flat.
static inline v128_t lerp(v128_t a, v128_t b, v128_t fraction) { return madd(wasm_f32x4_sub(b, a), fraction, a); }

// With a NULL base, the offset is an address.
static inline const void* byte_at(const char* base, uint32_t offset) {
  return (const void*)((uintptr_t)base + offset);  // NOLINT(performance-no-int-to-ptr)
}

// The 32-bit elements at four byte offsets from `base`.
ALWAYS_INLINE v128_t gather_lanes(const char* base, const uint32_t* offsets) {
  return gather_four(byte_at(base, offsets[0]), byte_at(base, offsets[1]), byte_at(base, offsets[2]),
                     byte_at(base, offsets[3]));
}

// How a loop fills its vectors: with four pixels of one channel, with one whole pixel, or with a part of one.
typedef enum { FOUR_PIXELS, ONE_PIXEL, PART_OF_A_PIXEL } Packing;

// The elements from byte `skip` on of pixel i, or with FOUR_PIXELS the pixels from i on.
ALWAYS_INLINE v128_t load_pixels(Packing packing, const char* base, const uint32_t* offsets, int32_t i, uint32_t skip) {
  return packing == FOUR_PIXELS ? gather_lanes(base, offsets + i) : wasm_v128_load(byte_at(base, offsets[i] + skip));
}

// A number for each pixel, in the lanes that load_pixels puts that pixel in.
ALWAYS_INLINE v128_t load_per_pixel(Packing packing, const void* numbers, int32_t i) {
  const float* first = (const float*)numbers + i;
  return packing == FOUR_PIXELS ? wasm_v128_load(first) : wasm_v128_load32_splat(first);
}

// Computes one vector of the result. `packing`, `i` and `skip` are as for load_pixels.
typedef v128_t PixelLanes(const void* context, Packing packing, int32_t i, uint32_t skip);

// Writes `count` > 0 pixels. Tables that `lanes` reads need valid entries up to a multiple of four.
// A pixel's last vector may spill into the next pixel, which is written later; only the last pixel needs care.
ALWAYS_INLINE void write_pixels(PixelLanes* lanes, const void* context, float* restrict out, int32_t count,
                                int32_t channels) {
  int32_t i = 0;
  if (channels == 1) {
    NO_UNROLL for (; i < count; i += 4) store_lanes(out + i, lanes(context, FOUR_PIXELS, i, 0), count - i);
    return;
  }
  if (channels <= 4) {
    NO_UNROLL for (; i < count - 1; i++, out += channels) wasm_v128_store(out, lanes(context, ONE_PIXEL, i, 0));
  }
  for (; i < count - 1; i++, out += channels) {
    NO_UNROLL for (int32_t c = 0; c < channels; c += 4) {
      wasm_v128_store(out + c, lanes(context, PART_OF_A_PIXEL, i, 4U * c));
    }
  }
  for (int32_t c = 0; c < channels; c += 4) {
    store_lanes(out + c, lanes(context, PART_OF_A_PIXEL, i, 4U * c), channels - c);
  }
}

// Copies the `count` > 0 pixels that lie at byte offsets from `base`.
void gather_pixels(float* out, const char* base, const uint32_t* offsets, int32_t count, int32_t channels);
