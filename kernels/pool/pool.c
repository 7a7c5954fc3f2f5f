#include "kernels/pool/pool.h"

#include "kernels/common/sideways.h"

static Status read_window(const Op* op, const Shape* input, Window* window) {
  const int32_t spatial_rank = ((const PoolRow*)op->kernel->row)->spatial_rank;
  int32_t taps[3];
  TRY(window_attr(op, "filterSize", spatial_rank, taps));
  return window_from_attrs(op, input, spatial_rank, taps, window);
}

// A spec of tfjs-core pins that such a pool copies its input, whatever its padding and strides.
static void simplify_identity(Window* window) {
  if (!pool_is_identity(window)) return;
  window->height.pad = window->width.pad = 0;
  window->height.stride = window->width.stride = 1;
}

Status pool_window(const Op* op, const Shape* input, Window* window) {
  TRY(read_window(op, input, window));
  simplify_identity(window);
  return OK;
}

Status run_on_long_rows(Op* op, Status run(Op*)) {
  if (!are_narrow(&op_input(op, 0)->shape, &op_output(op, 0)->shape)) return run(op);
  swap_height_and_width(OP_PLAN(op, Window));
  return run_sideways(op, run);
}

Status expect_output_shape(const Window* window, const Tensor* dy) {
  const Shape shape = window_output_shape(window, window->channels);
  ENSURE(shape_equal(&dy->shape, &shape), "dy must have shape %s, but has %s", shape_text(&shape),
         shape_text(&dy->shape));
  return OK;
}

Status prepare_pool_gradient(Op* op) {
  const Tensor* dy = op_input(op, 0);
  const Tensor* x = op_input(op, 1);
  Window* window = OP_PLAN(op, Window);
  TRY(read_window(op, &x->shape, window));
  TRY(op_expect_rank(op, 0, x->shape.rank));
  window_follow_rounding(op, &dy->shape, window);
  simplify_identity(window);
  TRY(expect_output_shape(window, dy));
  return op_declare_output(op, F32, x->shape);
}
