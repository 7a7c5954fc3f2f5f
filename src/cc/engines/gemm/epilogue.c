// The epilogue for results that no microkernel has finished, over whole rows.
#include "engines/gemm/epilogue.h"

#include "base/parallel.h"
#include "engines/gemm/product.h"
#include "engines/gemm/tile.h"
#include "simd/simd.h"

const Epilogue NO_EPILOGUE = {.low = -__builtin_inff(), .high = __builtin_inff()};

static void add_bias_and_clamp(const Epilogue* epilogue, float* row, int32_t count) {
  for (int32_t i = 0; i < count; i += 4) {
    v128_t x = wasm_v128_load(row + i);
    if (epilogue->bias) x = wasm_f32x4_add(x, wasm_v128_load(epilogue->bias + i));
    store_lanes(row + i, clamp_f32(x, splat(epilogue->low), splat(epilogue->high)), count - i);
  }
}

// An item is a row of the band.
static void finish_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Gemm* product = context;
  const Epilogue* epilogue = product->epilogue;
  const ColumnBlock all = {.columns = product->columns, .out_stride = product->out_stride, .epilogue = epilogue};
  for (int32_t rows = 0; begin < end; begin += rows) {
    rows = min_i32(end - begin, divide_up(PIECE_FLOATS, product->columns));
    float* out = product->out + (product->band.begin + begin) * product->out_stride;
    for (int32_t row = 0; row < rows && has_bias_or_bounds(epilogue); row++) {
      add_bias_and_clamp(epilogue, out + row * product->out_stride, product->columns);
    }
    finish_piece(&all, rows, out);
  }
}

void apply_epilogue(const Gemm* product) {
  const Steps* steps = product->epilogue->steps;
  if (!has_bias_or_bounds(product->epilogue) && !steps) return;
  const float cycles = 1 + (steps ? steps->cycles : 0);
  parallel_for(product->band.end - product->band.begin, 10 + cycles * (float)product->columns, finish_rows, product);
}
