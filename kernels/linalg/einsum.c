// Einsum. Each operand is first summed over the axes that only it has. What remains of two operands is a batch of
// matrix products, for which an operand or the result is copied only if its axes are in no order that GEMM takes.
#include "engines/copy/convert.h"
#include "engines/copy/copy.h"
#include "engines/gemm/gemm.h"
#include "engines/reduce/reduce.h"
#include "kernels/elementwise/arithmetic.h"
#include "kernels/linalg/einsum_equation.h"
#include "runtime/kernel.h"

// Complex numbers are computed as floats, with one more axis for the real and imaginary parts.
enum { FACTOR_PART = 1, RESULT_PART };

// A row-major array of 32-bit elements: an input's data, the output's, or scratch.
typedef struct {
  void* data;
  Labels labels;
} Array;

typedef struct {
  Equation equation;
  DType dtype;  // of the arrays: F32 or I32
} Plan;

static const Labels NO_LABELS;

// The labels of `from` that `other` has, or those that it lacks.
static Labels select_labels(const Labels* from, const Labels* other, bool wanted) {
  Labels selected = NO_LABELS;
  for (const char* label = from->text; *label; label++) {
    if (has_label(other, *label) == wanted) append_label(&selected, *label);
  }
  return selected;
}

static Labels join_labels(const Labels* first, const Labels* second, const Labels* third) {
  Labels joined = *first;
  for (const char* label = second->text; *label; label++) append_label(&joined, *label);
  for (const char* label = third->text; *label; label++) append_label(&joined, *label);
  return joined;
}

static bool same_labels(const Labels* a, const Labels* b) { return strcmp(a->text, b->text) == 0; }

// Axes of length 1 do not affect a layout.
static Labels without_unit_axes(const Plan* plan, const Labels* labels) {
  Labels kept = NO_LABELS;
  for (const char* label = labels->text; *label; label++) {
    if (plan->equation.lengths[(int)*label] > 1) append_label(&kept, *label);
  }
  return kept;
}

// For some of the labels of an array that exists, whose size therefore fits.
static int32_t size_of(const Plan* plan, const Labels* labels) {
  int32_t size = 1;
  for (const char* label = labels->text; *label; label++) size *= plan->equation.lengths[(int)*label];
  return size;
}

static Status new_array(Op* op, const Labels* labels, Array* array) {
  *array = (Array){scratch_take(op->scratch, 4.0 * size_of(OP_PLAN(op, Plan), labels)), *labels};
  return array->data ? OK : FAILED;
}

// The array as a tensor with the axes `axes`, of which those that it lacks have length 1.
static Status as_tensor(const Plan* plan, const Array* array, const Labels* axes, Tensor* tensor) {
  *tensor = (Tensor){.data = array->data, .dtype = plan->dtype, .size = size_of(plan, &array->labels)};
  for (const char* label = axes->text; *label; label++) {
    TRY(shape_append(&tensor->shape, has_label(&array->labels, *label) ? plan->equation.lengths[(int)*label] : 1));
  }
  return OK;
}

// The two have the same labels, in any order.
static void copy_array(const Plan* plan, const Array* to, const Array* from) {
  View view = {.data = from->data, .width = 4};
  for (const char* label = to->labels.text; *label; label++) {
    int32_t stride = 1;
    for (const char* inner = strchr(from->labels.text, *label) + 1; *inner; inner++) {
      stride *= plan->equation.lengths[(int)*inner];
    }
    view_append(&view, plan->equation.lengths[(int)*label], stride);
  }
  copy_view_out(to->data, &view);
}

static Status arrange(Op* op, Array* array, const Labels* order) {
  if (same_labels(&array->labels, order)) return OK;
  const Array original = *array;
  TRY(new_array(op, order, array));
  copy_array(OP_PLAN(op, Plan), array, &original);
  return OK;
}

// Where to compute a result with these labels: in `out` if it has them, or else in scratch.
static Status place_result(Op* op, const Labels* labels, const Array* out, Array* result) {
  if (!out || !same_labels(labels, &out->labels)) return new_array(op, labels, result);
  *result = *out;
  return OK;
}

// Sums an array over the labels `summed`. `out` may be NULL.
static Status sum_over(Op* op, Array* array, const Labels* summed, const Array* out) {
  const Plan* plan = OP_PLAN(op, Plan);
  if (!summed->text[0]) return OK;
  Tensor terms;
  TRY(as_tensor(plan, array, &array->labels, &terms));
  uint32_t axes = 0;
  for (int32_t axis = 0; axis < terms.shape.rank; axis++) axes |= has_label(summed, array->labels.text[axis]) << axis;
  const Labels kept = select_labels(&array->labels, summed, false);
  TRY(place_result(op, &kept, out, array));
  return reduce(op->scratch, plan->dtype == I32 ? &REDUCE_SUM_I32 : &REDUCE_SUM_F32, array->data, &terms, axes);
}

// Multiplies element by element, into an array with the labels `axes`.
static Status multiply_elements(Op* op, Array operands[2], const Labels* axes, const Array* out, Array* result) {
  const Plan* plan = OP_PLAN(op, Plan);
  Tensor factors[2];
  for (int i = 0; i < 2; i++) {
    const Labels order = select_labels(axes, &operands[i].labels, true);
    TRY(arrange(op, &operands[i], &order));
    TRY(as_tensor(plan, &operands[i], axes, &factors[i]));
  }
  Tensor product;
  TRY(place_result(op, axes, out, result));
  TRY(as_tensor(plan, result, axes, &product));
  map_tensors(&MULTIPLY, &product, (const Tensor*[]){&factors[0], &factors[1]}, 2);
  return OK;
}

// Makes an array a batch of matrices of `rows` by `columns`, or of their transposes if it is that already.
static Status as_matrices(Op* op, Array* array, const Labels* batch, const Labels* rows, const Labels* columns,
                          Matrices* matrices) {
  const Labels plain = join_labels(batch, rows, columns);
  const Labels transposed = join_labels(batch, columns, rows);
  const bool is_transposed = same_labels(&array->labels, &transposed) && !same_labels(&plain, &transposed);
  if (!is_transposed) TRY(arrange(op, array, &plain));
  *matrices = (Matrices){
      .data = array->data,
      .count = size_of(OP_PLAN(op, Plan), batch),
      .transposed = is_transposed,
      .is_tensor = true,
  };
  return OK;
}

// Each label of an operand is in the other one, in `out`, or in both.
static Status contract(Op* op, Array operands[2], const Array* out, Array* result) {
  const Plan* plan = OP_PLAN(op, Plan);
  const Labels shared = select_labels(&operands[0].labels, &operands[1].labels, true);
  const Labels summed = select_labels(&shared, &out->labels, false);
  const Labels unshared = select_labels(&out->labels, &shared, false);
  if (!summed.text[0]) return multiply_elements(op, operands, &out->labels, out, result);
  if (!unshared.text[0]) {
    // Dot products, which would leave all but one element of GEMM's tiles idle.
    TRY(multiply_elements(op, operands, &shared, NULL, result));
    return sum_over(op, result, &summed, out);
  }

  // The rows come from the operand that has the result's first unshared axis.
  const bool swaps = has_label(&operands[1].labels, unshared.text[0]);
  Array* a = &operands[swaps];
  Array* b = &operands[!swaps];
  const Labels batch = select_labels(&out->labels, &shared, true);
  const Labels rows = select_labels(&unshared, &a->labels, true);
  const Labels columns = select_labels(&unshared, &b->labels, true);
  const Labels product_labels = join_labels(&batch, &rows, &columns);
  TRY(place_result(op, &product_labels, out, result));
  Gemm product = {
      .batches = size_of(plan, &batch),
      .rows = size_of(plan, &rows),
      .depth = size_of(plan, &summed),
      .columns = size_of(plan, &columns),
      .out = result->data,
      .integers = plan->dtype == I32,
      .options = op->options,
  };
  TRY(as_matrices(op, a, &batch, &rows, &summed, &product.a));
  TRY(as_matrices(op, b, &batch, &summed, &columns, &product.b));
  return gemm(op->scratch, &product);
}

// Replaces each complex number z by the matrix of rows z and i * z, which multiplies another number's parts.
static Status expand_complex(Op* op, Array* array, int32_t count) {
  const float* numbers = array->data;
  float* matrices = NULL;
  SCRATCH(op->scratch, matrices, 4.0 * count);
  for (int32_t i = 0; i < count; i++) {
    const v128_t z = wasm_v128_load64_zero(numbers + 2 * i);
    wasm_v128_store(matrices + 4 * i, wasm_i32x4_shuffle(z, wasm_f32x4_neg(z), 0, 1, 5, 0));
  }
  array->data = matrices;
  append_label(&array->labels, RESULT_PART);
  return OK;
}

static Status evaluate(Op* op, Array operands[2], const Array* out) {
  for (int32_t i = 0; i < op->input_count; i++) {
    const Labels unshared = select_labels(&operands[i].labels, &operands[!i].labels, false);
    const Labels summed = select_labels(&unshared, &out->labels, false);
    TRY(sum_over(op, &operands[i], &summed, op->input_count == 1 ? out : NULL));
  }
  Array result = operands[0];
  if (op->input_count == 2) TRY(contract(op, operands, out, &result));
  if (result.data != out->data) copy_array(OP_PLAN(op, Plan), out, &result);
  return OK;
}

static Status prepare(Op* op) {
  Equation* equation = &OP_PLAN(op, Plan)->equation;
  TRY(read_equation(op, equation));
  DType dtype = BOOL;
  for (int32_t i = 0; i < op->input_count; i++) {
    const Labels summed = select_labels(&equation->inputs[i], &equation->output, false);
    // A sum of bools counts them.
    dtype = dtype_upcast(dtype_upcast(dtype, op_input(op, i)->dtype), summed.text[0] ? I32 : BOOL);
  }
  Shape shape = {0};
  for (const char* label = equation->output.text; *label; label++) {
    TRY(shape_append(&shape, equation->lengths[(int)*label]));
  }
  return op_declare_output(op, dtype, shape);
}

static Status run(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  const Tensor* output = op_output(op, 0);
  const DType dtype = dtype_upcast(output->dtype, I32);
  plan->dtype = dtype == I32 ? I32 : F32;
  Array operands[2] = {0};
  for (int32_t i = 0; i < op->input_count; i++) {
    if (op_input(op, i)->size == 0) {
      zero_tensor(output);
      return OK;
    }
    TRY(op_convert_input(op, i, dtype));
    operands[i] = (Array){op_input(op, i)->data, without_unit_axes(plan, &plan->equation.inputs[i])};
  }
  Array out = {output->data, without_unit_axes(plan, &plan->equation.output)};
  if (output->dtype == BOOL) {
    const Labels labels = out.labels;
    TRY(new_array(op, &labels, &out));
  } else if (dtype == C64) {
    plan->equation.lengths[FACTOR_PART] = plan->equation.lengths[RESULT_PART] = 2;
    for (int32_t i = 0; i < op->input_count; i++) append_label(&operands[i].labels, FACTOR_PART);
    append_label(&out.labels, op->input_count == 2 ? RESULT_PART : FACTOR_PART);
    if (op->input_count == 2) TRY(expand_complex(op, &operands[1], op_input(op, 1)->size));
  }
  TRY(evaluate(op, operands, &out));
  if (output->dtype == BOOL) convert(output->data, BOOL, out.data, I32, output->size);
  return OK;
}

KERNEL(Einsum, .inputs = {{"", NUMERIC | LIST}}, .attrs = {"equation"}, .prepare = prepare, .run = run)
