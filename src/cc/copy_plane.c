#include "copy_plane.h"

#include <string.h>

#include "nest.h"
#include "simd.h"

// From here on the engine's memory.copy, with its wider registers, beats a loop of 16-byte moves.
#define BULK_BYTES 512
// A tile of the source and one of the destination stay in L1 together.
#define TRANSPOSE_TILE 32

ALWAYS_INLINE void move(char* to, const char* from, size_t constant_bytes) {
  __builtin_memcpy(to, from, constant_bytes);
}

// The last piece overlaps the one before it, so there is no loop for a tail.
ALWAYS_INLINE void copy_run(char* to, const char* from, size_t bytes) {
  if (bytes >= BULK_BYTES) {
    memcpy(to, from, bytes);
  } else if (bytes >= 16) {
    for (size_t i = 0; i + 16 < bytes; i += 16) wasm_v128_store(to + i, wasm_v128_load(from + i));
    wasm_v128_store(to + bytes - 16, wasm_v128_load(from + bytes - 16));
  } else if (bytes >= 8) {
    move(to, from, 8);
    move(to + bytes - 8, from + bytes - 8, 8);
  } else if (bytes >= 4) {
    move(to, from, 4);
    move(to + bytes - 4, from + bytes - 4, 4);
  } else {
    for (size_t i = 0; i < bytes; i++) to[i] = from[i];
  }
}

void copy_bytes(void* to, const void* from, size_t bytes) { copy_run(to, from, bytes); }

void fill_elements(void* to, const void* element, int32_t width, int32_t count) {
  const v128_t pattern = width == 1   ? wasm_v128_load8_splat(element)
                         : width == 4 ? wasm_v128_load32_splat(element)
                                      : wasm_v128_load64_splat(element);
  char* at = to;
  size_t bytes = (size_t)count * width;
  for (; bytes >= 64; bytes -= 64, at += 64) {
    UNROLL for (int i = 0; i < 64; i += 16) wasm_v128_store(at + i, pattern);
  }
  for (; bytes >= 16; bytes -= 16, at += 16) wasm_v128_store(at, pattern);
  if (bytes > 0) store_bytes(at, pattern, (int32_t)bytes);
}

ALWAYS_INLINE void copy_runs(char* to, const char* from, Plane plane, size_t run_bytes) {
  for (int32_t row = 0; row < plane.rows; row++) {
    char* write = element_at(to, row, plane.to_row_stride);
    const char* read = element_at(from, row, plane.from_row_stride);
    for (int32_t column = 0; column < plane.columns; column++) {
      copy_run(write, read, run_bytes);
      write = element_at(write, 1, plane.to_column_stride);
      read = element_at(read, 1, plane.from_column_stride);
    }
  }
}

static void copy_words(char* to, const char* from, Plane plane) { copy_runs(to, from, plane, 4); }

// For 32-bit elements that are adjacent along columns in `to`, and along rows in `from`.
static void transpose_words(char* to, const char* from, Plane plane) {
  const int32_t rows = plane.rows & ~3;
  const int32_t columns = plane.columns & ~3;
  for (int32_t tile = 0; tile < columns; tile += TRANSPOSE_TILE) {
    const int32_t tile_end = min_i32(tile + TRANSPOSE_TILE, columns);
    for (int32_t row = 0; row < rows; row += 4) {
      for (int32_t column = tile; column < tile_end; column += 4) {
        v128_t block[4];
        UNROLL for (int i = 0; i < 4; i++) {
          block[i] = wasm_v128_load(element_at(element_at(from, row, 4), column + i, plane.from_column_stride));
        }
        transpose_4x4(block);
        UNROLL for (int i = 0; i < 4; i++) {
          wasm_v128_store(element_at(element_at(to, column, 4), row + i, plane.to_row_stride), block[i]);
        }
      }
    }
  }
  Plane edge = plane;
  edge.columns = plane.columns - columns;
  copy_words(element_at(to, columns, 4), element_at(from, columns, plane.from_column_stride), edge);
  edge.rows = plane.rows - rows;
  edge.columns = columns;
  copy_words(element_at(to, rows, plane.to_row_stride), element_at(from, rows, 4), edge);
}

void copy_plane(void* to, const void* from, const Plane* plane) {
  const size_t run = plane->run_bytes;
  const bool dense = plane->to_column_stride == (int32_t)run;
  if (dense && plane->from_column_stride == 0 && (run == 1 || run == 4 || run == 8)) {
    for (int32_t row = 0; row < plane->rows; row++) {
      fill_elements(element_at(to, row, plane->to_row_stride), element_at(from, row, plane->from_row_stride),
                    (int32_t)run, plane->columns);
    }
  } else if (run == 4 && dense && plane->from_row_stride == 4) {
    transpose_words(to, from, *plane);
  } else if (run == 4) {
    copy_words(to, from, *plane);
  } else {
    copy_runs(to, from, *plane, run);
  }
}
