// The copy of one run of contiguous bytes, for loops that copy many runs of the same length.
#pragma once

#include <string.h>

#include "simd/simd.h"

// From here on the engine's memory.copy, with its wider registers, beats a loop of 16-byte moves.
#define BULK_BYTES 1024

// Each class of lengths has a copy without branches, or with one loop.
typedef enum { RUN_1, RUN_2_TO_3, RUN_4, RUN_5_TO_8, RUN_9_TO_16, RUN_17_TO_32, RUN_LONG, RUN_BULK } RunClass;

// For bytes > 0.
static inline RunClass run_class(size_t bytes) {
  if (bytes > 32) return bytes < BULK_BYTES ? RUN_LONG : RUN_BULK;
  if (bytes > 8) return bytes > 16 ? RUN_17_TO_32 : RUN_9_TO_16;
  if (bytes >= 4) return bytes > 4 ? RUN_5_TO_8 : RUN_4;
  return bytes > 1 ? RUN_2_TO_3 : RUN_1;
}

// Two pieces that may overlap cover every length from one piece to two.
ALWAYS_INLINE void copy_both_ends(char* to, const char* from, size_t bytes, size_t piece) {
  memcpy(to, from, piece);
  memcpy(to + bytes - piece, from + bytes - piece, piece);
}

ALWAYS_INLINE void copy_vector(char* to, const char* from) { wasm_v128_store(to, wasm_v128_load(from)); }

ALWAYS_INLINE void copy_vector_pair(char* to, const char* from) {
  const v128_t low = wasm_v128_load(from);
  const v128_t high = wasm_v128_load(from + 16);
  wasm_v128_store(to, low);
  wasm_v128_store(to + 16, high);
}

ALWAYS_INLINE void copy_run(char* to, const char* from, size_t bytes, RunClass class) {
  switch (class) {
    case RUN_1:
      *to = *from;
      break;
    case RUN_2_TO_3:
      copy_both_ends(to, from, bytes, 2);
      break;
    case RUN_4:
      memcpy(to, from, 4);
      break;
    case RUN_5_TO_8:
      copy_both_ends(to, from, bytes, 4);
      break;
    case RUN_9_TO_16:
      copy_both_ends(to, from, bytes, 8);
      break;
    case RUN_17_TO_32:
      copy_vector(to, from);
      copy_vector(to + bytes - 16, from + bytes - 16);
      break;
    case RUN_LONG:
      NO_UNROLL for (size_t i = 0; i < bytes - 32; i += 32) copy_vector_pair(to + i, from + i);
      copy_vector_pair(to + bytes - 32, from + bytes - 32);
      break;
    case RUN_BULK:
      memcpy(to, from, bytes);
      break;
  }
}

#define RUN_CLASS_CASE(class, loop, ...) \
  case class:                            \
    loop(__VA_ARGS__, class);            \
    break;

// Calls loop(arguments..., class) with the class of `bytes` as a constant.
#define WITH_RUN_CLASS(bytes, ...)            \
  switch (run_class(bytes)) {                 \
    RUN_CLASS_CASE(RUN_1, __VA_ARGS__)        \
    RUN_CLASS_CASE(RUN_2_TO_3, __VA_ARGS__)   \
    RUN_CLASS_CASE(RUN_4, __VA_ARGS__)        \
    RUN_CLASS_CASE(RUN_5_TO_8, __VA_ARGS__)   \
    RUN_CLASS_CASE(RUN_9_TO_16, __VA_ARGS__)  \
    RUN_CLASS_CASE(RUN_17_TO_32, __VA_ARGS__) \
    RUN_CLASS_CASE(RUN_LONG, __VA_ARGS__)     \
    RUN_CLASS_CASE(RUN_BULK, __VA_ARGS__)     \
  }
