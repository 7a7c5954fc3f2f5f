#include "binary.h"

Status binary_prepare(Op* op) {
  const BinaryRow* row = ((const BinaryKernel*)op->kernel->row)->row;
  const Tensor* a = op_input(op, 0);
  const Tensor* b = op_input(op, 1);
  Shape shape = a->shape;
  TRY(broadcast_shapes(&shape, &b->shape));
  const DType dtype = dtype_upcast(a->dtype, b->dtype) != F32 && row->i32 ? I32 : F32;
  ENSURE(dtype == I32 || row->f32, "dtype float32 is not supported");
  TRY(op_convert_input(op, 0, dtype));
  TRY(op_convert_input(op, 1, dtype));
  return op_declare_output(op, row->compares ? BOOL : dtype, shape);
}

Status binary_run(Op* op) {
  const BinaryKernel* kernel = op->kernel->row;
  const Tensor* inputs[] = {op_input(op, 0), op_input(op, 1)};
  const Broadcast how = {
      .loop = inputs[0]->dtype == F32 ? kernel->f32 : kernel->i32,
      .scalar_inputs = 3,
      .cycles = 0.5F + kernel->row->cycles,
  };
  broadcast_run(&how, op_output(op, 0), inputs, 2);
  return OK;
}
