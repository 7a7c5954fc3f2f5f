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

KERNEL(Transpose, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"perm"}, .prepare = prepare, .run = run, .never_fails = true)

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
  if (moves_elements(shape, outer.order)) return absorb_producer(second, 0, "perm", outer.order, shape->rank);
  // A result needs a block of its own.
  if (second->outputs[0].value->is_result) return false;
  bypass(second, 0);
  replace_value(second->outputs[0].value, second->inputs[0].value);
  node_remove(second);
  return true;
}

// The most nodes that a transpose moves past. Without a limit, a long chain would be walked once for each transpose.
#define MAX_HOIST 8

// The node that makes the first input, if it is a pad or a unary op that nothing else uses.
static Node* commuting_producer(const Node* node) {
  Node* producer = node->inputs[0].value->producer;
  const bool is_unary = producer && producer->kernel->elementwise && producer->input_count == 1;
  return sole_producer(node, 0, is_unary ? producer->kernel->name : "PadV2");
}

// Makes a transpose run before its producer, and returns its new node.
static Node* swap_with_producer(Node* transpose, Node* producer, const int32_t* order) {
  const Operand source = producer->inputs[0];
  const int32_t rank = source.tensor.shape.rank;
  int32_t pairs[2][MAX_RANK][2];
  const Op* pad = producer->kernel->elementwise ? NULL : node_prepare(producer);
  if (pad && attr_tuple(pad, "paddings", 0, 2 * rank, pairs[0][0]) != OK) return NULL;
  Node* moved = program_add_node(transpose->program, producer->previous, transpose->kernel, 1, 1);
  Operand between = {program_add_value(transpose->program, source.value->width, source.tensor.size), source.tensor};
  for (int32_t i = 0; i < rank; i++) {
    between.tensor.shape.dims[i] = source.tensor.shape.dims[order[i]];
    __builtin_memcpy(pairs[1][i], pairs[0][order[i]], sizeof **pairs);
  }
  if (transpose->program->out_of_memory || (pad && !set_attr(producer, "paddings", pairs[1][0], 2 * rank))) return NULL;
  moved->attrs = transpose->attrs;
  node_set_input(moved, 0, source);
  node_set_output(moved, 0, between);
  node_set_input(producer, 0, between);
  node_set_output(producer, 0, transpose->outputs[0]);
  node_remove(transpose);
  return moved;
}

// Graphs that came from PyTorch have a transpose on each side of a convolution, and an activation or a pad between
// those.
static bool hoist_transpose(Node* transpose) {
  const Node* top = transpose;
  int32_t distance = 0;
  for (; distance < MAX_HOIST && commuting_producer(top); distance++) top = commuting_producer(top);
  const bool meets_transpose = sole_producer(top, 0, "Transpose");
  Plan plan;
  Node* follower = NULL;
  // Even if it meets none, a pad may then be absorbed by what follows.
  for (; transpose && distance > 0; distance--) {
    Node* producer = commuting_producer(transpose);
    if (!producer || (!meets_transpose && producer->kernel->elementwise)) break;
    const Operand* source = producer->inputs;
    if (!source->value || source->tensor.dtype != transpose->inputs[0].tensor.dtype || !read_order(transpose, &plan) ||
        !moves_elements(&source->tensor.shape, plan.order))
      break;
    transpose = swap_with_producer(transpose, producer, plan.order);
    follower = producer;
  }
  if (transpose && merge_transposes(transpose)) program_count(transpose->program, "merge_transposes");
  if (follower) follow_replacements(follower);
  return follower;
}

RULE(Transpose, hoist_transpose)
