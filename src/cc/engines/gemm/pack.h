// The right-hand side of a product, in the layouts that the microkernels read.
#pragma once

#include "base/scratch.h"
#include "base/tensor.h"

// The rows of the left-hand side that a microkernel takes at once. With 8 columns, taller tiles spill on x86.
#define TILE_ROWS 4
#define PANEL_COLUMNS 8
#define NARROW_COLUMNS 2

// A matrix of `taps * run` rows. The left-hand side may supply each tap's run from a different place.
//
// A wide matrix is XNNPACK's layout: for each panel of 8 columns, 8 zeros where its bias would be, then 8 values
// for each row. A narrow one serves few columns, and is vectorised along the rows: for each panel of 2 columns and
// each 4 rows of a run, 4 values of one column and 4 of the other. Both are padded with zeros.
typedef struct {
  float* data;
  int32_t taps;
  int32_t run;
  int32_t columns;
  bool integers;  // the values on both sides, and the results, are int32
  bool narrow;
} Packed;

static inline int32_t packed_panel_columns(const Packed* packed) {
  return packed->narrow ? NARROW_COLUMNS : PANEL_COLUMNS;
}

// These two are doubles, since they are first needed to see whether the matrix fits in memory.
static inline double packed_panel_floats(const Packed* packed) {
  return packed->narrow ? 8.0 * packed->taps * divide_up(packed->run, 4) : 8 + 8.0 * packed->taps * packed->run;
}

static inline double packed_floats(const Packed* packed) {
  return packed_panel_floats(packed) * divide_up(packed->columns, packed_panel_columns(packed));
}

// One or more matrices that follow each other in memory.
typedef struct {
  const float* data;
  int32_t count;
  bool transposed;
  bool is_tensor;  // `data` is that of an input or of scratch, from its start, so the weight cache may be asked
  int32_t stride;  // between a matrix's stored rows, and for one matrix only; 0 means that they are adjacent
  // For a filter that is read backwards: the matrix is this many blocks of rows, which are stored in the opposite
  // order, and each transposed. Only pack_matrices takes this.
  int32_t reversed_taps;
} Matrices;

// Points *data at a copy of a matrix with `reversed_taps`, in plain row-major order.
Status unreverse_matrix(Scratch* scratch, const float** data, int32_t taps, int32_t rows, int32_t columns);

// Chooses the layout for packed's taps, run and columns, and points its data at the matrices in it, one after another.
Status pack_matrices(Scratch* scratch, const Matrices* source, Packed* packed);

// Packs `count` rows of at most 8 columns of a row-major matrix, as 8 values each.
void pack_rows(float* to, const float* from, int32_t count, int32_t stride, int32_t columns);
