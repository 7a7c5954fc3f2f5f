// BatchMatMul and _FusedMatMul.
#include "engines/broadcast/broadcast.h"
#include "engines/copy/copy.h"
#include "engines/gemm/gemm.h"
#include "kernels/elementwise/bias_activation.h"
#include "runtime/kernel.h"
#include "simd/simd.h"

typedef struct {
  Gemm product;
  Shape batch;
  BiasActivation ending;
} Plan;

static Shape batch_of(const Tensor* operand) {
  Shape batch = operand->shape;
  batch.rank -= 2;
  return batch;
}

static Matrices matrices_of(const Tensor* operand, bool transposed) {
  const int32_t count = shape_product(&operand->shape, 0, operand->shape.rank - 2);
  return (Matrices){.data = operand->data, .count = count, .transposed = transposed, .is_tensor = true};
}

// Integers and bools give int32, unless the bias or the activation makes fractions.
static Status unify_dtypes(Op* op, DType* dtype) {
  const MapKernel* activation = NULL;
  TRY(read_activation(op, &activation));
  const int32_t operands = min_i32(op->input_count, 3);
  *dtype = !activation || activation->i32 ? I32 : F32;
  for (int32_t i = 0; i < operands; i++) *dtype = dtype_upcast(*dtype, op->inputs[i].dtype);
  for (int32_t i = 0; i < operands; i++) {
    if (op_input(op, i)) TRY(op_convert_input(op, i, *dtype));
  }
  return OK;
}

static Status prepare(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  DType dtype = F32;
  TRY(unify_dtypes(op, &dtype));
  const Tensor* a = op_input(op, 0);
  const Tensor* b = op_input(op, 1);
  ENSURE(a->shape.rank >= 2 && b->shape.rank >= 2, "a and b must have rank 2 or more, but have shapes %s and %s",
         shape_text(&a->shape), shape_text(&b->shape));
  const bool transpose_a = attr_flag(op, "transposeA");
  const bool transpose_b = attr_flag(op, "transposeB");
  const int32_t* a_dims = a->shape.dims + a->shape.rank - 2;
  const int32_t* b_dims = b->shape.dims + b->shape.rank - 2;
  ENSURE(a_dims[!transpose_a] == b_dims[transpose_b],
         "inner shapes (%d) and (%d) must match, for shapes %s and %s with transposeA=%d and transposeB=%d",
         a_dims[!transpose_a], b_dims[transpose_b], shape_text(&a->shape), shape_text(&b->shape), transpose_a,
         transpose_b);
  plan->batch = batch_of(a);
  const Shape b_batch = batch_of(b);
  TRY(broadcast_shapes(&plan->batch, &b_batch));
  plan->product = (Gemm){
      .batches = shape_product(&plan->batch, 0, plan->batch.rank),
      .rows = a_dims[transpose_a],
      .depth = a_dims[!transpose_a],
      .columns = b_dims[!transpose_b],
      .a = matrices_of(a, transpose_a),
      .b = matrices_of(b, transpose_b),
      .integers = dtype == I32,
      .options = op->options,
      .band = op->band,
  };
  Shape shape = plan->batch;
  TRY(shape_append(&shape, plan->product.rows));
  TRY(shape_append(&shape, plan->product.columns));
  TRY(op_declare_output(op, dtype, shape));
  // A complex product is prepared once it has been made a real one.
  if (dtype != C64 && op_output(op, 0)->size > 0) gemm_prepare(&plan->product);
  return bias_activation_prepare(op, shape.rank - 1, &plan->ending);
}

static const char* name_method(const Op* op) {
  return op_output(op, 0)->dtype == C64 ? "complex" : gemm_method_name(&OP_PLAN(op, const Plan)->product.method);
}

// Lists the matrix of `operand` for each product, where it is broadcast along some batch axes but not all.
static Status list_matrices(Op* op, const Plan* plan, const Tensor* operand, int32_t count, const int32_t** of_batch) {
  if (count == 1 || count == plan->product.batches) return OK;
  int32_t* list = NULL;
  SCRATCH(op->scratch, list, plan->product.batches);
  list[0] = 0;
  int32_t listed = 1;
  for (int32_t axis = plan->batch.rank - 1, own = operand->shape.rank - 3, stride = 1; axis >= 0; axis--, own--) {
    const int32_t length = own >= 0 ? operand->shape.dims[own] : 1;
    const int32_t step = length == 1 ? 0 : stride;
    for (int32_t i = listed; i < listed * plan->batch.dims[axis]; i++) list[i] = list[i - listed] + step;
    listed *= plan->batch.dims[axis];
    stride *= length;
  }
  *of_batch = list;
  return OK;
}

// Points at a copy of complex matrices of `rows` x `columns` that is not transposed.
static Status untranspose_complex(Op* op, Matrices* matrices, int32_t rows, int32_t columns) {
  if (!matrices->transposed) return OK;
  const View stored = view_dense(matrices->data, 8, 3, (int32_t[]){matrices->count, columns, rows});
  const View plain = view_permuted(&stored, (int32_t[]){0, 2, 1});
  float* copy = NULL;
  SCRATCH(op->scratch, copy, 2.0 * matrices->count * rows * columns);
  copy_view_out(copy, &plain);
  *matrices = (Matrices){.data = copy, .count = matrices->count};
  return OK;
}

// Makes a complex product a real one of twice the depth and columns: the real and imaginary parts in a row of `a`
// multiply a row of `b` and i times that row.
static Status split_complex(Op* op, Gemm* product) {
  TRY(untranspose_complex(op, &product->a, product->rows, product->depth));
  TRY(untranspose_complex(op, &product->b, product->depth, product->columns));
  product->depth *= 2;
  product->columns *= 2;
  const int32_t length = product->columns;
  const float* from = product->b.data;
  float* to = NULL;
  SCRATCH(op->scratch, to, 4.0 * op_input(op, 1)->size);
  product->b = (Matrices){.data = to, .count = product->b.count};
  for (int32_t left = op_input(op, 1)->size; left > 0; left -= length / 2, from += length, to += 2 * length) {
    NO_UNROLL for (int32_t i = 0; i < length; i += 4) {
      const v128_t z = wasm_v128_load(from + i);
      store_lanes(to + i, z, length - i);
      store_lanes(to + length + i, wasm_i32x4_shuffle(z, wasm_f32x4_neg(z), 5, 0, 7, 2), length - i);
    }
  }
  // The promise of reduced precision is for float32.
  product->options &= ~OPTION_REDUCED_PRECISION;
  gemm_prepare(product);
  return OK;
}

static Status run(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  Gemm* product = &plan->product;
  Epilogue epilogue;
  TRY(bias_activation_epilogue(op, &plan->ending, op_output(op, 0)->data, &epilogue));
  TRY(list_matrices(op, plan, op_input(op, 0), product->a.count, &product->a_of_batch));
  TRY(list_matrices(op, plan, op_input(op, 1), product->b.count, &product->b_of_batch));
  if (op_output(op, 0)->dtype == C64) TRY(split_complex(op, product));
  product->epilogue = &epilogue;
  product->out = op_output(op, 0)->data;
  TRY(gemm_run(op->scratch, product, NULL));
  bias_activation_finish(op, &plan->ending);
  return OK;
}

KERNEL(BatchMatMul, .inputs = {{"a", NUMERIC}, {"b", NUMERIC}}, .attrs = {"transposeA", "transposeB"},
       .prepare = prepare, .run = run, .name_method = name_method, .never_fails = true)
KERNEL(_FusedMatMul, .inputs = {{"a", REAL}, {"b", REAL}, FUSED_INPUTS(REAL)},
       .attrs = {"transposeA", "transposeB", FUSED_ATTRS}, .prepare = prepare, .run = run, .name_method = name_method,
       .never_fails = true)
