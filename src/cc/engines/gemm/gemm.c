#include "engines/gemm/gemm.h"

#include "engines/copy/copy_plane.h"
#include "engines/gemm/product.h"
#include "engines/gemm/rounded.h"

void gemm_prepare(Gemm* product) {
  // Matrices that follow each other and share their weights are one tall matrix.
  if (product->b.count == 1 && product->a.count == product->batches && !product->a_of_batch && !product->a.transposed) {
    product->rows *= product->batches;
    product->batches = product->a.count = 1;
  }
  product->band = span_or_all(product->band, product->batches * product->rows);
  if (!product->taps) product->a = with_strides(product->a, product->rows, product->depth);
  product->b = with_strides(product->b, product->depth, product->columns);
  if (!product->out_stride) product->out_stride = product->columns;
  if (!product->epilogue) product->epilogue = &NO_EPILOGUE;
  product->method = choose_gemm_method(product);
}

static void fill_with_zeros(const Gemm* product) {
  for (int32_t row = product->band.begin; row < product->band.end; row++) {
    FILL_ZEROS(product->out + row * product->out_stride, product->columns);
  }
}

static Status multiply(Scratch* scratch, const Gemm* product, const LocatedRows* located) {
  const GemmMethod* method = &product->method;
  const int32_t taps = max_i32(1, product->taps);
  Packed b = packed_as(method->format, taps, product->depth / taps, product->columns);
  if (method->is_rounded && round_weights(scratch, &product->b, &b)) {
    return multiply_blocked(scratch, product, &b, located);
  }
  if (method->in_sections) {
    TRY(multiply_in_sections(scratch, product));
  } else if (method->driver == DRIVER_TILES) {
    TRY((product->b.reversed_taps ? pack_matrices : pack_into_cache)(scratch, &product->b, &b));
    return multiply_blocked(scratch, product, &b, located);
  } else if (method->driver == DRIVER_ZEROS) {
    fill_with_zeros(product);
  } else {
    multiply_in_place(product);
  }
  apply_epilogue(product);
  return OK;
}

Status gemm_run(Scratch* scratch, const Gemm* product, const LocatedRows* located) {
  void* const mark = scratch_mark(scratch);
  TRY(multiply(scratch, product, located));
  return scratch_release(scratch, mark);
}

Status gemm(Scratch* scratch, const Gemm* product) {
  Gemm prepared = *product;
  gemm_prepare(&prepared);
  return gemm_run(scratch, &prepared, NULL);
}
