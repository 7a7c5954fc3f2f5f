#include "engines/gemm/slices.h"

#include "engines/copy/copy_plane.h"
#include "engines/gemm/blocked.h"
#include "simd/simd.h"

#define SLICE_DEPTH 2048

// `depth` rows or columns of one matrix. `length` is its other dimension.
static Matrices slice_of(const Matrices* all, int32_t matrix, bool depth_is_inner, int32_t length, int32_t depth,
                         int32_t first) {
  const int32_t stride = all->stride ? all->stride : depth_is_inner ? depth : length;
  const float* data = all->data + matrix * length * depth + (depth_is_inner ? first : first * stride);
  return (Matrices){.data = data, .count = 1, .transposed = all->transposed, .stride = stride};
}

// Kahan's summation: `lost` is what rounding has dropped from `sums` so far.
static void add_slice(float* sums, float* lost, const float* slice, int32_t count) {
  for (int32_t i = 0; i < count; i += 4) {
    const v128_t sum = wasm_v128_load(sums + i);
    const v128_t term = wasm_f32x4_add(wasm_v128_load(slice + i), wasm_v128_load(lost + i));
    const v128_t total = wasm_f32x4_add(sum, term);
    const v128_t error = wasm_f32x4_sub(term, wasm_f32x4_sub(total, sum));
    // Past an infinity the error is NaN, which must not reach the sum.
    wasm_v128_store(lost + i, wasm_v128_and(error, wasm_f32x4_lt(wasm_f32x4_abs(error), splat(__builtin_inff()))));
    store_lanes(sums + i, total, count - i);
  }
}

Status multiply_in_slices(Scratch* scratch, const Gemm* whole) {
  const Span band = whole->batches == 1 ? whole->band : (Span){0, whole->rows};
  const int32_t columns = whole->columns;
  const int32_t size = (band.end - band.begin) * columns;
  Gemm slice = {.batches = 1, .rows = whole->rows, .columns = columns, .out_stride = columns, .band = band};
  float* terms = NULL;
  float* sums = NULL;
  float* lost = NULL;
  SCRATCH(scratch, terms, size);
  SCRATCH(scratch, sums, size);
  SCRATCH(scratch, lost, size + 3.0);
  slice.out = terms - band.begin * columns;
  for (int32_t batch = 0; batch < whole->batches; batch++) {
    const int32_t a = matrix_of_batch(&whole->a, whole->a_of_batch, batch);
    const int32_t b = matrix_of_batch(&whole->b, whole->b_of_batch, batch);
    FILL_ZEROS(sums, size);
    FILL_ZEROS(lost, size);
    for (int32_t first = 0; first < whole->depth; first += SLICE_DEPTH) {
      slice.depth = min_i32(SLICE_DEPTH, whole->depth - first);
      slice.a = slice_of(&whole->a, a, !whole->a.transposed, whole->rows, whole->depth, first);
      slice.b = slice_of(&whole->b, b, whole->b.transposed, columns, whole->depth, first);
      void* const mark = scratch_mark(scratch);
      TRY(multiply_blocked(scratch, slice));
      TRY(scratch_release(scratch, mark));
      add_slice(sums, lost, terms, size);
    }
    for (int32_t row = band.begin; row < band.end; row++) {
      copy_bytes(whole->out + (batch * whole->rows + row) * whole->out_stride, sums + (row - band.begin) * columns,
                 columns * sizeof(float));
    }
  }
  apply_epilogue(whole);
  return OK;
}
