// MaxPoolWithArgmax and the gradients of the max pools: the pools that need to know where each maximum is.
#include "kernels/pool/winners.h"

static Status prepare_argmax(Op* op) {
  const Tensor* x = op_input(op, 0);
  Window* window = OP_PLAN(op, Window);
  TRY(pool_window(op, &x->shape, window));
  const Shape shape = window_output_shape(window, window->channels);
  TRY(op_declare_output(op, x->dtype, shape));
  return op_declare_output(op, I32, shape);
}

static Status run_argmax(Op* op) {
  const Tensor* x = op_input(op, 0);
  const Contest contest = {*OP_PLAN(op, Window), .is_float = x->dtype == F32, .x = x->data};
  find_winners(&contest, op_output(op, 0)->data, op_output(op, 1)->data, attr_flag(op, "includeBatchInIndex"));
  return OK;
}

// Ties go as on the cpu backend: to the first maximum in 2-D, and to the last in 3-D.
static Status run_gradient(Op* op) {
  const Window* window = OP_PLAN(op, Window);
  const Contest contest = {*window, .is_float = true, .last_wins_ties = window->spatial_rank == 3,
                           .x = op_input(op, 1)->data};
  return route_to_winners(op->scratch, &contest, op_input(op, 0), op_output(op, 0));
}

#define MAX_POOL_GRAD(Name, rank)                                                                                      \
  KERNEL(Name, .inputs = {{"dy", AS_F32}, {"input", AS_F32}}, .attrs = {POOL_ATTRS}, .prepare = prepare_pool_gradient, \
         .run = run_gradient, .row = (rank))

MAX_POOL_GRAD(MaxPool3DGrad, POOL_3D)
MAX_POOL_GRAD(MaxPoolGrad, POOL_2D)
KERNEL(MaxPoolWithArgmax, .returns_list = true, .inputs = {{"x", F32 | I32}},
       .attrs = {"filterSize", "strides", "pad", "includeBatchInIndex"}, .prepare = prepare_argmax, .run = run_argmax,
       .row = POOL_2D)
