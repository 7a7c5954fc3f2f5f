#include "engines/gemm/epilogue.h"

#include <math.h>

#include "engines/broadcast/steps.h"
#include "simd/simd_math.h"

const Epilogue NO_EPILOGUE = {.activation = LINEAR, .low = -INFINITY, .high = INFINITY};

// A run's last vector may reach into values that another thread is writing. Those lanes are not stored.
ALWAYS_INLINE void activate_rows(Activation activation, const float* slopes, float* values, int32_t rows,
                                 int32_t row_stride, int32_t count) {
  for (int32_t row = 0; row < rows; row++) {
    float* run = values + row * row_stride;
    for (int32_t i = 0; i < count; i += 4) {
      const v128_t x = wasm_v128_load(run + i);
      const v128_t y = activation == ELU ? elu_f32(x)
                       : activation == SIGMOID
                           ? sigmoid_f32(x)
                           : blend(wasm_f32x4_lt(x, splat(0)), wasm_f32x4_mul(x, wasm_v128_load(slopes + i)), x);
      store_lanes(run + i, y, count - i);
    }
  }
}

void epilogue_activate(const Epilogue* epilogue, float* values, int32_t rows, int32_t row_stride, int32_t channel,
                       int32_t count) {
  if (epilogue->activation == ELU) {
    activate_rows(ELU, NULL, values, rows, row_stride, count);
  } else if (epilogue->activation == SIGMOID) {
    activate_rows(SIGMOID, NULL, values, rows, row_stride, count);
  } else if (epilogue->activation > RELU6) {
    activate_rows(PRELU, epilogue->slopes + channel, values, rows, row_stride, count);
  }
  if (!epilogue->steps) return;
  if (row_stride == count) return steps_follow_host(epilogue->steps, values, rows * count);
  for (int32_t row = 0; row < rows; row++) steps_follow_host(epilogue->steps, values + row * row_stride, count);
}

void epilogue_apply(const Epilogue* epilogue, float* values, int32_t channel, int32_t count) {
  for (int32_t i = 0; i < count; i += 4) {
    v128_t x = wasm_v128_load(values + i);
    if (epilogue->bias) x = wasm_f32x4_add(x, wasm_v128_load(epilogue->bias + channel + i));
    store_lanes(values + i, clamp_f32(x, splat(epilogue->low), splat(epilogue->high)), count - i);
  }
  if (!epilogue_is_clamp(epilogue)) epilogue_activate(epilogue, values, 1, 0, channel, count);
}
