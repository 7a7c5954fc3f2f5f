// Transpose: reorders the axes.
#include "engines/copy/copy.h"
#include "program/rules.h"
#include "runtime/kernel.h"

typedef struct {
  int32_t order[MAX_RANK];
} Plan;

static bool moves_elements(const Shape* shape, const int32_t* order) {
  for (int32_t i = 0, last_long_axis = -1; i < shape->rank; i++) {
    if (shape->dims[order[i]] == 1) continue;
    if (order[i] < last_long_axis) return true;
    last_long_axis = order[i];
  }
  return false;
}

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  int32_t* order = OP_PLAN(op, Plan)->order;
  Shape shape;
  TRY(attr_ints(op, "perm", 0, MAX_RANK, order, &shape.rank));
  ENSURE(shape.rank == x->shape.rank, "perm has %d axes, but x has shape %s", shape.rank, shape_text(&x->shape));
  uint32_t taken = 0;
  for (int32_t i = 0; i < shape.rank; i++) {
    ENSURE(order[i] < shape.rank && !(taken >> order[i] & 1), "perm must name each axis once, but has %d", order[i]);
    taken |= 1U << order[i];
    shape.dims[i] = x->shape.dims[order[i]];
  }
  return moves_elements(&x->shape, order) ? op_declare_output(op, x->dtype, shape) : op_alias_output(op, 0, shape);
}

static Status run(Op* op) {
  const View x = view_of(op_input(op, 0));
  const View permuted = view_permuted(&x, OP_PLAN(op, Plan)->order);
  copy_view_out(op_output(op, 0)->data, &permuted);
  return OK;
}

KERNEL(Transpose, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"perm"}, .prepare = prepare, .run = run)

static bool read_order(const Node* transpose, Plan* plan) {
  const Op* op = transpose ? node_prepare(transpose) : NULL;
  if (op) *plan = *OP_PLAN(op, const Plan);
  return op;
}

// Two transposes are one, or none if they cancel.
static bool merge_transposes(Node* second) {
  const Node* first = sole_producer(second, 0, "Transpose");
  Plan inner;
  Plan outer;
  if (!read_order(first, &inner) || !read_order(second, &outer)) return false;
  const Shape* shape = &first->inputs[0].tensor.shape;
  for (int32_t i = 0; i < shape->rank; i++) outer.order[i] = inner.order[outer.order[i]];
  if (moves_elements(shape, outer.order))
    return set_attr(second, "perm", outer.order, shape->rank) && bypass(second, 0);
  // A result needs a block of its own.
  if (second->outputs[0].value->is_result) return false;
  bypass(second, 0);
  replace_value(second->outputs[0].value, second->inputs[0].value);
  node_remove(second);
  return true;
}

RULE(Transpose, merge_transposes)
