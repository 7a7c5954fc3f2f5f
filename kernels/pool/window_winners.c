// WindowWinners: the index of the tap that wins each window of a max pool, or with a filter of a grey-scale dilation,
// or -1 if none does. The gradients of those ops route dy there, and their second derivatives gather from there.
#include "kernels/pool/winners.h"

enum { X, FILTER };

static Status prepare(Op* op) {
  const Shape* x = &op_input(op, X)->shape;
  const Tensor* filter = op_input(op, FILTER);
  Window* window = OP_PLAN(op, Window);
  if (filter) {
    TRY(op_expect_rank(op, FILTER, 3));
    TRY(window_from_attrs(op, x, 2, filter->shape.dims, window));
    ENSURE(filter->shape.dims[2] == window->channels, "the filter has %d channels, but x has %d", filter->shape.dims[2],
           window->channels);
  } else {
    ENSURE(!attr_flag(op, "inFilter") && !attr_present(op, "dilations"), "inFilter and dilations need a filter");
    TRY(pool_window(op, x, window));
  }
  return op_declare_output(op, I32, window_output_shape(window, window->channels));
}

static Status run(Op* op) {
  const Window* window = OP_PLAN(op, Window);
  const Tensor* filter = op_input(op, FILTER);
  const bool in_filter = attr_flag(op, "inFilter");
  const Contest contest = {*window,
                           .is_float = true,
                           .last_wins_ties = window->spatial_rank == 3,
                           .locates_in_filter = in_filter,
                           .x = op_input(op, X)->data,
                           .filter = filter ? filter->data : NULL};
  find_winners(&contest, NULL, op_output(op, 0)->data, !in_filter);
  return OK;
}

#define WINNERS(Name, rank)                                              \
  KERNEL(Name, .inputs = {{"x", AS_F32}, {"filter", AS_F32 | OPTIONAL}}, \
         .attrs = {POOL_ATTRS, "dilations", "inFilter"}, .prepare = prepare, .run = run, .row = (rank))

WINNERS(WindowWinners, POOL_2D)
WINNERS(Window3DWinners, POOL_3D)
