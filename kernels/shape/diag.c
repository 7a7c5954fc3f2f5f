// Diag: a tensor's elements on the diagonal of one with twice its axes.
#include "engines/copy/copy.h"
#include "runtime/kernel.h"

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  Shape shape = x->shape;
  TRY(shape_extend(&shape, &x->shape, 0, x->shape.rank));
  return op_declare_output(op, x->dtype, shape);
}

static Status run(Op* op) {
  const Tensor* x = op_input(op, 0);
  const Tensor* output = op_output(op, 0);
  zero_tensor(output);
  const View values = view_flat(x);
  View diagonal = view_flat(output);
  view_slice(&diagonal, 0, 0, x->size, x->size + 1);
  copy_view(&diagonal, &values);
  return OK;
}

KERNEL(Diag, .inputs = {{"x", ANY_DTYPE}}, .prepare = prepare, .run = run)
