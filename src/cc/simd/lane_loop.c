#include "simd/lane_loop.h"

void store_last_bytes(void* to, v128_t x, int32_t count) { store_bytes(to, x, count); }
