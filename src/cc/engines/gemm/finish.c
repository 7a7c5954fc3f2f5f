// The epilogue as a pass of its own, over whole rows of the result.
#include "base/parallel.h"
#include "engines/broadcast/steps.h"
#include "engines/gemm/product.h"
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

void apply_epilogue(const Gemm* product) {
  if (!has_bias_or_bounds(product->epilogue) && epilogue_is_clamp(product->epilogue)) return;
  const float cycles = 1 + (product->epilogue->steps ? product->epilogue->steps->cycles : 0);
  parallel_for(product->band.end - product->band.begin, 10 + cycles * (float)product->columns, finish_rows, product);
}
