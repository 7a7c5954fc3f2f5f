// A program can cut a kernel that works along the last axis into rows.
#include "program/rules.h"

static void cut_along_last_axis(const Op* op, Rows* rows, float element_cycles) {
  const Tensor* x = op_input(op, 0);
  if (x->shape.rank < 2 || x->dtype != F32) return;
  const int32_t length = x->shape.dims[x->shape.rank - 1];
  *rows = (Rows){
      .length = op_output(op, 0)->size / (x->size / length),
      .multiple = 4,
      .cycles = element_cycles * (float)length,
      .input_length = length,
      .axis = ROW_BY_ROW,
  };
}

static void reduction_rows(Op* op, Rows* rows) {
  const int32_t rank = op_input(op, 0)->shape.rank;
  uint32_t axes = 0;
  if (attr_axes(op, "axis", rank, &axes) == OK && 2 * axes == 1U << rank) cut_along_last_axis(op, rows, 0.3F);
}

static void softmax_rows(Op* op, Rows* rows) {
  const int32_t rank = op_input(op, 0)->shape.rank;
  int32_t axis = -1;
  if (attr_axis_or(op, "dim", rank, &axis) == OK && axis == rank - 1) cut_along_last_axis(op, rows, 3);
}

static void layer_norm_rows(Op* op, Rows* rows) { cut_along_last_axis(op, rows, 1); }

ROWS(LayerNorm, layer_norm_rows)
ROWS(Mean, reduction_rows)
ROWS(Softmax, softmax_rows)
ROWS(Sum, reduction_rows)
