// Chooses the way to multiply. The choice rests on the whole product's shape, and never on the band, the threads or
// the weight cache, since each way sums in its own order.
#include "engines/gemm/gemm.h"

#include "engines/copy/copy_plane.h"
#include "engines/gemm/product.h"
#include "engines/gemm/rounded.h"

static Status multiply(Scratch* scratch, const Gemm* product, const LocatedRows* located) {
  const int32_t taps = located ? located->taps : 1;
  Packed b = {.taps = taps, .run = product->depth / taps, .columns = product->columns, .integers = product->integers};
  if (rounding_pays(product, located) && round_weights(scratch, &product->b, &b)) {
    return multiply_blocked(scratch, product, &b, located);
  }
  if (!located && product->depth > MAX_DEPTH && !product->integers) {
    TRY(multiply_in_slices(scratch, product));
  } else if (!located && is_best_in_place(product)) {
    multiply_in_place(product);
  } else {
    TRY((product->b.reversed_taps ? pack_matrices : pack_into_cache)(scratch, &product->b, &b));
    return multiply_blocked(scratch, product, &b, located);
  }
  apply_epilogue(product);
  return OK;
}

Status gemm(Scratch* scratch, const Gemm* product) {
  Gemm all = *product;
  if (all.b.count == 1 && all.a.count == all.batches && !all.a_of_batch && !all.a.transposed) {
    all.rows *= all.batches;
    all.batches = all.a.count = 1;
  }
  all.band = span_or_all(all.band, all.batches * all.rows);
  all.a = with_strides(all.a, all.rows, all.depth);
  all.b = with_strides(all.b, all.depth, all.columns);
  if (!all.out_stride) all.out_stride = all.columns;
  if (!all.epilogue) all.epilogue = &NO_EPILOGUE;
  if (all.depth == 0) {
    for (int32_t row = all.band.begin; row < all.band.end; row++) {
      FILL_ZEROS(all.out + row * all.out_stride, all.columns);
    }
    apply_epilogue(&all);
    return OK;
  }
  void* const mark = scratch_mark(scratch);
  TRY(multiply(scratch, &all, NULL));
  return scratch_release(scratch, mark);
}

Status gemm_located(Scratch* scratch, const Gemm* product, const LocatedRows* rows) {
  Gemm all = *product;
  all.b = with_strides(all.b, all.depth, all.columns);
  return multiply(scratch, &all, rows);
}

Status gemm_indirect(Scratch* scratch, int32_t rows, LocateRuns* locate, const void* context, const Packed* b,
                     const Epilogue* epilogue, float* out) {
  const Gemm product = {
      .batches = 1,
      .rows = rows,
      .depth = b->taps * b->run,
      .columns = b->columns,
      .b = {.count = 1},
      .epilogue = epilogue ? epilogue : &NO_EPILOGUE,
      .out = out,
      .out_stride = b->columns,
      .band = {0, rows},
  };
  return multiply_blocked(scratch, &product, b, &(LocatedRows){.locate = locate, .context = context, .taps = b->taps});
}
