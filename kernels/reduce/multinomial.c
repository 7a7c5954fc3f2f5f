// Multinomial: draws outcomes by searching each row's running totals. A draw depends on the seed and its own index
// alone. The input `seed`, the low and high words of a float64, replaces the attribute, so that a program can vary it.
#include "kernels/reduce/softmax.h"
#include "runtime/kernel.h"

typedef struct {
  union {
    double number;
    uint64_t bits;
  } seed;
  int32_t outcomes;
  int32_t samples;
  const float* weights;
  double* totals;
  int32_t* out;
} Sampling;

// The output function of the SplitMix64 generator.
static uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}

static void total_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Sampling* sampling = context;
  for (int32_t row = begin; row < end; row++) {
    double total = 0;
    for (int32_t i = row * sampling->outcomes; i < (row + 1) * sampling->outcomes; i++) {
      total += sampling->weights[i];
      sampling->totals[i] = total;
    }
  }
}

static void draw_samples(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Sampling* sampling = context;
  const uint64_t stream = scramble(sampling->seed.bits);
  for (int32_t i = begin; i < end; i++) {
    const double* totals = sampling->totals + i / sampling->samples * sampling->outcomes;
    const double uniform = (double)(int64_t)(scramble(stream + 0x9e3779b97f4a7c15U * (i + 1U)) >> 11) * 0x1p-53;
    const double target = uniform * totals[sampling->outcomes - 1];
    // The first total above the target, or else the last outcome.
    int32_t outcome = 0;
    for (int32_t left = sampling->outcomes; left > 1; left -= left / 2) {
      outcome += target < totals[outcome + left / 2 - 1] ? 0 : left / 2;
    }
    sampling->out[i] = outcome;
  }
}

// A seed that is text and no number stands for its hash.
static Status read_seed_attr(const Op* op, Sampling* sampling) {
  const Attr* seed = attr_get(op, "seed");
  if (seed->kind != ATTR_TEXT) return attr_number(op, "seed", &sampling->seed.number);
  const uint8_t* text = seed->values;
  sampling->seed.bits = seed->count;
  for (int32_t i = 0; i < seed->count; i++) sampling->seed.bits = scramble(sampling->seed.bits) + text[i];
  return OK;
}

static Status prepare(Op* op) {
  const Shape* shape = &op_input(op, 0)->shape;
  const Tensor* seed = op_input(op, 1);
  Sampling* sampling = OP_PLAN(op, Sampling);
  TRY(op_expect_rank(op, 0, 2));
  TRY(attr_int(op, "numSamples", 0, &sampling->samples));
  if (seed) {
    ENSURE(seed->size == 2, "seed must hold the two words of a float64, but has shape %s", shape_text(&seed->shape));
  } else {
    TRY(read_seed_attr(op, sampling));
  }
  sampling->outcomes = shape->dims[1];
  ENSURE(sampling->outcomes > 0, "logits of shape %s have no outcome to draw", shape_text(shape));
  return op_declare_output(op, I32, SHAPE(shape->dims[0], sampling->samples));
}

static Status run(Op* op) {
  const Tensor* logits = op_input(op, 0);
  const Tensor* seed = op_input(op, 1);
  const Tensor* out = op_output(op, 0);
  const int32_t rows = logits->shape.dims[0];
  Sampling* sampling = OP_PLAN(op, Sampling);
  if (seed) __builtin_memcpy(&sampling->seed, seed->data, sizeof sampling->seed);
  float* weights = logits->data;
  if (!attr_flag(op, "normalized")) {
    SCRATCH(op->scratch, weights, logits->size);
    softmax(weights, logits->data, rows, sampling->outcomes);
  }
  sampling->weights = weights;
  sampling->out = out->data;
  SCRATCH(op->scratch, sampling->totals, logits->size);
  parallel_for(rows, 4 * (float)sampling->outcomes, total_rows, sampling);
  parallel_for(out->size, 60, draw_samples, sampling);
  return OK;
}

KERNEL(Multinomial, .inputs = {{"logits", AS_F32}, {"seed", I32 | OPTIONAL}},
       .attrs = {"numSamples", "seed", "normalized"}, .prepare = prepare, .run = run)
