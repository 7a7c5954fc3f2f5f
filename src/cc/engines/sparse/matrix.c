#include "engines/sparse/matrix.h"

#include "engines/copy/copy_plane.h"
#include "simd/simd.h"

int64_t sparse_segments(const SparseMatrix* matrix) { return (int64_t)sparse_sections(matrix) * matrix->columns; }

int64_t sparse_words(const SparseMatrix* matrix) {
  return sparse_segments(matrix) + 1 + matrix->count + divide_up(matrix->count, 4);
}

void sparse_locate(SparseMatrix* matrix, int32_t* words) {
  matrix->starts = words;
  matrix->weights = (float*)words + sparse_segments(matrix) + 1;
  matrix->places = (uint8_t*)(matrix->weights + matrix->count);
}

static int32_t segment_of(const SparseMatrix* matrix, int32_t position) {
  return position % matrix->depth / SPARSE_SECTION * matrix->columns + position / matrix->depth;
}

// A counting sort, which keeps the order within a segment.
void sparse_pack(SparseMatrix matrix, const int32_t* positions, const float* weights, int32_t* words) {
  FILL_ZEROS(words, sparse_words(&matrix));
  sparse_locate(&matrix, words);
  const int32_t segments = (int32_t)sparse_segments(&matrix);
  NO_UNROLL for (int32_t i = 0; i < matrix.count; i++) matrix.starts[segment_of(&matrix, positions[i])]++;
  NO_UNROLL for (int32_t i = 0; i < segments; i++) matrix.starts[i + 1] += matrix.starts[i];
  NO_UNROLL for (int32_t i = matrix.count - 1; i >= 0; i--) {
    const int32_t slot = --matrix.starts[segment_of(&matrix, positions[i])];
    matrix.weights[slot] = weights[i];
    matrix.places[slot] = positions[i] % matrix.depth % SPARSE_SECTION;
  }
}

static bool are_below(const uint8_t* places, int32_t count, int32_t bound) {
  NO_UNROLL for (; count > 0; count -= 16, places += 16) {
    const uint32_t outside = wasm_i8x16_bitmask(wasm_u8x16_ge(wasm_v128_load(places), wasm_u8x16_splat(bound)));
    if (outside && __builtin_ctz(outside) < count) return false;
  }
  return true;
}

bool sparse_places_fit(const SparseMatrix* matrix) {
  const int32_t* starts = matrix->starts;
  for (int32_t left = matrix->depth, first = 0; first < matrix->count; left -= SPARSE_SECTION, first = *starts) {
    starts += matrix->columns;
    if (!are_below(matrix->places + first, *starts - first, min_i32(left, SPARSE_SECTION))) return false;
  }
  return true;
}
