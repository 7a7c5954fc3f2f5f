// BroadcastArgs: the shape that two shapes, given as tensors, broadcast to.
#include "runtime/kernel.h"

static Status prepare(Op* op) {
  TRY(op_expect_rank(op, 0, 1));
  TRY(op_expect_rank(op, 1, 1));
  return op_declare_output(op, I32, SHAPE(max_i32(op_input(op, 0)->size, op_input(op, 1)->size)));
}

static int32_t length_from_end(const Tensor* shape, int32_t back) {
  return back <= shape->size ? ((const int32_t*)shape->data)[shape->size - back] : 1;
}

static Status run(Op* op) {
  const int32_t rank = op_output(op, 0)->size;
  int32_t* dims = op_output(op, 0)->data;
  for (int32_t axis = 0; axis < rank; axis++) {
    const int32_t a = length_from_end(op_input(op, 0), rank - axis);
    const int32_t b = length_from_end(op_input(op, 1), rank - axis);
    ENSURE(a == b || a == 1 || b == 1, "the lengths %d and %d of axis %d cannot be broadcast together", a, b, axis);
    dims[axis] = a == 1 ? b : a;
  }
  return OK;
}

KERNEL(BroadcastArgs, .inputs = {{"s0", I32}, {"s1", I32}}, .prepare = prepare, .run = run)
