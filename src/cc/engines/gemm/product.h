// What the engine's drivers share. They get a prepared Gemm whose depth is above 0.
#pragma once

#include "engines/gemm/gemm.h"

// The products that the band reaches.
static inline Span batches_in_band(const Gemm* product) {
  return (Span){product->band.begin / product->rows, divide_up(product->band.end, product->rows)};
}

// The rows of one of them that lie in the band.
static inline Span rows_in_band(const Gemm* product, int32_t batch) {
  const int32_t first = batch * product->rows;
  return (Span){max_i32(0, product->band.begin - first), min_i32(product->rows, product->band.end - first)};
}

static inline const float* a_of_batch(const Gemm* product, int32_t batch) {
  return product->a.data + matrix_of_batch(&product->a, product->a_of_batch, batch) * product->a.step;
}

static inline const float* b_of_batch(const Gemm* product, int32_t batch) {
  return product->b.data + matrix_of_batch(&product->b, product->b_of_batch, batch) * product->b.step;
}

static inline float* out_of_batch(const Gemm* product, int32_t batch) {
  return product->out + batch * product->rows * product->out_stride;
}

// Multiplies by tiles. If `b` has no data, each thread packs the columns that it needs. `located` may be NULL.
Status multiply_blocked(Scratch* scratch, const Gemm* product, const Packed* b, const LocatedRows* located);

// For the results that no microkernel finishes.
void apply_epilogue(const Gemm* product);

// These two leave the epilogue to the caller.
void multiply_in_place(const Gemm* product);
Status multiply_in_sections(Scratch* scratch, const Gemm* whole);
