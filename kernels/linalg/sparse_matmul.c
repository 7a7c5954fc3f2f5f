// PackSparseMatrix and PackedSparseMatMul, which serve the weights that a model file declares sparse.
#include "engines/sparse/product.h"
#include "kernels/common/indices.h"
#include "kernels/elementwise/bias_activation.h"
#include "program/rules.h"
#include "runtime/kernel.h"

static Status read_sizes(const Op* op, SparseMatrix* matrix) {
  TRY(attr_int(op, "depth", 0, &matrix->depth));
  return attr_int(op, "columns", 0, &matrix->columns);
}

// The positions are flat ones in a matrix of `columns` x `depth`. Weights at one position add up.
static Status prepare_packing(Op* op) {
  SparseMatrix* matrix = OP_PLAN(op, SparseMatrix);
  TRY(read_sizes(op, matrix));
  matrix->count = op_input(op, 0)->size;
  ENSURE(op_input(op, 1)->size == matrix->count, "there are %d positions, but %d values", matrix->count,
         op_input(op, 1)->size);
  Shape shape = {0};
  TRY(shape_append(&shape, sparse_words(matrix)));
  return op_declare_output(op, I32, shape);
}

static Status run_packing(Op* op) {
  const SparseMatrix* matrix = OP_PLAN(op, SparseMatrix);
  const int32_t* positions = op_input(op, 0)->data;
  const int64_t size = (int64_t)matrix->depth * matrix->columns;
  const int32_t bound = size < INT32_MAX ? (int32_t)size : INT32_MAX;
  ENSURE(find_outside(positions, matrix->count, bound) < 0, "an index is not in [0, %d)", bound);
  sparse_pack(*matrix, positions, op_input(op, 1)->data, op_output(op, 0)->data);
  return OK;
}

typedef struct {
  SparseProduct product;
  BiasActivation ending;
} Plan;

// The last axis of `a` is the depth, and all others are rows.
static Status prepare(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  Shape shape = op_input(op, 0)->shape;
  SparseMatrix* b = &plan->product.b;
  TRY(read_sizes(op, b));
  ENSURE(shape.rank > 0 && shape.dims[shape.rank - 1] == b->depth, "b has depth %d, but a has shape %s", b->depth,
         shape_text(&shape));
  shape.dims[shape.rank - 1] = b->columns;
  TRY(op_declare_output(op, F32, shape));
  return bias_activation_prepare(op, shape.rank - 1, &plan->ending);
}

// Any int32 tensor may be given, so each call checks it.
static Status read_matrix(const Tensor* packed, SparseMatrix* b) {
  int32_t* words = packed->data;
  const int64_t segments = sparse_segments(b);
  b->count = segments < packed->size ? max_i32(0, words[segments]) : 0;
  const bool has_segments =
      sparse_words(b) == packed->size && words[0] == 0 && is_sorted_within(words, (int32_t)segments + 1, b->count);
  if (has_segments) sparse_locate(b, words);
  ENSURE(has_segments && sparse_places_fit(b), "the indices in b do not fit depth %d and %d columns", b->depth,
         b->columns);
  return OK;
}

static Status run(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  SparseProduct* product = &plan->product;
  TRY(read_matrix(op_input(op, 1), &product->b));
  product->a = op_input(op, 0)->data;
  product->band = span_or_all(op->band, op_output(op, 0)->size / product->b.columns);
  product->out = op_output(op, 0)->data;
  product->out_stride = op->out_stride ? op->out_stride : product->b.columns;
  product->options = op->options;
  TRY(bias_activation_epilogue(op, &plan->ending, product->out, &product->epilogue));
  TRY(sparse_multiply(op->scratch, product));
  bias_activation_finish(op, &plan->ending);
  return OK;
}

static void cut_into_rows(Op* op, Rows* rows) {
  const Plan* plan = OP_PLAN(op, const Plan);
  const SparseMatrix* b = &plan->product.b;
  if (plan->ending.is_separate) return;
  *rows = (Rows){
      .length = b->columns,
      .multiple = sparse_block_rows(op->options),
      .cycles = sparse_row_cycles(op_input(op, 1)->size, b->depth, b->columns),
      .input_length = b->depth,
      .axis = ROW_BY_ROW,
      .obeys_band = true,
      .obeys_steps = true,
      .obeys_out_stride = true,
  };
}

KERNEL(PackSparseMatrix, .inputs = {{"positions", I32}, {"values", F32}}, .attrs = {"depth", "columns"},
       .prepare = prepare_packing, .run = run_packing)
KERNEL(PackedSparseMatMul, .inputs = {{"a", F32}, {"b", I32}, FUSED_INPUTS(F32)},
       .attrs = {"depth", "columns", FUSED_ATTRS}, .prepare = prepare, .run = run)
ROWS(PackedSparseMatMul, cut_into_rows)
