#include "runtime/op.h"

#include <string.h>

#include "engines/copy/convert.h"

const char* op_input_name(const Op* op, int32_t input) {
  int32_t slot = min_i32(input, MAX_INPUTS - 1);
  while (!op->kernel->inputs[slot].name) slot--;
  return op->kernel->inputs[slot].name[0] ? op->kernel->inputs[slot].name : "an input";
}

Status op_expect_rank(const Op* op, int32_t input, int32_t rank) {
  const Shape* shape = &op->inputs[input].shape;
  ENSURE(shape->rank == rank, "%s must have rank %d, but has shape %s", op_input_name(op, input), rank,
         shape_text(shape));
  return OK;
}

Status op_declare_output(Op* op, DType dtype, Shape shape) {
  for (int32_t axis = 0; axis < shape.rank; axis++) {
    ENSURE(shape.dims[axis] >= 0, "the result's shape %s has a negative length", shape_text(&shape));
  }
  const int32_t size = shape_product(&shape, 0, shape.rank);
  ENSURE(size < INT32_MAX, "a result of shape %s is too large to fit in memory", shape_text(&shape));
  if (op->output_count == op->output_capacity) {
    Tensor* larger = NULL;
    SCRATCH(op->scratch, larger, 4.0 * op->output_capacity);
    op->outputs = memcpy(larger, op->outputs, op->output_capacity * sizeof(Tensor));
    op->output_capacity *= 4;
  }
  op->outputs[op->output_count++] = (Tensor){.dtype = dtype, .alias = -1, .size = size, .shape = shape};
  return OK;
}

Status op_alias_output(Op* op, int32_t input, Shape shape) {
  const Tensor* source = &op->inputs[input];
  TRY(op_declare_output(op, source->dtype, shape));
  Tensor* output = &op->outputs[op->output_count - 1];
  ENSURE(output->size == source->size, "cannot give the shape %s to a tensor of shape %s", shape_text(&shape),
         shape_text(&source->shape));
  output->alias = input;
  return OK;
}

Status op_convert_input(Op* op, int32_t input, DType dtype) {
  Tensor* tensor = &op->inputs[input];
  const DType from = tensor->stored_dtype;
  if (from == dtype) return OK;
  ENSURE(from != STRING && dtype != STRING, "cannot convert %s from dtype %s to %s", op_input_name(op, input),
         dtype_name(from), dtype_name(dtype));
  ENSURE(tensor->data, "%s has no values yet", op_input_name(op, input));
  void* converted = scratch_take(op->scratch, (double)tensor->size * dtype_width(dtype));
  if (!converted) return FAILED;
  convert(converted, dtype, tensor->data, from, tensor->size);
  tensor->data = converted;
  tensor->dtype = tensor->stored_dtype = dtype;
  return OK;
}

Status op_run_elementwise(Op* op) {
  Elementwise loop;
  op->kernel->elementwise(op, &loop);
  broadcast_run(&loop.how, op_output(op, 0), loop.inputs, loop.input_count);
  return OK;
}
