// AleaUniform: the bits of tf.randomUniform from 0 to 1. As there, rounding to float32 can give 1 itself.
#include "kernels/random/alea.h"
#include "simd/simd_math.h"

ALWAYS_INLINE v128_t load_fractions(const uint32_t* words) {
  return wasm_f32x4_mul(wasm_f32x4_convert_u32x4(wasm_v128_load(words)), FLOATS(0x1p-32F));
}

static NOINLINE void store_fractions(float* out, const uint32_t* words, int32_t count) {
  int32_t i = 0;
  for (; i + 16 <= count; i += 16) {
    UNROLL for (int j = 0; j < 16; j += 4) wasm_v128_store(out + i + j, load_fractions(words + i + j));
  }
  NO_UNROLL for (; i < count; i += 4) store_lanes(out + i, load_fractions(words + i), count - i);
}

static Status run(Op* op) {
  const Tensor* out = op_output(op, 0);
  Alea alea;
  TRY(alea_seed(op, &alea));
  uint32_t words[ALEA_BLOCK];
  for (int32_t done = 0; done < out->size; done += ALEA_BLOCK) {
    const int32_t count = min_i32(ALEA_BLOCK, out->size - done);
    alea_next_words(&alea, words, round_up(count, ALEA_GROUP));
    store_fractions((float*)out->data + done, words, count);
  }
  return OK;
}

KERNEL(AleaUniform, .inputs = {{"seed", I32}}, .attrs = {"shape"}, .prepare = alea_prepare, .run = run)
