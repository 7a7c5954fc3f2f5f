#include "kernels/random/alea.h"

#define MULTIPLIER 2091639U
#define HASH_START 0xefc8249dU
#define HASH_MULTIPLIER 0.02519603282416938

Status alea_prepare(Op* op) {
  Shape shape;
  TRY(op_expect_rank(op, 0, 1));
  TRY(attr_shape(op, "shape", &shape));
  return op_declare_output(op, F32, shape);
}

// Takes a text into Alea's hash, and returns a word of it. The hash is defined by the roundings of these float64 steps.
static uint32_t hash_text(double* hash, const int32_t* units, int32_t length) {
  for (int32_t i = 0; i < length; i++) {
    const double scaled = HASH_MULTIPLIER * (*hash + units[i]);
    const double product = (scaled - __builtin_floor(scaled)) * __builtin_floor(scaled);
    *hash = __builtin_floor(product) + (product - __builtin_floor(product)) * 0x1p32;
  }
  return (uint32_t)(int64_t)*hash;
}

Status alea_seed(const Op* op, Alea* alea) {
  const Tensor* seed = op_input(op, 0);
  const int32_t* units = seed->data;
  int32_t length = 0;
  for (; length < seed->size && units[length] != 0; length++) {
    ENSURE((uint32_t)units[length] <= UINT16_MAX, "seed must hold UTF-16 code units, but has %d", units[length]);
  }
  const int32_t space = ' ';
  double hash = HASH_START;
  for (int i = 0; i < 3; i++) alea->words[i] = hash_text(&hash, &space, 1);
  for (int i = 0; i < 3; i++) alea->words[i] -= hash_text(&hash, units, length);
  alea->carry = 1;
  return OK;
}

// Each step needs the carry of the one before, so this loop is scalar.
void alea_next_words(Alea* alea, uint32_t* words, int32_t count) {
  uint32_t last[3] = {alea->words[0], alea->words[1], alea->words[2]};
  uint64_t carry = alea->carry;
  NO_UNROLL for (const uint32_t* end = words + count; words < end; words += ALEA_GROUP) {
    UNROLL for (int i = 0; i < ALEA_GROUP; i++) {
      const uint64_t sum = (uint64_t)last[i % 3] * MULTIPLIER + carry;
      words[i] = last[i % 3] = (uint32_t)sum;
      carry = sum >> 32;
    }
  }
  *alea = (Alea){{last[0], last[1], last[2]}, (uint32_t)carry};
}
