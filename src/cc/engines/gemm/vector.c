#include "engines/gemm/vector.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "simd/simd.h"

// The columns of a work item: long enough for the hardware's prefetch, with their sums in L1.
#define STRIP 128
#define MAX_COLUMNS 2048
#define ROWS_AT_ONCE 8

ALWAYS_INLINE void add_rows(float* sums, const float* x, const float* b, int32_t stride, int32_t columns, int count) {
  v128_t factors[ROWS_AT_ONCE];
  UNROLL for (int r = 0; r < count; r++) factors[r] = splat(x[r]);
  NO_UNROLL for (int32_t i = 0; i < columns; i += 4) {
    v128_t sum = wasm_f32x4_mul(factors[0], wasm_v128_load(b + i));
    UNROLL for (int r = 1; r < count; r++) sum = madd(factors[r], wasm_v128_load(b + r * stride + i), sum);
    wasm_v128_store(sums + i, wasm_f32x4_add(sum, wasm_v128_load(sums + i)));
  }
}

NOINLINE static void add_many_rows(float* sums, const float* x, const float* b, int32_t stride, int32_t columns) {
  add_rows(sums, x, b, stride, columns, ROWS_AT_ONCE);
}

static void multiply_strips(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Gemm* product = context;
  const int32_t strips = divide_up(product->columns, STRIP);
  const int32_t stride = product->b.stride ? product->b.stride : product->columns;
  _Alignas(16) float sums[MAX_COLUMNS];
  while (begin < end) {
    const int32_t batch = begin / strips;
    const int32_t column = begin % strips * STRIP;
    const int32_t columns = min_i32(min_i32(end - begin, MAX_COLUMNS / STRIP) * STRIP, product->columns - column);
    const float* x = product->a.data + matrix_of_batch(&product->a, product->a_of_batch, batch) * product->depth;
    const float* b = product->b.data + column +
                     matrix_of_batch(&product->b, product->b_of_batch, batch) * product->depth * product->columns;
    FILL_ZEROS(sums, round_up(columns, 4));
    int32_t row = 0;
    for (; row + ROWS_AT_ONCE <= product->depth; row += ROWS_AT_ONCE) {
      add_many_rows(sums, x + row, b + row * stride, stride, columns);
    }
    for (; row < product->depth; row++) add_rows(sums, x + row, b + row * stride, stride, columns, 1);
    float* out = product->out + batch * product->out_stride + column;
    copy_bytes(out, sums, columns * sizeof(float));
    if (product->epilogue) epilogue_apply(product->epilogue, out, column, columns);
    begin += divide_up(columns, STRIP);
  }
}

void gemm_vector(const Gemm* product) {
  const float cycles = 30 + 0.2F * (float)product->depth * (float)min_i32(STRIP, product->columns);
  parallel_for(product->batches * divide_up(product->columns, STRIP), cycles, multiply_strips, product);
}
