// Products that are so deep that their sums are taken section by section.
#include "engines/copy/copy_plane.h"
#include "engines/gemm/product.h"
#include "simd/simd.h"

// Kahan's summation: `lost` is what rounding has dropped from `sums` so far.
static void add_section(float* sums, float* lost, const float* section, int32_t count) {
  for (int32_t i = 0; i < count; i += 4) {
    const v128_t sum = wasm_v128_load(sums + i);
    const v128_t term = wasm_f32x4_add(wasm_v128_load(section + i), wasm_v128_load(lost + i));
    const v128_t total = wasm_f32x4_add(sum, term);
    const v128_t error = wasm_f32x4_sub(term, wasm_f32x4_sub(total, sum));
    // Past an infinity the error is NaN, which must not reach the sum.
    wasm_v128_store(lost + i, wasm_v128_and(error, wasm_f32x4_lt(wasm_f32x4_abs(error), splat(__builtin_inff()))));
    store_lanes(sums + i, total, count - i);
  }
}

// Multiplies one section, whose packed form lies at b's data if that is not NULL.
static Status multiply_section(Scratch* scratch, const Gemm* section, Packed b, bool is_packed) {
  b.run = b.depth = section->depth;
  if (b.data && !is_packed) pack_all_panels(&section->b, &b);
  if (section->method.driver != DRIVER_TILES) {
    multiply_in_place(section);
    return OK;
  }
  void* const mark = scratch_mark(scratch);
  TRY(multiply_blocked(scratch, section, &b, NULL));
  return scratch_release(scratch, mark);
}

Status multiply_in_sections(Scratch* scratch, const Gemm* whole) {
  const int32_t columns = whole->columns;
  const int32_t most = min_i32(whole->rows, whole->band.end - whole->band.begin) * columns;
  float* terms = NULL;
  float* sums = NULL;
  float* lost = NULL;
  SCRATCH(scratch, terms, most);
  SCRATCH(scratch, sums, most);
  SCRATCH(scratch, lost, most + 3.0);
  Gemm section = *whole;
  section.batches = section.a.count = section.b.count = 1;
  section.a_of_batch = section.b_of_batch = NULL;
  section.depth = SECTION_DEPTH;
  section.epilogue = &NO_EPILOGUE;
  section.out_stride = columns;

  // The cache holds the packed sections one after another. Its key has the whole depth, as b's step.
  Packed b = packed_as(whole->method.format, 1, SECTION_DEPTH, columns);
  const double section_floats = b.format ? packed_floats(&b) : 0;
  CachedWeights cached = {0};
  if (whole->b.count == 1 && b.format) {
    cached = cached_packing(&whole->b, &b, section_floats * divide_up(whole->depth, SECTION_DEPTH));
  }
  const Span batches = batches_in_band(whole);
  for (int32_t batch = batches.begin; batch < batches.end; batch++) {
    section.band = rows_in_band(whole, batch);
    section.out = terms - section.band.begin * columns;
    const int32_t rows = section.band.end - section.band.begin;
    FILL_ZEROS(sums, rows * columns);
    FILL_ZEROS(lost, rows * columns);
    for (int32_t first = 0; first < whole->depth; first += SECTION_DEPTH) {
      section.depth = min_i32(SECTION_DEPTH, whole->depth - first);
      section.a.data = a_of_batch(whole, batch) + first * column_stride_of(&whole->a);
      section.b.data = b_of_batch(whole, batch) + first * row_stride_of(&whole->b);
      if (cached.data) b.data = (float*)cached.data + first / SECTION_DEPTH * (size_t)section_floats;
      TRY(multiply_section(scratch, &section, b, cached.is_packed));
      add_section(sums, lost, terms, rows * columns);
    }
    copy_matrix(out_of_batch(whole, batch) + section.band.begin * whole->out_stride, row_major(whole->out_stride), sums,
                row_major(columns), rows, columns);
  }
  return OK;
}
