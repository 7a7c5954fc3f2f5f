// Range and LinSpace. Element i is start + i * step in float64, so that no error builds up along the sequence.
#include "runtime/kernel.h"
#include "simd/simd.h"

typedef struct {
  double start;
  double step;
  bool has_last;  // LinSpace ends on `last` exactly
  float last;
  const Tensor* output;
} Sequence;

static Status prepare_range(Op* op) {
  double start = 0;
  double stop = 0;
  double step = 1;
  DType dtype = F32;
  TRY(attr_number(op, "start", &start));
  TRY(attr_number(op, "stop", &stop));
  if (attr_present(op, "step")) TRY(attr_number(op, "step", &step));
  TRY(attr_dtype_or(op, "dtype", &dtype));
  ENSURE(dtype & (F32 | I32), "dtype %s is not supported", dtype_name(dtype));
  ENSURE(__builtin_isfinite(start - stop) && __builtin_isfinite(step) && step != 0,
         "cannot go from %s to %s in steps of %s", number_text(start), number_text(stop), number_text(step));
  // tf.range cannot tell a step of 1 from its default, which follows the direction.
  if (stop < start && step == 1) step = -1;
  const double count = __builtin_fmax(0, __builtin_ceil((stop - start) / step));
  ENSURE(count < INT32_MAX, "a result of %s elements is too large", number_text(count));
  if (dtype == I32 && count > 0) {
    const double last = start + (count - 1) * step;
    ENSURE(__builtin_fmin(start, last) >= INT32_MIN && __builtin_fmax(start, last) <= INT32_MAX,
           "the values from %s to %s do not fit an int32", number_text(start), number_text(last));
  }
  *OP_PLAN(op, Sequence) = (Sequence){.start = start, .step = step};
  return op_declare_output(op, dtype, SHAPE((int32_t)count));
}

static Status prepare_lin_space(Op* op) {
  double start = 0;
  double stop = 0;
  int32_t count = 0;
  TRY(attr_number(op, "start", &start));
  TRY(attr_number(op, "stop", &stop));
  TRY(attr_int(op, "num", 1, &count));
  *OP_PLAN(op, Sequence) = (Sequence){
      .start = start, .step = count > 1 ? (stop - start) / (count - 1) : 0, .has_last = count > 1, .last = (float)stop};
  return op_declare_output(op, F32, SHAPE(count));
}

static void write_terms(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Sequence* sequence = context;
  const v128_t start = wasm_f64x2_splat(sequence->start);
  const v128_t step = wasm_f64x2_splat(sequence->step);
  const bool whole = sequence->output->dtype == I32;
  int32_t* out = sequence->output->data;
  v128_t index = wasm_f64x2_make(begin, begin + 1.0);
  for (int32_t i = begin; i < end; i += 2, index = wasm_f64x2_add(index, wasm_f64x2_const_splat(2))) {
    const v128_t terms = wasm_f64x2_add(start, wasm_f64x2_mul(index, step));
    const v128_t pair = whole ? wasm_i32x4_trunc_sat_f64x2_zero(terms) : wasm_f32x4_demote_f64x2_zero(terms);
    store_lanes(out + i, pair, min_i32(2, end - i));
  }
}

static Status run(Op* op) {
  Sequence* sequence = OP_PLAN(op, Sequence);
  const Tensor* output = sequence->output = op_output(op, 0);
  parallel_for(output->size, 2, write_terms, sequence);
  if (sequence->has_last) {
    float* out = output->data;
    out[0] = (float)sequence->start;  // even when the step is infinite
    out[output->size - 1] = sequence->last;
  }
  return OK;
}

KERNEL(LinSpace, .attrs = {"start", "stop", "num"}, .prepare = prepare_lin_space, .run = run)
KERNEL(Range, .attrs = {"start", "stop", "step", "dtype"}, .prepare = prepare_range, .run = run)
