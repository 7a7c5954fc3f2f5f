// Chooses the way to multiply.
#include "engines/gemm/gemm.h"

#include "engines/copy/copy_plane.h"
#include "engines/gemm/blocked.h"
#include "engines/gemm/slices.h"

static Status multiply(Scratch* scratch, const Gemm* product) {
  void* const mark = scratch_mark(scratch);
  TRY(product->depth > MAX_DEPTH && !product->integers ? multiply_in_slices(scratch, product)
                                                       : multiply_blocked(scratch, *product));
  return scratch_release(scratch, mark);
}

static Matrices one_matrix(Matrices all, const int32_t* of_batch, int32_t batch, int32_t size) {
  all.data += matrix_of_batch(&all, of_batch, batch) * size;
  all.is_tensor &= all.count == 1;
  all.count = 1;
  return all;
}

Status gemm(Scratch* scratch, const Gemm* product) {
  Gemm all = *product;
  if (all.b.count == 1 && all.a.count == all.batches && !all.a_of_batch && !all.a.transposed) {
    all.rows *= all.batches;
    all.batches = all.a.count = 1;
  }
  all.band = span_or_all(all.band, all.batches * all.rows);
  if (!all.out_stride) all.out_stride = all.columns;
  if (all.depth == 0) {
    for (int32_t row = all.band.begin; row < all.band.end; row++)
      FILL_ZEROS(all.out + row * all.out_stride, all.columns);
    apply_epilogue(&all);
    return OK;
  }
  if (all.band.end - all.band.begin == all.batches * all.rows) return multiply(scratch, &all);
  for (int32_t batch = all.band.begin / all.rows; batch * all.rows < all.band.end; batch++) {
    const int32_t first = batch * all.rows;
    Gemm one = all;
    one.batches = 1;
    one.a = one_matrix(all.a, all.a_of_batch, batch, all.rows * all.depth);
    one.b = one_matrix(all.b, all.b_of_batch, batch, all.depth * all.columns);
    one.a_of_batch = one.b_of_batch = NULL;
    one.out += first * all.out_stride;
    one.band = (Span){max_i32(0, all.band.begin - first), min_i32(all.rows, all.band.end - first)};
    TRY(multiply(scratch, &one));
  }
  return OK;
}
