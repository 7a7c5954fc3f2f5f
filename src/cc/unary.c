#include "unary.h"

Status unary_prepare(Op* op) {
  const UnaryKernel* kernel = op->kernel->row;
  const Tensor* x = op_input(op, 0);
  TRY(op_convert_input(op, 0, x->dtype != F32 && kernel->row->i32 ? I32 : F32));
  return op_declare_output(op, x->dtype, x->shape);
}

Status unary_run(Op* op) {
  const UnaryKernel* kernel = op->kernel->row;
  const Tensor* x = op_input(op, 0);
  const Broadcast how = {.loop = x->dtype == F32 ? kernel->f32 : kernel->i32, .cycles = 0.5F + kernel->row->cycles};
  broadcast_run(&how, op_output(op, 0), &x, 1);
  return OK;
}
