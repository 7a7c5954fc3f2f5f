// ByteMatMul and NibbleMatMul: the last axis of `a` times a matrix of 8-bit or 4-bit weights, with a fused kernel's
// bias and activation. docs/quantization.md tells their inputs.
#include "engines/gemm/bytes.h"
#include "engines/gemm/nibbles.h"
#include "kernels/elementwise/bias_activation.h"
#include "program/rules.h"
#include "runtime/kernel.h"

enum { SCALING_INPUT = 4 };

typedef struct {
  Gemm product;
  BiasActivation ending;
  ByteLayout layout;
  Nibbles nibbles;
} Plan;

static Status prepare_product(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  const Tensor* a = op_input(op, 0);
  Shape shape = a->shape;
  const int32_t last_axis = shape.rank - 1;
  int32_t depth = 0;
  TRY(attr_int(op, "depth", 1, &depth));
  ENSURE(last_axis >= 0 && shape.dims[last_axis] == depth, "the weights have a depth of %d, but a has shape %s", depth,
         shape_text(&shape));
  const int32_t rows = a->size / depth;
  TRY(attr_int(op, "columns", 1, &shape.dims[last_axis]));
  TRY(op_declare_output(op, F32, shape));
  plan->product = (Gemm){.rows = rows,
                         .depth = depth,
                         .columns = shape.dims[last_axis],
                         .a.data = a->data,
                         .options = op->options,
                         .band = span_or_all(op->band, rows)};
  return bias_activation_prepare(op, last_axis, &plan->ending);
}

static Status expect_fit(const Op* op, bool fits) {
  const Gemm* product = &OP_PLAN(op, const Plan)->product;
  ENSURE(fits, "the weights do not fit a depth of %d and %d columns", product->depth, product->columns);
  return OK;
}

static Status prepare_bytes(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  TRY(prepare_product(op));
  const Tensor* range = op_input(op, SCALING_INPUT);
  ENSURE(!range || range->size == 2, "range must hold a scale and a zero point");
  return expect_fit(op,
                    lay_out_bytes(plan->product.depth, plan->product.columns, &plan->layout) == op_input(op, 1)->size);
}

static Status prepare_nibbles(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  TRY(prepare_product(op));
  TRY(op_expect_rank(op, 1, 4));
  TRY(op_expect_rank(op, SCALING_INPUT, 4));
  const Tensor* b = op_input(op, 1);
  const Tensor* scales = op_input(op, SCALING_INPUT);
  plan->nibbles = (Nibbles){.words = b->data,
                            .scales = scales->data,
                            .has_zero_points = scales->shape.dims[2] == 2,
                            .sections = b->shape.dims[1],
                            .section_words = b->shape.dims[2]};
  const int32_t words = max_i32(1, b->shape.dims[2]);
  Shape wanted = SHAPE(divide_up(plan->product.columns, PANEL_COLUMNS),
                       divide_up(divide_up(plan->product.depth, 8), words), words, PANEL_COLUMNS);
  const bool words_fit = shape_equal(&b->shape, &wanted);
  wanted.dims[2] = 1 + plan->nibbles.has_zero_points;
  return expect_fit(op, words_fit && shape_equal(&scales->shape, &wanted));
}

static bool has_bytes(const Op* op) { return op->kernel->prepare == prepare_bytes; }

static const char* name_method(const Op* op) {
  if (has_bytes(op)) return "byte tiles";
  return widens_in_registers(OP_PLAN(op, const Plan)->product.rows) ? "nibble rows" : "widened nibble tiles";
}

static Status run(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  const Tensor* range = op_input(op, SCALING_INPUT);
  Epilogue epilogue;
  plan->product.out = op_output(op, 0)->data;
  plan->product.epilogue = &epilogue;
  TRY(bias_activation_epilogue(op, &plan->ending, plan->product.out, &epilogue));
  TRY(has_bytes(op) ? multiply_bytes(op->scratch, &plan->product, op_input(op, 1)->data, &plan->layout,
                                     range ? range->data : NULL)
                    : multiply_nibbles(op->scratch, &plan->product, &plan->nibbles));
  bias_activation_finish(op, &plan->ending);
  return OK;
}

static void quantized_rows(Op* op, Rows* rows) {
  const Plan* plan = OP_PLAN(op, Plan);
  if (plan->ending.is_separate) return;
  const float weights = (float)plan->product.depth * (float)plan->product.columns;
  *rows = (Rows){
      .length = plan->product.columns,
      .multiple = TILE_ROWS,
      // Bytes take a quarter as long to read as float32, but each portion widens nibbles anew.
      .least = rows_to_repay(weights, has_bytes(op) ? ROWS_PER_READING / 4 : ROWS_PER_READING / 2),
      .cycles = weights / (has_bytes(op) ? 10.0F : 7.0F),
      .input_length = plan->product.depth,
      .axis = ROW_BY_ROW,
      .obeys_band = true,
      .obeys_steps = true,
  };
}

#define PRODUCT(scaling_name, scaling_flags)                                                          \
  .inputs = {{"a", AS_F32}, {"b", I32}, FUSED_INPUTS(AS_F32), {scaling_name, F32 | (scaling_flags)}}, \
  .attrs = {"depth", "columns", FUSED_ATTRS}, .run = run, .name_method = name_method

KERNEL(ByteMatMul, PRODUCT("range", OPTIONAL), .prepare = prepare_bytes)
KERNEL(NibbleMatMul, PRODUCT("scales", 0), .prepare = prepare_nibbles, .never_fails = true)

ROWS(ByteMatMul, quantized_rows)
ROWS(NibbleMatMul, quantized_rows)
