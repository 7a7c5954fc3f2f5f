#include "engines/sparse/microkernels.h"

#include "simd/simd.h"

ALWAYS_INLINE void multiply_columns(int rows, const SparseMatrix* matrix, int32_t section, Span columns,
                                    const float* inputs, float* to) {
  const int32_t* start = matrix->starts + section * matrix->columns + columns.begin;
  const int32_t* const last = start + (columns.end - columns.begin);
  const uint8_t* const places = matrix->places;
  const uint8_t* place = places + *start;
  const float* weight = matrix->weights + *start;
  for (; start != last; start++, to += SPARSE_ROWS) {
    v128_t sums[SPARSE_ROWS / 4] = {0};
    if (section > 0) {
      UNROLL for (int i = 0; i < rows / 4; i++) sums[i] = wasm_v128_load(to + 4 * i);
    }
    NO_UNROLL for (const uint8_t* const end = places + start[1]; place != end; place++, weight++) {
      const float* x = inputs + *place * SPARSE_ROWS;
      const v128_t w = wasm_v128_load32_splat(weight);
      UNROLL for (int i = 0; i < rows / 4; i++) {
        sums[i] = madd(wasm_v128_load(x + 4 * i), w, sums[i]);
        IN_ORDER(sums[i]);
      }
    }
    UNROLL for (int i = 0; i < rows / 4; i++) wasm_v128_store(to + 4 * i, sums[i]);
  }
}

void multiply_section(const SparseMatrix* matrix, int32_t section, Span columns, int32_t rows, const float* inputs,
                      float* sums) {
  if (HAS_FMA && rows > SHORT_SPARSE_ROWS) {
    multiply_columns(SPARSE_ROWS, matrix, section, columns, inputs, sums);
  } else {
    multiply_columns(SHORT_SPARSE_ROWS, matrix, section, columns, inputs, sums);
  }
}
