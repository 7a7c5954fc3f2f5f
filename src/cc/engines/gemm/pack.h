// The right-hand side of a product, in the layouts that the microkernels read.
#pragma once

#include "base/scratch.h"
#include "base/tensor.h"
#include "base/weight_cache.h"

// The rows of the left-hand side that the short tile takes at once.
#define TILE_ROWS 4
#define PANEL_COLUMNS 8
#define NARROW_COLUMNS 2

// A matrix of `taps * run` rows. The left-hand side may supply each tap's run from a different place.
//
// A wide matrix is XNNPACK's layout: for each panel of 8 columns, 8 zeros where its bias would be, then 8 values
// for each row. A narrow one serves few columns, and is vectorised along the rows: for each panel of 2 columns and
// each 4 rows of a run, 4 values of one column and 4 of the other. A rounded one has the wide layout for each tap of
// each panel, with the columns' scales in place of the zeros, and a pair of int16 as each value; see rounded.h. All
// are padded with zeros.
typedef struct {
  float* data;
  int32_t taps;
  int32_t run;
  int32_t columns;
  bool integers;  // the values on both sides, and the results, are int32
  bool narrow;
  bool rounded;
} Packed;

static inline int32_t packed_panel_columns(const Packed* packed) {
  return packed->narrow ? NARROW_COLUMNS : PANEL_COLUMNS;
}

static inline int32_t packed_panels(const Packed* packed) {
  return divide_up(packed->columns, packed_panel_columns(packed));
}

// These two are doubles, since they are first needed to see whether the matrix fits in memory.
static inline double packed_panel_floats(const Packed* packed) {
  if (packed->narrow) return 8.0 * packed->taps * divide_up(packed->run, 4);
  return 8.0 * packed->taps * packed->run + 8.0 * (packed->rounded ? packed->taps : 1);
}

static inline double packed_floats(const Packed* packed) { return packed_panel_floats(packed) * packed_panels(packed); }

// One or more matrices.
typedef struct {
  const float* data;
  int32_t count;
  bool transposed;
  bool is_tensor;  // `data` is that of an input or of scratch, from its start, so the weight cache may be asked
  int32_t stride;  // between a matrix's stored rows; 0 means that they are adjacent
  int32_t step;    // between matrices; 0 means that they are dense and follow each other
  // For a filter that is read backwards: the matrix is this many blocks of rows, which are stored in the opposite
  // order, and each transposed. Only pack_matrices takes this.
  int32_t reversed_taps;
} Matrices;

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

// Chooses the layout for packed's taps, run and columns, and points its data at the matrices in it, one after another.
Status pack_matrices(Scratch* scratch, const Matrices* source, Packed* packed);

// The same, but the data stays NULL unless the weight cache takes the matrices.
Status pack_into_cache(Scratch* scratch, const Matrices* source, Packed* packed);

// Packs `count` rows of at most 8 columns of a row-major matrix, as 8 values each.
void pack_rows(float* to, const float* from, int32_t count, int32_t stride, int32_t columns);

// The parts of pack_matrices, for sources whose `stride` and `step` are set.

void choose_layout(Packed* packed);

// Asks the weight cache for room of `floats` for the source, whose packed bytes must depend on the arguments alone.
CachedWeights cached_packing(const Matrices* source, const Packed* packed, double floats);

// Packs some panels of the matrix at `from`, on the calling thread.
void pack_panels(float* to, const float* from, const Matrices* source, const Packed* packed, Span panels);

// Packs all into packed's data, on the thread pool.
void pack_all_panels(const Matrices* source, const Packed* packed);
