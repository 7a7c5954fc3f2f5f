#include "engines/copy/copy_plane.h"

#include "engines/copy/copy_run.h"
#include "engines/copy/interleave.h"
#include "engines/nest.h"

void copy_bytes(void* to, const void* from, size_t bytes) {
  if (bytes > 0) copy_run(to, from, bytes, run_class(bytes));
}

// Every store starts on an element, so that the last can overlap the one before.
ALWAYS_INLINE void fill_run(char* to, const void* element, int32_t width, size_t bytes) {
  const v128_t pattern = width == 4   ? wasm_v128_load32_splat(element)
                         : width == 1 ? wasm_v128_load8_splat(element)
                                      : wasm_v128_load64_splat(element);
  if (bytes < 16) {
    store_bytes(to, pattern, (int32_t)bytes);
    return;
  }
  char* last = to + bytes - 16;
  NO_UNROLL for (; bytes >= 64; bytes -= 64, to += 64) {
    UNROLL for (int i = 0; i < 64; i += 16) wasm_v128_store(to + i, pattern);
  }
  NO_UNROLL for (; to < last; to += 16) wasm_v128_store(to, pattern);
  wasm_v128_store(last, pattern);
}

void fill_elements(void* to, const void* element, int32_t width, int32_t count) {
  fill_run(to, element, width, (size_t)count * width);
}

void zero_bytes(void* to, size_t bytes) { fill_run(to, &(int64_t){0}, 1, bytes); }

static NOINLINE void fill_rows(char* to, const char* from, Plane plane) {
  for (int32_t row = 0; row < plane.rows; row++) {
    fill_run(element_at(to, row, plane.to_row_stride), element_at(from, row, plane.from_row_stride),
             (int32_t)plane.run_bytes, plane.run_bytes * plane.columns);
  }
}

ALWAYS_INLINE void copy_runs_of_class(char* to, const char* from, Plane plane, RunClass class) {
  for (int32_t row = 0; row < plane.rows; row++) {
    char* write = element_at(to, row, plane.to_row_stride);
    const char* read = element_at(from, row, plane.from_row_stride);
    NO_UNROLL for (int32_t column = 0; column < plane.columns; column++) {
      copy_run(write, read, plane.run_bytes, class);
      write = element_at(write, 1, plane.to_column_stride);
      read = element_at(read, 1, plane.from_column_stride);
    }
  }
}

static NOINLINE void copy_runs(char* to, const char* from, Plane plane) {
  WITH_RUN_CLASS(plane.run_bytes, copy_runs_of_class, to, from, plane)
}

// The 16 / width elements that lie `stride` bytes apart from `from` on.
typedef v128_t Collect(const char* from, int32_t stride);

static inline v128_t reversed_bytes(const char* from, UNUSED int32_t stride) {
  const v128_t x = wasm_v128_load(from - 15);
  return wasm_i8x16_shuffle(x, x, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
}

static inline v128_t reversed_words(const char* from, UNUSED int32_t stride) {
  const v128_t x = wasm_v128_load(from - 12);
  return wasm_i32x4_shuffle(x, x, 3, 2, 1, 0);
}

static inline v128_t alternate_words(const char* from, UNUSED int32_t stride) {
  return wasm_i32x4_shuffle(wasm_v128_load(from), wasm_v128_load(from + 12), 0, 2, 5, 7);
}

static inline v128_t strided_words(const char* from, int32_t stride) {
  return gather_four(from, element_at(from, 1, stride), element_at(from, 2, stride), element_at(from, 3, stride));
}

static inline v128_t strided_pairs(const char* from, int32_t stride) {
  return wasm_v128_load64_lane(element_at(from, 1, stride), wasm_v128_load64_zero(from), 1);
}

// For rows of the destination that are contiguous, and at least a vector long.
ALWAYS_INLINE void collect_rows(char* to, const char* from, Plane plane, int32_t width, Collect* collect) {
  const int32_t stride = plane.from_column_stride;
  const int32_t lanes = 16 / width;
  for (int32_t row = 0; row < plane.rows; row++) {
    char* write = element_at(to, row, plane.to_row_stride);
    const char* read = element_at(from, row, plane.from_row_stride);
    char* last = element_at(write, plane.columns - lanes, width);
    wasm_v128_store(last, collect(element_at(read, plane.columns - lanes, stride), stride));
    NO_UNROLL for (; write < last; write += 16, read = element_at(read, lanes, stride)) {
      wasm_v128_store(write, collect(read, stride));
    }
  }
}

static NOINLINE void collect_elements(char* to, const char* from, Plane plane) {
  const int32_t stride = plane.from_column_stride;
  if (plane.run_bytes == 8) {
    collect_rows(to, from, plane, 8, strided_pairs);
  } else if (plane.run_bytes == 4 && stride == 8) {
    collect_rows(to, from, plane, 4, alternate_words);
  } else if (plane.run_bytes == 4 && stride == -4) {
    collect_rows(to, from, plane, 4, reversed_words);
  } else if (plane.run_bytes == 4) {
    collect_rows(to, from, plane, 4, strided_words);
  } else if (stride == -1) {
    collect_rows(to, from, plane, 1, reversed_bytes);
  } else {
    copy_runs(to, from, plane);
  }
}

// Transposes a square of elements.
typedef void Block(char* to, int32_t to_stride, const char* from, int32_t from_stride);

static inline void block_of_words(char* to, int32_t to_stride, const char* from, int32_t from_stride) {
  v128_t v[4];
  UNROLL for (int i = 0; i < 4; i++) v[i] = wasm_v128_load(element_at(from, i, from_stride));
  transpose_4x4(v);
  UNROLL for (int i = 0; i < 4; i++) wasm_v128_store(element_at(to, i, to_stride), v[i]);
}

static inline void block_of_pairs(char* to, int32_t to_stride, const char* from, int32_t from_stride) {
  const v128_t a = wasm_v128_load(from);
  const v128_t b = wasm_v128_load(element_at(from, 1, from_stride));
  wasm_v128_store(to, wasm_i64x2_shuffle(a, b, 0, 2));
  wasm_v128_store(element_at(to, 1, to_stride), wasm_i64x2_shuffle(a, b, 1, 3));
}

// Eight by eight. Each round doubles the number of source rows that a vector mixes.
static inline void block_of_bytes(char* to, int32_t to_stride, const char* from, int32_t from_stride) {
  v128_t twos[4];
  v128_t fours[4];
  UNROLL for (int i = 0; i < 4; i++) {
    twos[i] = wasm_i8x16_shuffle(wasm_v128_load64_zero(element_at(from, 2 * i, from_stride)),
                                 wasm_v128_load64_zero(element_at(from, 2 * i + 1, from_stride)), 0, 16, 1, 17, 2, 18,
                                 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  }
  UNROLL for (int i = 0; i < 2; i++) {
    fours[i] = wasm_i16x8_shuffle(twos[2 * i], twos[2 * i + 1], 0, 8, 1, 9, 2, 10, 3, 11);
    fours[i + 2] = wasm_i16x8_shuffle(twos[2 * i], twos[2 * i + 1], 4, 12, 5, 13, 6, 14, 7, 15);
  }
  UNROLL for (int i = 0; i < 4; i++) {
    const v128_t rows = i % 2 ? wasm_i32x4_shuffle(fours[i - 1], fours[i], 2, 6, 3, 7)
                              : wasm_i32x4_shuffle(fours[i], fours[i + 1], 0, 4, 1, 5);
    wasm_v128_store64_lane(element_at(to, 2 * i, to_stride), rows, 0);
    wasm_v128_store64_lane(element_at(to, 2 * i + 1, to_stride), rows, 1);
  }
}

// Both sides of the plane are at least `side` long. The last blocks overlap the ones before them.
ALWAYS_INLINE void transpose_blocks(char* to, const char* from, Plane plane, int32_t width, int32_t side,
                                    Block* block) {
  const int32_t to_stride = plane.to_row_stride;
  const int32_t from_stride = plane.from_column_stride;
  for (int32_t next = 0; next < plane.rows; next += side) {
    const int32_t row = min_i32(next, plane.rows - side);
    char* write = element_at(to, row, to_stride);
    const char* read = element_at(from, row, width);
    char* last = element_at(write, plane.columns - side, width);
    const char* last_read = element_at(read, plane.columns - side, from_stride);
    NO_UNROLL for (; write < last; write += side * width, read = element_at(read, side, from_stride)) {
      block(write, to_stride, read, from_stride);
    }
    block(last, to_stride, last_read, from_stride);
  }
}

// For a plane with a side of 2 to 4, such as colour channels, when one of its two memories is a dense matrix.
static bool transpose_narrow(char* to, const char* from, const Plane* plane) {
  const int32_t width = (int32_t)plane->run_bytes;
  const bool joins = plane->columns <= plane->rows;
  const int32_t count = joins ? plane->columns : plane->rows;
  const int32_t length = joins ? plane->rows : plane->columns;
  const int32_t stride = joins ? plane->to_row_stride : plane->from_column_stride;
  // A short row of bytes does not repay the set-up.
  if (stride != count * width || width == 8 || (width == 1 && length < 64)) return false;
  char* matrix = joins ? to : (char*)from;
  char* streams[4];
  UNROLL for (int i = 0; i < 4; i++) {
    streams[i] = joins ? element_at(from, i, plane->from_column_stride) : element_at(to, i, plane->to_row_stride);
  }
  if (width == 4) {
    (joins ? interleave_words : deinterleave_words)(matrix, stride, streams, count, length);
  } else {
    (joins ? interleave_bytes : deinterleave_bytes)(matrix, streams, count, length);
  }
  return true;
}

// For elements that are adjacent along columns in `to`, and along rows in `from`. False when no vector loop fits.
static NOINLINE bool transpose(char* to, const char* from, Plane plane) {
  const int32_t width = (int32_t)plane.run_bytes;
  const int32_t shorter = min_i32(plane.rows, plane.columns);
  // Longer repeats of an element are a fill.
  if (shorter < 2 || (plane.from_column_stride == 0 && plane.columns > 4)) return false;
  if (shorter <= 4 && transpose_narrow(to, from, &plane)) return true;
  if (width == 4 && shorter >= 4) {
    transpose_blocks(to, from, plane, 4, 4, block_of_words);
  } else if (width == 8) {
    transpose_blocks(to, from, plane, 8, 2, block_of_pairs);
  } else if (width == 1 && shorter >= 8) {
    transpose_blocks(to, from, plane, 1, 8, block_of_bytes);
  } else {
    return false;
  }
  return true;
}

static Plane turned(const Plane* plane) {
  return (Plane){plane->columns,          plane->rows,          plane->run_bytes,
                 plane->to_column_stride, plane->to_row_stride, plane->from_column_stride,
                 plane->from_row_stride};
}

void copy_plane(void* to, const void* from, const Plane* plane) {
  const int32_t run = (int32_t)plane->run_bytes;
  if (plane->rows <= 0 || plane->columns <= 0 || run == 0) return;
  const size_t row_bytes = plane->run_bytes * plane->columns;
  const bool dense = plane->to_column_stride == run;
  if (dense && plane->from_column_stride == run) {
    copy_runs(to, from,
              (Plane){.rows = 1,
                      .columns = plane->rows,
                      .run_bytes = row_bytes,
                      .to_column_stride = plane->to_row_stride,
                      .from_column_stride = plane->from_row_stride});
    return;
  }
  if (dense && (run == 4 || run == 1 || run == 8)) {
    if (plane->from_row_stride == run && transpose(to, from, *plane)) return;
    if (row_bytes >= 16) {
      (plane->from_column_stride == 0 ? fill_rows : collect_elements)(to, from, *plane);
      return;
    }
  }
  // A short inner loop would be mostly overhead.
  copy_runs(to, from, row_bytes < 64 && plane->columns < 8 && plane->rows > plane->columns ? turned(plane) : *plane);
}
