// Softmax along the last axis: exp(x - max) / sum. Rows go in groups that stay in L1 from one step to the next.
#include "kernels/reduce/softmax.h"

#include "engines/reduce/reduce.h"
#include "runtime/kernel.h"
#include "simd/simd_math.h"

#define GROUP_ROWS 64
#define GROUP_ELEMENTS 2048
// Shorter rows would leave many lanes idle, so a whole group of them takes its exponentials as one run.
#define SHORT_ROW 16

typedef struct {
  float* out;
  const float* logits;
  int32_t length;
} Softmax;

#define TERMS ((int)(sizeof EXPM1_TERMS / sizeof EXPM1_TERMS[0]))

// exp(x - maximum), as exp_bounded_f32 computes it but with the constants in registers: that takes up to a tenth off.
static NOINLINE void exponentiate(float* out, const float* x, int32_t count, float maximum) {
  const v128_t shift = splat(maximum);
  const v128_t floor = FLOATS(-88);
  const v128_t log2_e = FLOATS(0x1.715476p0F);
  const v128_t shifter = FLOATS(EXPONENT_SHIFTER);
  const v128_t ln2_high = FLOATS(LN2_HIGH);
  const v128_t ln2_low = FLOATS(LN2_LOW);
  v128_t terms[TERMS];
  UNROLL for (int i = 0; i < TERMS; i++) terms[i] = splat(EXPM1_TERMS[i]);
  NO_UNROLL for (; count > 0; count -= 4, x += 4, out += 4) {
    const v128_t exponent = wasm_f32x4_pmax(wasm_f32x4_sub(wasm_v128_load(x), shift), floor);
    const v128_t shifted = madd(exponent, log2_e, shifter);
    const v128_t n = wasm_f32x4_sub(shifted, shifter);
    const v128_t rest = nmadd(n, ln2_low, nmadd(n, ln2_high, exponent));
    const v128_t square = wasm_f32x4_mul(rest, rest);
    v128_t series = terms[TERMS - 1];
    UNROLL for (int i = TERMS - 2; i >= 0; i--) series = madd(series, rest, terms[i]);
    const v128_t scale = power_of_two(shifted);
    store_lanes(out, madd(madd(square, series, rest), scale, scale), count);
  }
}

static float sum_long_row(const float* x, int32_t length) {
  double total = 0;
  for (int32_t first = 0; first < length; first += ROW_BLOCK) {
    float sum = 0;
    REDUCE_SUM_F32.rows((int32_t*)&sum, (const int32_t*)x + first, 1, min_i32(ROW_BLOCK, length - first));
    total += sum;
  }
  return (float)total;
}

static inline void scale_row(float* x, int32_t length, v128_t scale) {
  // The last vector overlaps the one before it, and so is read first.
  const v128_t last = wasm_f32x4_mul(wasm_v128_load(x + length - 4), scale);
  for (int32_t i = 0; i < length - 4; i += 4) wasm_v128_store(x + i, wasm_f32x4_mul(wasm_v128_load(x + i), scale));
  wasm_v128_store(x + length - 4, last);
}

static void softmax_group(float* out, const float* x, int32_t rows, int32_t length) {
  float folds[GROUP_ROWS];
  // A NaN needs no care here: it reaches the sum.
  REDUCE_MAX_NUMBER.rows((int32_t*)folds, (const int32_t*)x, rows, length);
  if (length >= SHORT_ROW) {
    for (int32_t row = 0; row < rows; row++) exponentiate(out + row * length, x + row * length, length, folds[row]);
    if (length > ROW_BLOCK) {
      for (int32_t row = 0; row < rows; row++) folds[row] = sum_long_row(out + row * length, length);
    } else {
      REDUCE_SUM_F32.rows((int32_t*)folds, (const int32_t*)out, rows, length);
    }
    for (int32_t row = 0; row < rows; row++) scale_row(out + row * length, length, splat(1 / folds[row]));
    return;
  }

  // Each row's last vector spills into the next row, which then overwrites it.
  float powers[GROUP_ROWS * SHORT_ROW];
  for (int32_t row = 0; row < rows; row++) {
    NO_UNROLL for (int32_t i = row * length; i < (row + 1) * length; i += 4) {
      wasm_v128_store(powers + i, wasm_f32x4_sub(wasm_v128_load(x + i), splat(folds[row])));
    }
  }
  exponentiate(powers, powers, rows * length, 0);
  REDUCE_SUM_F32.rows((int32_t*)folds, (const int32_t*)powers, rows, length);
  for (int32_t row = 0; row < rows; row++) {
    const v128_t scale = splat(1 / folds[row]);
    NO_UNROLL for (int32_t i = row * length; i < (row + 1) * length; i += 4) {
      store_lanes(out + i, wasm_f32x4_mul(wasm_v128_load(powers + i), scale), rows * length - i);
    }
  }
}

static void softmax_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Softmax* job = context;
  const int32_t length = job->length;
  const int32_t group = clamp_i32(GROUP_ELEMENTS / length, 1, GROUP_ROWS);
  for (int32_t row = begin; row < end; row += group) {
    softmax_group(job->out + row * length, job->logits + row * length, min_i32(group, end - row), length);
  }
}

void softmax(float* out, const float* logits, int32_t rows, int32_t length) {
  parallel_for(rows, 8 + 2.5F * (float)length, softmax_rows, &(Softmax){out, logits, length});
}

static Status prepare(Op* op) {
  const Shape* shape = &op_input(op, 0)->shape;
  int32_t dim = -1;
  TRY(attr_int_or(op, "dim", INT32_MIN, &dim));
  ENSURE(dim == -1 || dim == shape->rank - 1, "dim must be the last axis of the shape %s, but is %d", shape_text(shape),
         dim);
  return op_declare_output(op, F32, *shape);
}

static Status run(Op* op) {
  const Tensor* logits = op_input(op, 0);
  const int32_t length = logits->shape.rank > 0 ? logits->shape.dims[logits->shape.rank - 1] : 1;
  softmax(op_output(op, 0)->data, logits->data, logits->size / length, length);
  return OK;
}

KERNEL(Softmax, .inputs = {{"logits", AS_F32}}, .attrs = {"dim"}, .prepare = prepare, .run = run, .never_fails = true)
