// Transpose: reorders the axes.
#include "engines/copy/copy.h"
#include "runtime/kernel.h"

typedef struct {
  int32_t order[MAX_RANK];
} Plan;

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  int32_t* order = OP_PLAN(op, Plan)->order;
  Shape shape;
  TRY(attr_ints(op, "perm", 0, MAX_RANK, order, &shape.rank));
  ENSURE(shape.rank == x->shape.rank, "perm has %d axes, but x has shape %s", shape.rank, shape_text(&x->shape));
  uint32_t taken = 0;
  int32_t last_long_axis = -1;
  bool moves_elements = false;
  for (int32_t i = 0; i < shape.rank; i++) {
    ENSURE(order[i] < shape.rank && !(taken >> order[i] & 1), "perm must name each axis once, but has %d", order[i]);
    taken |= 1U << order[i];
    shape.dims[i] = x->shape.dims[order[i]];
    if (shape.dims[i] == 1) continue;
    moves_elements |= order[i] < last_long_axis;
    last_long_axis = order[i];
  }
  return moves_elements ? op_declare_output(op, x->dtype, shape) : op_alias_output(op, 0, shape);
}

static Status run(Op* op) {
  const View x = view_of(op_input(op, 0));
  const View permuted = view_permuted(&x, OP_PLAN(op, Plan)->order);
  copy_view_out(op_output(op, 0)->data, &permuted);
  return OK;
}

KERNEL(Transpose, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"perm"}, .prepare = prepare, .run = run)
