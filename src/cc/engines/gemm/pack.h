// The right-hand side of a product, in the layouts that the microkernels read.
#pragma once

#include "base/scratch.h"
#include "base/tensor.h"
#include "base/weight_cache.h"
#include "engines/gemm/formats.h"

// A matrix of `depth` rows, which fall into `taps` runs of `run` words. The left-hand side may supply each tap's run
// from a different place.
struct Packed {
  const Format* format;
  float* data;
  int32_t depth;
  int32_t taps;
  int32_t run;
  int32_t columns;
};

// For a format in which a word is one value. It has no data yet.
static inline Packed packed_as(const Format* format, int32_t taps, int32_t run, int32_t columns) {
  return (Packed){.format = format, .depth = taps * run, .taps = taps, .run = run, .columns = columns};
}

static inline int32_t packed_panel_columns(const Packed* packed) { return packed->format->panel_columns; }

static inline int32_t packed_panels(const Packed* packed) {
  return divide_up(packed->columns, packed_panel_columns(packed));
}

// These two are doubles, since they are first needed to see whether the matrix fits in memory.
static inline double packed_panel_floats(const Packed* packed) {
  const Format* format = packed->format;
  const double tap_words = format->tap_header_words + 8.0 * divide_up(packed->run, format->step_values);
  return format->panel_header_words + packed->taps * tap_words;
}

static inline double packed_floats(const Packed* packed) { return packed_panel_floats(packed) * packed_panels(packed); }

// One or more matrices.
struct Matrices {
  const float* data;
  int32_t count;
  bool transposed;
  bool is_tensor;  // `data` is that of an input or of scratch, from its start, so the weight cache may be asked
  int32_t stride;  // between a matrix's stored rows; 0 means that they are adjacent
  int32_t step;    // between matrices; 0 means that they are dense and follow each other
  // For a filter that is read backwards: the matrix is this many blocks of rows, which are stored in the opposite
  // order, and each transposed. Only pack_matrices takes this.
  int32_t reversed_taps;
};

// Fills in a `stride` or `step` of 0, for matrices of this shape.
static inline Matrices with_strides(Matrices matrices, int32_t rows, int32_t columns) {
  if (!matrices.stride) matrices.stride = matrices.transposed ? rows : columns;
  if (!matrices.step) matrices.step = rows * columns;
  return matrices;
}

// The distances between neighbours, for matrices whose `stride` is set.
static inline int32_t row_stride_of(const Matrices* matrices) { return matrices->transposed ? 1 : matrices->stride; }
static inline int32_t column_stride_of(const Matrices* matrices) { return matrices->transposed ? matrices->stride : 1; }

// Points *data at a copy of a matrix with `reversed_taps`, in plain row-major order.
Status unreverse_matrix(Scratch* scratch, const float** data, int32_t taps, int32_t rows, int32_t columns);

// Points packed's data at the matrices in its format, one after another.
Status pack_matrices(Scratch* scratch, const Matrices* source, Packed* packed);

// The same, but the data stays NULL unless the weight cache takes the matrices.
Status pack_into_cache(Scratch* scratch, const Matrices* source, Packed* packed);

// Packs `count` rows of at most 8 columns of a row-major matrix, as 8 values each.
void pack_rows(float* to, const float* from, int32_t count, int32_t stride, int32_t columns);

// The parts of pack_matrices, for sources whose `stride` and `step` are set.

// Asks the weight cache for room of `floats` for the source, whose packed bytes must depend on the arguments alone.
CachedWeights cached_packing(const Matrices* source, const Packed* packed, double floats);

Packer pack_wide, pack_narrow;

// Packs all into packed's data, on the thread pool. False if the format cannot hold their values.
bool pack_all_panels(const Matrices* source, const Packed* packed);
