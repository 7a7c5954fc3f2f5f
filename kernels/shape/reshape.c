// The kernels that give a buffer another shape, and move nothing.
#include "runtime/kernel.h"

static Status prepare_identity(Op* op) { return op_alias_output(op, 0, op_input(op, 0)->shape); }

static Status prepare_reshape(Op* op) {
  const Tensor* x = op_input(op, 0);
  Shape shape;
  ENSURE(attr_get(op, "shape")->count <= MAX_RANK, "the new rank is above the limit of %d", MAX_RANK);
  TRY(attr_ints(op, "shape", -1, MAX_RANK, shape.dims, &shape.rank));
  int32_t* implicit = NULL;
  for (int32_t axis = 0; axis < shape.rank; axis++) {
    if (shape.dims[axis] != -1) continue;
    ENSURE(!implicit, "shape can have only one -1");
    implicit = &shape.dims[axis];
    *implicit = 1;
  }
  if (implicit) {
    const int32_t known = shape_product(&shape, 0, shape.rank);
    ENSURE(known > 0, "cannot infer the -1 in a shape that has a 0");
    ENSURE(x->size % known == 0, "cannot infer the -1: %d elements do not divide by %d", x->size, known);
    *implicit = x->size / known;
  }
  return op_alias_output(op, 0, shape);
}

static Status prepare_expand_dims(Op* op) {
  const Shape* input = &op_input(op, 0)->shape;
  int32_t axis = 0;
  TRY(attr_axis_or(op, "dim", input->rank + 1, &axis));
  Shape shape = {0};
  TRY(shape_extend(&shape, input, 0, axis));
  TRY(shape_append(&shape, 1));
  TRY(shape_extend(&shape, input, axis, input->rank));
  return op_alias_output(op, 0, shape);
}

KERNEL(ExpandDims, .inputs = {{"input", ANY_DTYPE | UNREAD}}, .attrs = {"dim"}, .prepare = prepare_expand_dims)
KERNEL(Identity, .inputs = {{"x", ANY_DTYPE | UNREAD}}, .prepare = prepare_identity)
KERNEL(Reshape, .inputs = {{"x", ANY_DTYPE | UNREAD}}, .attrs = {"shape"}, .prepare = prepare_reshape)
