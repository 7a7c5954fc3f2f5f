// Tile: repeats a tensor along each axis.
#include "engines/copy/copy.h"
#include "runtime/kernel.h"

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  int32_t reps[MAX_RANK];
  TRY(attr_tuple(op, "reps", 0, x->shape.rank, reps));
  const View once = view_of(x);
  View* repeated = OP_PLAN(op, View);
  *repeated = (View){.data = once.data, .width = once.width};
  Shape shape = {0};
  for (int32_t axis = 0; axis < once.rank; axis++) {
    TRY(shape_append(&shape, (int64_t)reps[axis] * once.dims[axis]));
    view_append(repeated, reps[axis], 0);
    view_append(repeated, once.dims[axis], once.strides[axis]);
  }
  return shape_equal(&shape, &x->shape) ? op_alias_output(op, 0, shape) : op_declare_output(op, x->dtype, shape);
}

static Status run(Op* op) {
  copy_view_out(op_output(op, 0)->data, OP_PLAN(op, View));
  return OK;
}

KERNEL(Tile, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"reps"}, .prepare = prepare, .run = run)
