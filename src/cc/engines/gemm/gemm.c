// Chooses the way to multiply. The choice rests on the whole product's shape, and never on the band, the threads or
// the weight cache, since each way sums in its own order.
#include "engines/gemm/gemm.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/product.h"
#include "engines/gemm/rounded.h"
#include "engines/gemm/tile.h"

static void finish_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Gemm* product = context;
  const Epilogue* epilogue = product->epilogue;
  const Epilogue clamp = {.bias = epilogue->bias, .low = epilogue->low, .high = epilogue->high};
  const ColumnBlock all = {.columns = product->columns, .out_stride = product->out_stride, .epilogue = epilogue};
  for (int32_t rows = 0; begin < end; begin += rows) {
    rows = rows_of_piece(&all, end - begin);
    float* out = product->out + (product->band.begin + begin) * product->out_stride;
    for (int32_t row = 0; row < rows && has_bias_or_bounds(epilogue); row++) {
      epilogue_apply(&clamp, out + row * product->out_stride, 0, product->columns);
    }
    activate_piece(&all, rows, out);
  }
}

// A pass over the result, for the products that no microkernel finishes.
static void apply_epilogue(const Gemm* product) {
  if (!has_bias_or_bounds(product->epilogue) && epilogue_is_clamp(product->epilogue)) return;
  parallel_for(product->band.end - product->band.begin, 10 + (float)product->columns, finish_rows, product);
}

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
