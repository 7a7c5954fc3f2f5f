#include "kernels/image/pixels.h"

typedef struct {
  const char* base;
  const uint32_t* offsets;
} Source;

ALWAYS_INLINE v128_t copied_lanes(const void* context, Packing packing, int32_t i, uint32_t skip) {
  const Source* source = context;
  return load_pixels(packing, source->base, source->offsets, i, skip);
}

void gather_pixels(float* out, const char* base, const uint32_t* offsets, int32_t count, int32_t channels) {
  write_pixels(copied_lanes, &(Source){base, offsets}, out, count, channels);
}
