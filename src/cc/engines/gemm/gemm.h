// The GEMM engine: products of float32 matrices, blocked for the cache and spread over the threads.
#pragma once

#include "base/options.h"
#include "engines/gemm/epilogue.h"
#include "engines/gemm/method.h"
#include "engines/gemm/pack.h"

// out[i] = epilogue(a[i] x b[i]) for each of `batches` products. `out` must not be empty.
struct Gemm {
  int32_t batches;
  int32_t rows;
  int32_t depth;
  int32_t columns;
  Matrices a;  // rows x depth, or the other way round when transposed
  Matrices b;  // depth x columns, likewise
  // Which matrix of a side each product takes. NULL means its own, or the only one.
  const int32_t* a_of_batch;
  const int32_t* b_of_batch;
  const Epilogue* epilogue;  // or NULL
  float* out;
  int32_t out_stride;  // between the rows of `out`; 0 means that they are adjacent
  bool integers;       // all three hold int32, which wraps around, and the epilogue does nothing
  uint32_t options;
  // The rows of `out` to compute, counted through all batches; see span_or_all. No other row is written, and a
  // result's bits do not depend on the span. Unless `a` is transposed, no other row of it is read.
  Span band;
  // Above 0, `a` is ignored: there is one product, and each of its rows is so many runs that LocatedRows finds.
  int32_t taps;
  GemmMethod method;
};

static inline int32_t matrix_of_batch(const Matrices* matrices, const int32_t* of_batch, int32_t batch) {
  return of_batch ? of_batch[batch] : matrices->count == 1 ? 0 : batch;
}

// Stores TILE_ROWS pointers for each tap: where the runs of `row` and the following rows are. Those of rows past
// the last are not read.
//
// Returns for how many tiles this one stands. If for more than one, it also stores in `steps` the bytes by which
// each pointer moves from tile to tile.
typedef int32_t LocateRuns(const void* context, int32_t row, const float** runs, uint32_t* steps);

// A left-hand side that is never built: that of a convolution. Its runs are of equal length.
typedef struct {
  LocateRuns* locate;
  const void* context;
  // Matrix g of `b` multiplies the runs that start g * `group_step` values further on, and its results follow those
  // of matrix g - 1 in the rows of `out`.
  int32_t group_step;
} LocatedRows;

// Fills in the defaults and chooses the method. It needs no pointers, which may be set afterwards.
void gemm_prepare(Gemm* product);

// `located` is NULL unless the product has `taps`.
Status gemm_run(Scratch* scratch, const Gemm* product, const LocatedRows* located);

// Both at once.
Status gemm(Scratch* scratch, const Gemm* product);
