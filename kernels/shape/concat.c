// The kernels that join tensors along an axis.
#include "kernels/shape/parts.h"
#include "runtime/kernel.h"

static Status prepare_concat(Op* op) {
  ENSURE(op->input_count > 0, "there must be at least one input");
  const Tensor* first = op_input(op, 0);
  Shape shape = first->shape;
  int32_t axis = 0;
  TRY(attr_axis_or(op, "axis", shape.rank, &axis));
  *OP_PLAN(op, int32_t) = axis;
  int64_t length = 0;
  int32_t filled_count = 0;
  int32_t last_filled = 0;
  for (int32_t i = 0; i < op->input_count; i++) {
    const Tensor* part = op_input(op, i);
    if (part->shape.rank == shape.rank) shape.dims[axis] = part->shape.dims[axis];
    ENSURE(shape_equal(&part->shape, &shape), "the shapes %s and %s may differ only on axis %d",
           shape_text(&first->shape), shape_text(&part->shape), axis);
    length += shape.dims[axis];
    if (part->size == 0) continue;
    filled_count++;
    last_filled = i;
  }
  ENSURE(length <= INT32_MAX, "the result is too large: an axis would have length %lld", length);
  shape.dims[axis] = (int32_t)length;
  return filled_count == 1 ? op_alias_output(op, last_filled, shape) : op_declare_output(op, first->dtype, shape);
}

static Status prepare_pack(Op* op) {
  ENSURE(op->input_count > 0, "there must be at least one input");
  const Tensor* first = op_input(op, 0);
  for (int32_t i = 1; i < op->input_count; i++) {
    const Tensor* part = op_input(op, i);
    ENSURE(shape_equal(&part->shape, &first->shape) && part->dtype == first->dtype,
           "all inputs must have matching dtypes and shapes, but there are %s%s and %s%s", dtype_name(first->dtype),
           shape_text(&first->shape), dtype_name(part->dtype), shape_text(&part->shape));
  }
  int32_t axis = 0;
  TRY(attr_axis_or(op, "axis", first->shape.rank + 1, &axis));
  *OP_PLAN(op, int32_t) = axis;
  Shape shape = {0};
  TRY(shape_extend(&shape, &first->shape, 0, axis));
  TRY(shape_append(&shape, op->input_count));
  TRY(shape_extend(&shape, &first->shape, axis, first->shape.rank));
  return op->input_count == 1 ? op_alias_output(op, 0, shape) : op_declare_output(op, first->dtype, shape);
}

static Status run_join(Op* op) {
  const Tensor* whole = op_output(op, 0);
  // tf.concat lets dtypes differ, and the first input's wins.
  for (int32_t i = 0; i < op->input_count; i++) {
    if (op_input(op, i)->size > 0) TRY(op_convert_input(op, i, whole->dtype));
  }
  return copy_parts(op->scratch, JOIN, whole, *OP_PLAN(op, int32_t), op->inputs, op->input_count);
}

KERNEL(Concat, .inputs = {{"", ANY_DTYPE | LIST}}, .attrs = {"axis"}, .prepare = prepare_concat, .run = run_join,
       .never_fails = true)
KERNEL(Pack, .inputs = {{"", ANY_DTYPE | LIST}}, .attrs = {"axis"}, .prepare = prepare_pack, .run = run_join,
       .never_fails = true)
