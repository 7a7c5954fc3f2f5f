// RaggedRange: one arithmetic sequence for each row, as row splits and dense values.
#include "engines/copy/copy_plane.h"
#include "runtime/kernel.h"
#include "simd/simd.h"

enum { STARTS, LIMITS, DELTAS };

// A scalar serves every row.
static double number_at(const Op* op, int32_t input, int32_t row) {
  const Tensor* numbers = op_input(op, input);
  const int32_t i = numbers->shape.rank > 0 ? row : 0;
  return numbers->dtype == F32 ? (double)((const float*)numbers->data)[i] : (double)((const int32_t*)numbers->data)[i];
}

static Status prepare(Op* op) {
  const DType dtype = op_input(op, STARTS)->dtype;
  int32_t rows = -1;
  for (int32_t input = STARTS; input <= DELTAS; input++) {
    const Tensor* numbers = op_input(op, input);
    ENSURE(numbers->dtype == dtype, "starts, limits and deltas must have one dtype");
    if (numbers->shape.rank == 0) continue;
    ENSURE_VERBATIM(numbers->shape.rank == 1, "%s must be a scalar or vector", op->kernel->inputs[input].name);
    ENSURE_VERBATIM(rows < 0 || rows == numbers->size, "starts, limits, and deltas must have the same shape");
    rows = numbers->size;
  }
  if (rows < 0) rows = 1;

  int32_t* splits = NULL;
  SCRATCH(op->scratch, splits, rows + 1);
  *OP_PLAN(op, int32_t*) = splits;
  splits[0] = 0;
  for (int32_t row = 0; row < rows; row++) {
    const double delta = number_at(op, DELTAS, row);
    ENSURE_VERBATIM(delta != 0, "Requires delta != 0");
    const double length = __builtin_ceil((number_at(op, LIMITS, row) - number_at(op, STARTS, row)) / delta);
    ENSURE_VERBATIM(length <= INT32_MAX, "Requires ((limit - start) / delta) <= %d", INT32_MAX);
    ENSURE(length + splits[row] < INT32_MAX, "the result is too large: it would have 2^31 elements or more");
    splits[row + 1] = splits[row] + (length > 0 ? (int32_t)length : 0);
  }
  TRY(op_declare_output(op, I32, SHAPE(rows + 1)));
  return op_declare_output(op, dtype, SHAPE(splits[rows]));
}

// Each element is rounded once, from a double.
static void count_f32(float* out, double start, double delta, int32_t count) {
  v128_t steps = wasm_f64x2_make(0, 1);
  for (int32_t i = 0; i < count; i += 4) {
    v128_t halves[2];
    UNROLL for (int half = 0; half < 2; half++) {
      const v128_t values = wasm_f64x2_add(wasm_f64x2_splat(start), wasm_f64x2_mul(steps, wasm_f64x2_splat(delta)));
      halves[half] = wasm_f32x4_demote_f64x2_zero(values);
      steps = wasm_f64x2_add(steps, wasm_f64x2_splat(2));
    }
    store_lanes(out + i, wasm_i64x2_shuffle(halves[0], halves[1], 0, 2), count - i);
  }
}

static void count_i32(int32_t* out, uint32_t start, uint32_t delta, int32_t count) {
  v128_t values = wasm_u32x4_make(start, start + delta, start + 2 * delta, start + 3 * delta);
  for (int32_t i = 0; i < count; i += 4, values = wasm_i32x4_add(values, wasm_u32x4_splat(4 * delta))) {
    store_lanes(out + i, values, count - i);
  }
}

static void fill_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Op* op = context;
  const int32_t* splits = op_output(op, 0)->data;
  const Tensor* out = op_output(op, 1);
  for (int32_t row = begin; row < end; row++) {
    const double start = number_at(op, STARTS, row);
    const double delta = number_at(op, DELTAS, row);
    const int32_t count = splits[row + 1] - splits[row];
    if (out->dtype == F32) {
      count_f32((float*)out->data + splits[row], start, delta, count);
    } else {
      count_i32((int32_t*)out->data + splits[row], (int32_t)start, (int32_t)delta, count);
    }
  }
}

static Status run(Op* op) {
  const Tensor* splits = op_output(op, 0);
  copy_bytes(splits->data, *OP_PLAN(op, int32_t*), sizeof(int32_t) * splits->size);
  const int32_t size = op_output(op, 1)->size;
  if (size > 0) parallel_for(splits->size - 1, 10 + (float)size / (float)splits->size, fill_rows, op);
  return OK;
}

KERNEL(RaggedRange, .inputs = {{"starts", F32 | I32}, {"limits", F32 | I32}, {"deltas", F32 | I32}},
       .is_sized_by_values = true, .prepare = prepare, .run = run)
