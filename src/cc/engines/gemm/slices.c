// Products that are too deep for one pass.
#include "engines/copy/copy_plane.h"
#include "engines/gemm/product.h"
#include "simd/simd.h"

#define SLICE_DEPTH 2048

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

// Multiplies one slice, whose packed form lies at b's data if that is not NULL.
static Status multiply_slice(Scratch* scratch, const Gemm* slice, Packed b, bool is_packed) {
  b.run = slice->depth;
  if (b.data && !is_packed) pack_all_panels(&slice->b, &b);
  if (is_best_in_place(slice)) {
    multiply_in_place(slice);
    return OK;
  }
  void* const mark = scratch_mark(scratch);
  TRY(multiply_blocked(scratch, slice, &b, NULL));
  return scratch_release(scratch, mark);
}

Status multiply_in_slices(Scratch* scratch, const Gemm* whole) {
  const int32_t columns = whole->columns;
  const int32_t most = min_i32(whole->rows, whole->band.end - whole->band.begin) * columns;
  float* terms = NULL;
  float* sums = NULL;
  float* lost = NULL;
  SCRATCH(scratch, terms, most);
  SCRATCH(scratch, sums, most);
  SCRATCH(scratch, lost, most + 3.0);
  Gemm slice = *whole;
  slice.batches = slice.a.count = slice.b.count = 1;
  slice.a_of_batch = slice.b_of_batch = NULL;
  slice.depth = SLICE_DEPTH;
  slice.epilogue = &NO_EPILOGUE;
  slice.out_stride = columns;

  // The cache holds the packed slices one after another. Its key has the whole depth, as b's step.
  Packed b = {.taps = 1, .run = SLICE_DEPTH, .columns = columns};
  choose_layout(&b);
  const double slice_floats = packed_floats(&b);
  CachedWeights cached = {0};
  if (whole->b.count == 1 && !is_best_in_place(&slice)) {
    cached = cached_packing(&whole->b, &b, slice_floats * divide_up(whole->depth, SLICE_DEPTH));
  }
  const Span batches = batches_in_band(whole);
  for (int32_t batch = batches.begin; batch < batches.end; batch++) {
    slice.band = rows_in_band(whole, batch);
    slice.out = terms - slice.band.begin * columns;
    const int32_t rows = slice.band.end - slice.band.begin;
    FILL_ZEROS(sums, rows * columns);
    FILL_ZEROS(lost, rows * columns);
    for (int32_t first = 0; first < whole->depth; first += SLICE_DEPTH) {
      slice.depth = min_i32(SLICE_DEPTH, whole->depth - first);
      slice.a.data = a_of_batch(whole, batch) + first * column_stride_of(&whole->a);
      slice.b.data = b_of_batch(whole, batch) + first * row_stride_of(&whole->b);
      if (cached.data) b.data = (float*)cached.data + first / SLICE_DEPTH * (size_t)slice_floats;
      TRY(multiply_slice(scratch, &slice, b, cached.is_packed));
      add_slice(sums, lost, terms, rows * columns);
    }
    copy_plane(out_of_batch(whole, batch) + slice.band.begin * whole->out_stride, sums,
               &(Plane){rows, columns, 4, 4 * whole->out_stride, 4, 4 * columns, 4});
  }
  return OK;
}
