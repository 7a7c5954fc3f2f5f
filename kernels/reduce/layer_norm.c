// LayerNorm: (x - mean) / sqrt(variance + epsilon) * scale + offset along the last axis. With `uncentered` the mean is
// taken to be 0, which makes it the RMS norm. A row stays in L1 from one pass to the next.
#include "engines/reduce/reduce.h"
#include "runtime/kernel.h"

enum { X, SCALE, OFFSET };

typedef struct {
  const float* x;
  const float* scale;   // or NULL
  const float* offset;  // or NULL
  float* out;
  int32_t length;
  float epsilon;
  bool uncentered;
} Norm;

static inline v128_t add_f32(v128_t a, v128_t b) { return wasm_f32x4_add(a, b); }

static NOINLINE float sum_of_squares(const float* x, int32_t count, float mean) {
  const v128_t center = splat(mean);
  v128_t sums[4] = {0};
  NO_UNROLL for (; count >= 16; count -= 16, x += 16) {
    UNROLL for (int i = 0; i < 4; i++) {
      const v128_t deviation = wasm_f32x4_sub(wasm_v128_load(x + 4 * i), center);
      sums[i] = madd(deviation, deviation, sums[i]);
    }
  }
  v128_t sum = add_f32(add_f32(sums[0], sums[1]), add_f32(sums[2], sums[3]));
  NO_UNROLL for (; count > 0; count -= 4, x += 4) {
    const v128_t deviation = wasm_v128_and(wasm_f32x4_sub(wasm_v128_load(x), center), first_lanes(count));
    sum = madd(deviation, deviation, sum);
  }
  return wasm_f32x4_extract_lane(fold_lanes(add_f32, sum), 0);
}

static NOINLINE void normalize(const Norm* job, float* out, const float* x, float mean, float gain) {
  const float* scale = job->scale;
  const float* offset = job->offset;
  const int32_t length = job->length;
  const v128_t center = splat(mean);
  const v128_t gains = splat(gain);
  NO_UNROLL for (int32_t i = 0; i < length; i += 4) {
    v128_t y = wasm_f32x4_mul(wasm_f32x4_sub(wasm_v128_load(x + i), center), gains);
    if (scale) y = wasm_f32x4_mul(y, wasm_v128_load(scale + i));
    if (offset) y = wasm_f32x4_add(y, wasm_v128_load(offset + i));
    store_lanes(out + i, y, length - i);
  }
}

static void normalize_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Norm* job = context;
  const int32_t length = job->length;
  for (int32_t row = begin; row < end; row++) {
    const float* x = job->x + row * length;
    double sum = 0;
    for (int32_t first = 0; first < length && !job->uncentered; first += ROW_BLOCK) {
      float part = 0;
      REDUCE_SUM_F32.rows((int32_t*)&part, (const int32_t*)x + first, 1, min_i32(ROW_BLOCK, length - first));
      sum += part;
    }
    const float mean = (float)(sum / length);
    double squares = 0;
    for (int32_t first = 0; first < length; first += ROW_BLOCK) {
      squares += sum_of_squares(x + first, min_i32(ROW_BLOCK, length - first), mean);
    }
    normalize(job, job->out + row * length, x, mean, (float)(1 / __builtin_sqrt(squares / length + job->epsilon)));
  }
}

static Status prepare(Op* op) {
  const Shape* shape = &op_input(op, X)->shape;
  ENSURE(shape->rank > 0, "x must not be a scalar");
  Norm* job = OP_PLAN(op, Norm);
  *job = (Norm){.length = shape->dims[shape->rank - 1], .uncentered = attr_flag(op, "uncentered")};
  TRY(attr_float(op, "epsilon", &job->epsilon));
  for (int32_t i = SCALE; i <= OFFSET; i++) {
    const Tensor* part = op_input(op, i);
    ENSURE(!part || shape_equal(&part->shape, &SHAPE(job->length)), "%s must have shape [%d], but has %s",
           op_input_name(op, i), job->length, shape_text(&part->shape));
  }
  return op_declare_output(op, F32, *shape);
}

static Status run(Op* op) {
  Norm* job = OP_PLAN(op, Norm);
  job->x = op_input(op, X)->data;
  job->scale = op_input(op, SCALE) ? op_input(op, SCALE)->data : NULL;
  job->offset = op_input(op, OFFSET) ? op_input(op, OFFSET)->data : NULL;
  job->out = op_output(op, 0)->data;
  parallel_for(op_input(op, X)->size / job->length, 80 + (float)job->length, normalize_rows, job);
  return OK;
}

KERNEL(LayerNorm, .inputs = {{"x", AS_F32}, {"scale", AS_F32 | OPTIONAL}, {"offset", AS_F32 | OPTIONAL}},
       .attrs = {"epsilon", "uncentered"}, .prepare = prepare, .run = run)
