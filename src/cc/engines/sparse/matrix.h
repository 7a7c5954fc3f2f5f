// A sparse matrix of weights, packed into the words of one tensor.
//
// Its depth falls into sections, so that the inputs of one fit L1 and a place in it fits a byte. A segment holds the
// weights of one column in one section, and the segments go section by section. The words hold, in this order:
//   an int32 for the start of each segment, and one for the end of the last
//   a float32 for each weight
//   a byte for each weight, which is its place in its section; zeros fill the last word
#pragma once

#include "base/base.h"

#define SPARSE_SECTION 128

typedef struct {
  int32_t depth;
  int32_t columns;
  int32_t count;  // of weights
  int32_t* starts;
  float* weights;
  uint8_t* places;
} SparseMatrix;

static inline int32_t sparse_sections(const SparseMatrix* matrix) {
  return max_i32(1, divide_up(matrix->depth, SPARSE_SECTION));
}

int64_t sparse_segments(const SparseMatrix* matrix);

// The words that a matrix of this depth, these columns and this count takes.
int64_t sparse_words(const SparseMatrix* matrix);

// Fills `words`. Each position is column * depth + place, and must lie in the matrix.
void sparse_pack(SparseMatrix matrix, const int32_t* positions, const float* weights, int32_t* words);

// Points a matrix that has its depth, columns and count at its arrays.
void sparse_locate(SparseMatrix* matrix, int32_t* words);

// Whether each place lies in its section. The starts must rise from 0 to the count.
bool sparse_places_fit(const SparseMatrix* matrix);
