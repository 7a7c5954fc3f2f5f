// The kernels that give every element one value.
#include "engines/copy/copy.h"
#include "kernels/common/element.h"
#include "runtime/kernel.h"

static Status prepare_fill(Op* op) {
  Shape shape;
  TRY(attr_shape(op, "shape", &shape));
  ENSURE(attr_present(op, "value"), "the attribute value is missing");
  DType dtype = attr_get(op, "value")->kind == ATTR_TEXT ? STRING : F32;
  TRY(attr_dtype_or(op, "dtype", &dtype));
  TRY(attr_element_or(op, "value", dtype, 0, OP_PLAN(op, Element)));
  return op_declare_output(op, dtype, shape);
}

static Status prepare_like(Op* op, double value) {
  const Tensor* x = op_input(op, 0);
  *OP_PLAN(op, Element) = element_of(value, x->dtype);
  return op_declare_output(op, x->dtype, x->shape);
}

static Status prepare_ones(Op* op) { return prepare_like(op, 1); }
static Status prepare_zeros(Op* op) { return prepare_like(op, 0); }

static Status run(Op* op) {
  const View all = view_flat(op_output(op, 0));
  fill_view(&all, OP_PLAN(op, Element));
  return OK;
}

KERNEL(Fill, .attrs = {"shape", "value", "dtype"}, .prepare = prepare_fill, .run = run)
KERNEL(OnesLike, .inputs = {{"x", NUMERIC | UNREAD}}, .prepare = prepare_ones, .run = run)
KERNEL(ZerosLike, .inputs = {{"x", ANY_DTYPE | UNREAD}}, .prepare = prepare_zeros, .run = run)
