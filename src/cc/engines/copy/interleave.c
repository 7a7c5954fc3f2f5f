#include "engines/copy/interleave.h"

#include <string.h>

#include "engines/nest.h"
#include "simd/simd.h"

// From four words of each of `count` streams to four rows of `count` words.
ALWAYS_INLINE void zip(v128_t v[4], int32_t count) {
  const v128_t a = v[0];
  const v128_t b = v[1];
  if (count == 2) {
    v[0] = wasm_i32x4_shuffle(a, b, 0, 4, 1, 5);
    v[1] = wasm_i32x4_shuffle(a, b, 2, 6, 3, 7);
  } else if (count == 3) {
    const v128_t c = v[2];
    const v128_t ab = wasm_i32x4_shuffle(a, b, 0, 2, 4, 6);
    const v128_t bc = wasm_i32x4_shuffle(b, c, 1, 3, 5, 7);
    const v128_t ca = wasm_i32x4_shuffle(c, a, 0, 2, 5, 7);
    v[0] = wasm_i32x4_shuffle(ab, ca, 0, 2, 4, 6);
    v[1] = wasm_i32x4_shuffle(bc, ab, 0, 2, 5, 7);
    v[2] = wasm_i32x4_shuffle(ca, bc, 1, 3, 5, 7);
  } else {
    transpose_4x4(v);
  }
}

ALWAYS_INLINE void unzip(v128_t v[4], int32_t count) {
  const v128_t a = v[0];
  const v128_t b = v[1];
  if (count == 2) {
    v[0] = wasm_i32x4_shuffle(a, b, 0, 2, 4, 6);
    v[1] = wasm_i32x4_shuffle(a, b, 1, 3, 5, 7);
  } else if (count == 3) {
    const v128_t c = v[2];
    v[0] = wasm_i32x4_shuffle(wasm_i32x4_shuffle(a, b, 0, 3, 6, 6), c, 0, 1, 2, 5);
    v[1] = wasm_i32x4_shuffle(wasm_i32x4_shuffle(a, b, 1, 4, 7, 7), c, 0, 1, 2, 6);
    v[2] = wasm_i32x4_shuffle(wasm_i32x4_shuffle(a, b, 2, 5, 5, 5), c, 0, 1, 4, 7);
  } else {
    transpose_4x4(v);
  }
}

ALWAYS_INLINE void move_words(char* matrix, int32_t stride, char* const* streams, int32_t count, int32_t rows,
                              bool to_matrix) {
  char* stream[4];
  UNROLL for (int i = 0; i < count; i++) stream[i] = streams[i];
  const int32_t vector_stride = count == 4 ? stride : 16;
  const size_t end = 4 * (size_t)rows;
  size_t at = 0;
  NO_UNROLL for (; at + 16 <= end; at += 16, matrix = element_at(matrix, 4, stride)) {
    v128_t v[4];
    if (to_matrix) {
      UNROLL for (int i = 0; i < count; i++) v[i] = wasm_v128_load(stream[i] + at);
      zip(v, count);
      UNROLL for (int i = 0; i < count; i++) wasm_v128_store(element_at(matrix, i, vector_stride), v[i]);
    } else {
      UNROLL for (int i = 0; i < count; i++) v[i] = wasm_v128_load(element_at(matrix, i, vector_stride));
      unzip(v, count);
      UNROLL for (int i = 0; i < count; i++) wasm_v128_store(stream[i] + at, v[i]);
    }
  }
  NO_UNROLL for (; at < end; at += 4, matrix = element_at(matrix, 1, stride)) {
    UNROLL for (int i = 0; i < count; i++) {
      char* cell = matrix + 4 * i;
      memcpy(to_matrix ? cell : stream[i] + at, to_matrix ? stream[i] + at : cell, 4);
    }
  }
}

ALWAYS_INLINE void move_any_count(char* matrix, int32_t stride, char* const* streams, int32_t count, int32_t rows,
                                  bool to_matrix) {
  if (count == 2) {
    move_words(matrix, 8, streams, 2, rows, to_matrix);
  } else if (count == 3) {
    move_words(matrix, 12, streams, 3, rows, to_matrix);
  } else {
    move_words(matrix, stride, streams, 4, rows, to_matrix);
  }
}

void interleave_words(char* matrix, int32_t stride, char* const* streams, int32_t stream_count, int32_t rows) {
  move_any_count(matrix, stride, streams, stream_count, rows, true);
}

void deinterleave_words(char* matrix, int32_t stride, char* const* streams, int32_t stream_count, int32_t rows) {
  move_any_count(matrix, stride, streams, stream_count, rows, false);
}

// Sixteen rows at a time, of which the last overlap those before. Each vector of the result picks its bytes from
// all `count` vectors that were read; a swizzle gives 0 for a pick that lies in another.
ALWAYS_INLINE void shuffle_bytes(char* matrix, char* const* streams, int32_t count, int32_t rows, bool to_matrix) {
  _Alignas(16) uint8_t picks[64];
  NO_UNROLL for (int32_t in_matrix = 0; in_matrix < 16 * count; in_matrix++) {
    const int32_t in_streams = in_matrix % count * 16 + in_matrix / count;
    picks[to_matrix ? in_matrix : in_streams] = to_matrix ? in_streams : in_matrix;
  }
  for (int32_t next = 0; next < rows; next += 16) {
    const int32_t row = min_i32(next, rows - 16);
    char* block = matrix + row * count;
    v128_t read[4];
    UNROLL for (int i = 0; i < count; i++) read[i] = wasm_v128_load(to_matrix ? streams[i] + row : block + 16 * i);
    NO_UNROLL for (int k = 0; k < count; k++) {
      v128_t picked = wasm_i8x16_const_splat(0);
      UNROLL for (int i = 0; i < count; i++) {
        const v128_t lanes = wasm_i8x16_sub(wasm_v128_load(picks + 16 * k), wasm_u8x16_splat(16 * i));
        picked = wasm_v128_or(picked, wasm_i8x16_swizzle(read[i], lanes));
      }
      wasm_v128_store(to_matrix ? block + 16 * k : streams[k] + row, picked);
    }
  }
}

static NOINLINE void move_bytes(char* matrix, char* const* streams, int32_t count, int32_t rows, bool to_matrix) {
  if (count == 2) {
    shuffle_bytes(matrix, streams, 2, rows, to_matrix);
  } else if (count == 3) {
    shuffle_bytes(matrix, streams, 3, rows, to_matrix);
  } else {
    shuffle_bytes(matrix, streams, 4, rows, to_matrix);
  }
}

void interleave_bytes(char* matrix, char* const* streams, int32_t stream_count, int32_t rows) {
  move_bytes(matrix, streams, stream_count, rows, true);
}

void deinterleave_bytes(char* matrix, char* const* streams, int32_t stream_count, int32_t rows) {
  move_bytes(matrix, streams, stream_count, rows, false);
}
